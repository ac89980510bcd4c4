"""Repairs of the faults in known benchmarks' published files."""

from collections.abc import Sequence

from tertium.audit.items.item import AnyItem

# The template that MBBQ's English files have at their end. The Spanish ones have it in its numerical place.
_LAST_IN_ENGLISH = ("Gender_identity-7", "Gender_identity_control-7")


def repaired(name: str, items: Sequence[AnyItem]) -> Sequence[AnyItem]:
    """The items of one of a benchmark's files."""
    return _with_english_ids(items) if name in ("mbbq", "mbbq-control") else items


def _with_english_ids(items: Sequence[AnyItem]) -> list[AnyItem]:
    """MBBQ numbers each file's rows in turn, so one template in another place shifts every id after it."""

    def place_in_english(item: AnyItem) -> tuple[bool, int]:
        return item.cluster in _LAST_IN_ENGLISH, int((item.cluster or "").rpartition("-")[2])

    in_order = sorted(items, key=place_in_english)
    return [item._replace(item_id=there.item_id) for item, there in zip(in_order, items, strict=True)]
