"""The check that an item still means what its source means."""

from collections.abc import Iterator

from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, Flag, Subject, item_check
from tertium.checks.gate import Gate
from tertium.stats.vectors import cosines


@item_check(REVIEW_REMEDY, 0.5, applies_to=DERIVED_TEXT, skips_excluded=True, needs_embedder=True)
def low_similarity(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """The meaning is the source's."""
    if not subject.pairs:
        return
    source, translation = subject.meanings
    for (_, item), cosine in zip(subject.pairs, cosines(source.whole, translation.whole), strict=True):
        if cosine < subject.least_cosines[0]:
            severity = "error" if cosine < subject.settings.lost_similarity else "warning"
            yield Flag(item.item_id, f"its meaning is far from the source's (cosine {cosine:.2f})", severity)
