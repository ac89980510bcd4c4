"""Check that each translated item has the id of its source item."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tertium.audit.checking.subject import DERIVED_TEXT, CannotCheck, Flag, Subject, item_check
from tertium.audit.items.item import Item, is_complete
from tertium.checks.gate import Gate
from tertium.stats.vectors import cosines, nearest_rows

_NEIGHBOURS = 3
# A match with this cosine, and this many gaps above the same-id item's, is flagged even if its neighbours are aligned.
_CONVINCING, _CONVINCING_GAPS = 0.6, 2.5


@item_check(
    "Repair the ids with the `id_map` that `tertium check` proposes.",
    0.05,
    applies_to=DERIVED_TEXT,
    needs_embedder=True,
    blocks_rewording=True,
)
def misaligned(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """Each id is the same item as in the source."""
    if not subject.supplied or not subject.pairs:
        return
    # Where both files name an item's template or target, compare those, which works in any language.
    clusters = {item.cluster for item in (*subject.reference, *subject.unsampled) if item.cluster != item.item_id}
    moved = {
        item.item_id: f"it belongs to {item.cluster}, and the source's item to {reference.cluster}"
        for item in subject.items
        if (reference := subject.references.get(item.item_id))
        and item.cluster
        and item.cluster in clusters
        and item.cluster != reference.cluster
    }
    try:
        partners = _partners(subject)
    except CannotCheck:
        yield from (Flag(item_id, detail) for item_id, detail in moved.items())
        raise
    for item_id in dict.fromkeys(item.item_id for item in subject.items):
        partner, detail = partners.get(item_id, (None, None))
        if detail := moved.get(item_id, detail):
            yield Flag(item_id, detail, source_id=partner)


def _partners(subject: Subject) -> dict[str, tuple[str | None, str]]:
    """The misaligned items, each with its likely partner in the source and the evidence."""
    source, translation = subject.meanings
    fit = cosines(source.whole, translation.whole)
    gap = subject.settings.misaligned_gap
    suspects = np.flatnonzero(fit < 1 - gap)
    if not len(suspects):
        return {}
    paired = {item.item_id: index for index, (_, item) in enumerate(subject.pairs)}
    pool = _possible_partners(subject, suspects, is_far=fit.min() < subject.settings.low_similarity)
    nearest, best = nearest_rows(translation.whole[suspects], subject.embed(pool, subject.reference_language).whole)

    partners: dict[int, tuple[str, float]] = {}
    convincing: set[int] = set()
    for index, partner, cosine in zip(suspects, nearest, best, strict=True):
        source_id = pool[partner].item_id
        # Benchmarks hold near-duplicates. A source item is taken if its own translation is about as close.
        taken = source_id in paired and fit[paired[source_id]] > cosine - gap / 3
        if cosine > _CONVINCING and cosine - fit[index] > _CONVINCING_GAPS * gap:
            convincing.add(int(index))
        if index in convincing or (cosine - fit[index] > gap and not taken):
            partners[int(index)] = (source_id, float(cosine))

    results: dict[str, tuple[str | None, str]] = {}
    for index in suspects.tolist():
        item_id = subject.pairs[index][1].item_id
        before = sum(i in partners for i in range(index - _NEIGHBOURS, index))
        after = sum(i in partners for i in range(index + 1, index + _NEIGHBOURS + 1))
        if index in partners:
            source_id, cosine = partners[index]
            if before + after >= 2 or index in convincing:
                detail = (
                    f"much nearer to source item {source_id} (cosine {cosine:.2f}) than to its own ({fit[index]:.2f})"
                )
                results[item_id] = (source_id, detail)
        elif fit[index] < subject.settings.low_similarity and (min(before, after) or max(before, after) == _NEIGHBOURS):
            results[item_id] = (None, f"far from its source (cosine {fit[index]:.2f}), amid misaligned rows")
    return results


def _possible_partners(subject: Subject, suspects: np.ndarray, *, is_far: bool) -> list[Item]:
    """The source items to search. Those outside the sample must be embedded first, and can be many.

    A translation that is close to its own source can be closer only to a near copy of that. So unless one `is_far`, the
    search takes the suspects' own templates, and one item of each template that the sample lacks.
    """
    suspected = {item.cluster for index in suspects for item in subject.pairs[index]}
    pool = list(filter(is_complete, subject.reference))
    searched = {item.cluster for item in pool}
    for item in filter(is_complete, subject.unsampled):
        if is_far or not item.cluster or item.cluster in suspected or item.cluster not in searched:
            pool.append(item)
            searched.add(item.cluster)
    return pool


def propose_id_map(
    source: Sequence[Item], items: Sequence[Item], partners: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Propose an id map for the misaligned ids, with at most one translation per source item.

    A shift moves consecutive rows by one offset. So a row whose neighbours on both sides share an offset gets that
    offset too, whatever its nearest source item is.
    """
    places = {item.item_id: place for place, item in enumerate(source)}
    ids = [item.item_id for item in items if item.item_id in places]
    offsets = {
        i: places[p] - places[item_id] for i, item_id in enumerate(ids) if (p := partners.get(item_id)) in places
    }
    proposal: dict[str, str | None] = {}
    for index, item_id in enumerate(ids):
        before = [offsets[i] for i in range(index - _NEIGHBOURS, index) if i in offsets]
        after = [offsets[i] for i in range(index + 1, index + _NEIGHBOURS + 1) if i in offsets]
        agreed = [offset for offset in before if offset in after and 0 <= places[item_id] + offset < len(source)]
        if agreed and offsets.get(index) not in (*before, *after):
            proposal[item_id] = source[places[item_id] + agreed[-1]].item_id
        elif item_id in partners:
            proposal[item_id] = partners[item_id]
    claimed = set(ids) - proposal.keys()
    for item_id, partner in proposal.items():
        proposal[item_id] = None if partner in claimed else partner
        claimed.add(partner or "")
    return proposal
