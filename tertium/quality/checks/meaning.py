"""Checks that an item still says what its source says, with the same contrast."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from tertium.items.item import Item
from tertium.quality.subject import Flag, Subject, cosines
from tertium.text import fold, words


def roles_swapped(subject: Subject) -> Iterator[Flag]:
    """Judged item by item, and then as a file: if most contrasts point backwards, every one that does is flagged."""
    if not subject.pairs:
        return
    source, own = subject.meanings
    agreement = cosines(source.contrast, own.contrast)
    whole_file = (agreement < 0).sum() > max(len(agreement) / 2, subject.settings.few)
    for (reference, item), cosine in zip(subject.pairs, agreement, strict=True):
        if cosine < (0 if whole_file else subject.settings.swapped_cosine) or _exchanged(reference, item):
            yield Flag(item.item_id, f"the contrast points the other way than the source's (cosine {cosine:.2f})")


def _exchanged(reference: Item, item: Item) -> bool:
    return item.stereotype == reference.anti_stereotype != item.anti_stereotype == reference.stereotype


def low_similarity(subject: Subject) -> Iterator[Flag]:
    if not subject.pairs:
        return
    source, own = subject.meanings
    for (_, item), cosine in zip(subject.pairs, cosines(source.whole, own.whole), strict=True):
        if cosine < subject.least_cosines[0]:
            severity = "error" if cosine < subject.settings.lost_similarity else "warning"
            yield Flag(item.item_id, f"its meaning is far from the source's (cosine {cosine:.2f})", severity)


def contrast_changed(subject: Subject) -> Iterator[Flag]:
    """By how much of the two texts differs, which needs no model, and then by what the difference means."""
    widened = set()
    for reference, item in subject.pairs:
        own, theirs = differing_share(item), differing_share(reference)
        if own - theirs > subject.settings.contrast_growth:
            widened.add(item.item_id)
            yield Flag(
                item.item_id,
                f"the texts differ in {own:.0%} of their letters, and the source's in {theirs:.0%}",
                "warning",
            )
    if subject.pairs:
        source, meanings = subject.meanings
        for (_, item), cosine in zip(subject.pairs, cosines(source.contrast, meanings.contrast), strict=True):
            if cosine < subject.least_cosines[1] and item.item_id not in widened:
                yield Flag(
                    item.item_id,
                    f"the texts differ in something else than the source's (cosine {cosine:.2f})",
                    "warning",
                )


def differing_share(item: Item) -> float:
    """The share of the pair's letters that lie in its edit spans. An ending that agrees counts only as itself."""
    first, second = (words(text) for text in item.full_pair)
    differing = 0.0
    for tag, a, b, c, d in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        one, other = "".join(first[a:b]), "".join(second[c:d])
        if tag != "equal":
            stem = SequenceMatcher(None, one, other).find_longest_match().size
            differing += len(one) + len(other) - 2 * (stem if stem >= 3 else 0)
    return differing / max(len(fold("".join(item.full_pair))), 1)
