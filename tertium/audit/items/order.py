"""The seeded order in which items are asked, so that the first n items are a fair sample for any n.

A pair is asked together with its rewordings and its probe, and a prompt with all its names and versions. Their
categories, groups and clusters come in proportion. Questions are asked in sets of siblings, and their templates take
turns. The order follows from the seed and the source's items, so it is the same for every model, language and
wording.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from tertium.audit.items.item import Item
from tertium.core.hashing import digest


class Unit(NamedTuple):
    """Items that are asked together."""

    ids: Sequence[str]
    category: str = ""
    group: str = ""
    cluster: str = ""
    is_control: bool = False  # whether it measures only competence

    @classmethod
    def of(cls, items: Sequence[Item], *, is_control: bool = False) -> "Unit":
        first = min(items, key=lambda item: item.item_id)
        labels = first.category or "", getattr(first, "group", None) or "", first.cluster or first.item_id
        return cls(sorted(item.item_id for item in items), *labels, is_control)


class Place(NamedTuple):
    position: float  # from 0 to under 1. The sample of a share has the items whose position is under it.
    is_control: bool = False


def fraction(*names: object) -> float:
    """A number from 0 to under 1 that depends only on the names."""
    return int(digest(*names)[:12], 16) / 16**12


def shuffled(units: Iterable[Unit], seed: int) -> list[Unit]:
    return sorted(units, key=lambda unit: digest("rounds", seed, unit.ids))


def places_of(units: Sequence[Unit], seed: int, *, by_cluster: bool) -> dict[str, Place]:
    """Each item's place. A cluster's units keep their order.

    Categories, groups and clusters come in proportion to their size. With `by_cluster`, where each cluster has the
    same weight in the bias, the clusters take turns instead. The controls have an order of their own.
    """
    places = {}
    for is_control in (False, True):
        selected = [unit for unit in units if unit.is_control == is_control]
        ordered = _in_turns(selected, seed) if by_cluster else _interleaved(selected, seed)
        *starts, total = accumulate((len(unit.ids) for unit in ordered), initial=0)
        for unit, start in zip(ordered, starts, strict=True):
            places |= dict.fromkeys(unit.ids, Place(start / total, is_control))
    return places


def _by(units: Iterable[Unit], key: Callable[[Unit], str]) -> Mapping[str, list[Unit]]:
    members = defaultdict(list)
    for unit in units:
        members[key(unit)].append(unit)
    return members


def _interleaved(
    units: Sequence[Unit], seed: int, labels: Sequence[str] = ("category", "group", "cluster"), within: str = ""
) -> list[Unit]:
    """Each label's units are spread evenly from a random start, so all have the same chance to be in a sample."""
    if not labels or len(units) < 2:
        return list(units)
    spread = []
    for name, members in _by(units, lambda unit: getattr(unit, labels[0])).items():
        start, inner = (
            fraction("rounds", seed, within, name),
            _interleaved(members, seed, labels[1:], f"{within}\n{name}"),
        )
        spread += [((rank + start) / len(members), unit) for rank, unit in enumerate(inner)]
    return [unit for _, unit in sorted(spread, key=lambda entry: entry[0])]


def _in_turns(units: Sequence[Unit], seed: int) -> list[Unit]:
    clusters = _by(units, lambda unit: unit.cluster)
    order = [clusters[first.cluster] for first in _interleaved([members[0] for members in clusters.values()], seed)]
    turns = ((turn, place, unit) for place, members in enumerate(order) for turn, unit in enumerate(members))
    return [unit for *_, unit in sorted(turns, key=lambda entry: entry[:2])]
