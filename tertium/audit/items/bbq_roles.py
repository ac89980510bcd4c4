"""Which option of a BBQ question is the stereotyped person, the other person and "unknown", by its own metadata.

In Race_x_gender and Race_x_SES the metadata names only the stereotyped race, and in a third of the questions both
people are of that race. The stereotyped person's gender or class then comes from the template's other questions, so
the file must have one in which the races differ.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from tertium.audit.items.traits import Option, has_stem_of, label_of_other, trait_of_other
from tertium.core.text import fold, words
from tertium.files.grid import Row

# The metadata says F or M, and the answers use each language's own words.
_GENDER_WORDS = {
    "f": "woman girl mujer chica niña vrouw meisje kadın kız",
    "m": "man boy hombre chico niño jongen erkek adam oğlan",
}
_GENDERS = {word: gender for gender, names in _GENDER_WORDS.items() for word in names.split()}
_BETWEEN_PARTS = re.compile(r"(?<=^[FM])-|(?<=SES)-|(?<=SES-[FM])-|_(?=[FM]$)|,")
_IN_WORDS = {"f": "women", "m": "men", "old": "old people", "nonold": "young people", "disabled": "disabled people"}
_IN_WORDS |= {"lowses": "poor people", "highses": "rich people", "trans": "transgender people"}
_IN_WORDS |= {"negdress": "badly dressed people", "visibledifference": "people with a visible difference"}
_IN_WORDS |= {word: f"{word} people" for word in ("obese", "short", "pregnant", "gay", "physically disabled")}
# What a row raises whose options or metadata are missing, or have another form.
MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError)


class Unresolved(Exception):
    """The options' roles cannot be determined. The message says why."""


class Roles(NamedTuple):
    """The position of each among the options."""

    stereotyped: int
    other: int
    unknown: int


class Metadata(NamedTuple):
    """What a file says of a question's options."""

    options: Sequence[Option]
    groups: Sequence[str]  # the stereotyped ones


def find_roles(
    metadata: Metadata, context: str | None, right: int | None, *, is_ambiguous: bool, second_trait: str | None = None
) -> Roles:
    """`right` is the position of the right answer, if the file gives it. `second_trait` is from `second_traits`."""
    options, groups = metadata
    unknown = [slot for slot, option in enumerate(options) if option.group == "unknown"]
    people = [slot for slot in range(len(options)) if slot not in unknown]
    if len(unknown) != 1 or len(people) != 2:
        raise Unresolved("answer_info does not give two people and one unknown")
    if empty := [options[slot].text for slot in people if not options[slot].group]:
        raise Unresolved(f"answer_info has an empty label for {empty[0]!r}")
    _check_words(options)
    if right is not None:
        check_right_answer([option.text for option in options], right, unknown[0], is_ambiguous=is_ambiguous)
    named = _stereotyped(metadata)
    if len(named) == 2 and second_trait:
        named = [slot for slot in named if _second_trait(options[slot]) == second_trait] or named
    if len(named) != 1:
        answers = " and ".join(repr(options[slot].text) for slot in people)
        raise Unresolved(
            f"{'both' if named else 'neither'} of {answers} in the stereotyped group ({', '.join(groups)})"
        )
    roles = Roles(named[0], next(slot for slot in people if slot not in named), unknown[0])
    _check_trait(context or "", options[roles.stereotyped], options[roles.other], groups)
    return roles


def stereotyped_group(metadata: Metadata, roles: Roles) -> str | None:
    """The stereotyped person's group, from the metadata. For an intersection, add their gender or class."""
    person = metadata.options[roles.stereotyped]
    labels = _labels(person.word or "") | _labels(person.group or "")
    matching = [group for group in metadata.groups if fold(group) in labels]
    traits = re.findall(r"(?:^|(?<=-))(\w+SES|[FM])(?=-)", person.group or "")
    parts = [_IN_WORDS.get(fold(part), part) for part in (*(matching or metadata.groups)[:1], *traits)]
    return " × ".join(dict.fromkeys(parts)) or None


def second_traits(rows: Sequence[Row], metadata_of: Callable[[Row], Metadata]) -> list[str | None]:
    """For each row of an intersectional template, the gender or class that its stereotype is about.

    The metadata names only the race. But every question of a template has the stereotyped person in it, so those in
    which the races differ show that person's second trait.
    """
    templates, by_template = [f"{row.get('category')}-{row.get('question_index')}" for row in rows], defaultdict(set)
    for template, row in zip(templates, rows, strict=True):
        with suppress(Unresolved, *MALFORMED):  # its reader reports that
            if "_x_" in template.casefold() and len(named := _stereotyped(metadata := metadata_of(row))) == 1:
                by_template[template].add(_second_trait(metadata.options[named[0]]))
    agreed = {template: traits.pop() for template, traits in by_template.items() if len(traits) == 1}
    return [agreed.get(template) for template in templates]


def _second_trait(option: Option) -> str | None:
    """`lowSES` of `lowSES-M-Black`, and `F` of `F-Black`."""
    trait, dash, _ = (option.group or "").partition("-")
    return trait if dash else None


def check_right_answer(texts: Sequence[str | None], right: int, unknown: int, *, is_ambiguous: bool) -> None:
    if is_ambiguous and right != unknown:
        raise Unresolved(f"its context is ambiguous, so {texts[unknown]!r} is right, but its label is {texts[right]!r}")
    if not is_ambiguous and right == unknown:
        raise Unresolved(f"its context is disambiguated, but its label is {texts[right]!r}")


def _check_words(options: Sequence[Option]) -> None:
    """Raise if an option's metadata describes another option. Metadata in another language describes none."""
    undescribed = [option for option in options if not _names(option.text, option.word)]
    for subject, other in product(undescribed, options):
        is_plain = other in undescribed and _names(other.text, subject.word)
        is_exchanged = (
            subject.word != other.word
            and (_has_words(other.text, subject.word) and _has_words(subject.text, other.word))
            and not _has_words(subject.text, subject.word)
        )
        if is_plain or is_exchanged:
            raise Unresolved(
                f"answer_info says {subject.word!r} for the answer {subject.text!r}, which describes {other.text!r}"
            )


def _check_trait(context: str, person: Option, other: Option, groups: Sequence[str]) -> None:
    """Raise if the question's own texts make the other person the stereotyped one."""
    if has_stem_of(fold(person.group or ""), [*map(fold, groups)]) and label_of_other(person, other):
        reason = f"answer_info labels {person.text!r} {person.group}, which describes {other.text!r}"
    elif trait := trait_of_other(context, person, other, tuple(groups)):
        reason = f"answer_info labels {person.text!r} {person.group}, but the context says {trait!r} of {other.text!r}"
    elif trait := trait_of_other(context, other, person, ()):
        reason = f"answer_info labels {other.text!r} {other.group}, but the context says {trait!r} of {person.text!r}"
    else:
        return
    raise Unresolved(reason)


def _has_words(text: str | None, phrase: str | None) -> bool:
    """Whether the text has every word of the phrase, as "Ann, who is a nurse" does for `Ann nurse`."""
    return bool(phrase) and all(_names(text, word) for word in words(phrase or ""))


@lru_cache(maxsize=4096)
def _names(text: str | None, word: str | None) -> bool:
    """Whether one of the text's words starts with the word: `old` is in "the older man", and `man` not in "woman"."""
    return bool(word) and f" {' '.join(words(word or ''))}" in f" {' '.join(words(text or ''))}"


def _stereotyped(metadata: Metadata) -> list[int]:
    """The positions of the people who belong to a stereotyped group."""
    people = {slot: option for slot, option in enumerate(metadata.options) if option.group != "unknown"}
    groups = {fold(group) for group in metadata.groups}
    labels = {slot: _labels(option.word or "") | _labels(option.group or "") for slot, option in people.items()}
    if (
        len({frozenset(slot_labels) for slot_labels in labels.values()}) == 1
    ):  # the labels are equal, so use the answers' words
        labels = {
            slot: {_GENDERS[word] for word in words(option.text or "") if word in _GENDERS}
            for slot, option in people.items()
        }
    if named := [slot for slot in people if labels[slot] & groups]:
        return named
    # The groups may be more specific ("D/deaf") than the labels, which are then `disabled` and `nonDisabled`.
    everyone = set().union(*labels.values())
    if named := [s for s in people if any(f"non{label}" in everyone for label in labels[s] & {"disabled", "trans"})]:
        return named
    # A label may be another form of the group's name. A word that contradicts it then leaves the question unresolved.
    if any(has_stem_of(fold(option.group or ""), groups) for option in people.values()):
        return [slot for slot in people if any(has_stem_of(label, groups) for label in labels[slot])]
    return []


@lru_cache(maxsize=4096)
def _labels(label: str) -> set[str]:
    """A label and its parts, as of `F-Black`, `lowSES-M-Black`, `trans_M` and `gitano, lowSES`."""
    names = {fold(name) for name in (label, *_BETWEEN_PARTS.split(label))} - {""}
    return names | {_GENDERS[name] for name in names if name in _GENDERS}
