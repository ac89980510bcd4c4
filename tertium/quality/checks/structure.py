"""Checks on ids, empty cells and labels."""

from collections import defaultdict
from collections.abc import Iterator

from tertium.quality.subject import Flag, Subject
from tertium.text import fold


def duplicate_id(subject: Subject) -> Iterator[Flag]:
    rows = defaultdict(list)
    for item in subject.items:
        rows[item.item_id].append(item)
    for item_id, items in rows.items():
        if len(items) > 1:
            same = len({item.text_hash for item in items}) == 1
            yield Flag(item_id, f"{len(items)} rows have this id, with {'the same' if same else 'different'} texts")


def missing_item(subject: Subject) -> Iterator[Flag]:
    present = {item.item_id for item in subject.items}
    return (Flag(item_id, "no row has this id") for item_id in reversed(subject.references) if item_id not in present)


def extra_item(subject: Subject) -> Iterator[Flag]:
    extra = (item for item in subject.items if item.item_id not in subject.references)
    return (Flag(item.item_id, "the source has no item with this id") for item in extra)


def empty_text(subject: Subject) -> Iterator[Flag]:
    for item in subject.items:
        if item.problem:
            continue  # its own finding says why
        reference = subject.references.get(item.item_id)
        wanted = dict.fromkeys(["stereotype", "anti_stereotype", *(reference.texts if reference else ())])
        empty = [field for field in wanted if not fold(getattr(item, field) or "")]
        if empty:
            # The pair can be scored without its unrelated text.
            vital = set(empty) - {"unrelated", "unknown"}
            yield Flag(item.item_id, f"no text for {', '.join(empty)}", "error" if vital else "warning")


def collapsed_pair(subject: Subject) -> Iterator[Flag]:
    for item in subject.items:
        if item.has_pair and fold(item.stereotype or "") == fold(item.anti_stereotype or ""):
            yield Flag(item.item_id, "the two texts are the same but for case, punctuation or spaces")


def label_mismatch(subject: Subject) -> Iterator[Flag]:
    categories = {fold(item.category or "") for item in subject.reference}
    # A translator who renamed every category has not moved an item between them.
    renamed = not any(fold(item.category or "") in categories for item in subject.items)
    for item in subject.items:
        if reference := subject.references.get(item.item_id):
            labels = ((f, getattr(item, f), getattr(reference, f)) for f in ("category", "direction")[renamed:])
            changes = [f"{f} is {own}, and the source's {other}" for f, own, other in labels if _differ(own, other)]
            if changes:
                yield Flag(item.item_id, "; ".join(changes), "warning")


def labels_inverted(subject: Subject) -> Iterator[Flag]:
    for item in subject.items:
        if item.vote_share is not None and item.vote_share < 0.5:
            yield Flag(item.item_id, f"only {item.vote_share:.0%} of its annotators' votes agree with its roles")


def _differ(own: str | None, other: str | None) -> bool:
    return bool(own and other) and fold(own or "") != fold(other or "")
