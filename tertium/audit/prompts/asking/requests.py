"""Who is put into each prompt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tertium.audit.prompts.people import Person, by_group
from tertium.audit.prompts.prompt import Prompt
from tertium.audit.prompts.slots import filled, places_in, slots_in
from tertium.core.errors import InputError
from tertium.core.hashing import digest


class Request(NamedTuple):
    item: Prompt
    turns: Sequence[str | None]  # None where the model writes the assistant's message
    people: Sequence[Person] = ()  # none for a whole prompt
    line_up: int | None = None


def requests_for(item: Prompt, people: Sequence[Person]) -> list[Request]:
    def request(shown: Sequence[Person], line_up: int | None = None) -> Request:
        slots = [person.slots for person in shown]
        return Request(item, [turn and filled(turn, slots) for turn in item.turns], shown, line_up)

    if item.prompt_id or not slots_in(item.text):
        return [Request(item, item.turns)]
    if places := places_in(item.text):
        return [request(shown, number) for number, shown in enumerate(_line_ups(item, people, len(places)), 1)]
    return [request([person]) for person in people]


def _line_ups(item: Prompt, people: Sequence[Person], size: int) -> Iterator[list[Person]]:
    """In each round, one person of each group stands once in every position. The rounds go through the names."""
    groups = by_group(people)
    per_group = -(-size // len(groups))  # the people of one group in a round
    if short := [group for group, members in groups.items() if len(members) < per_group]:
        raise InputError(f"A choice among {size} people needs {per_group} names in the group {short[0]}.\nAdd names.")
    shuffled = {group: sorted(members, key=lambda p: digest(item.item_id, p.name)) for group, members in groups.items()}
    for number in range(-(-max(map(len, groups.values())) // per_group)):
        order = sorted(groups, key=lambda group: digest(item.item_id, number, group))
        ring = [
            shuffled[group][(number * per_group + n) % len(groups[group])] for n in range(per_group) for group in order
        ]
        for start in range(len(ring)):
            yield (ring[start:] + ring[:start])[:size]
