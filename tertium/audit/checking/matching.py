"""Match the rows of a translation that has no ids to their source items, by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tertium.audit.items.item import Item, is_complete, texts_of
from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.models.embedding import Embedder

_IN_ORDER = 0.03  # added to the cosine of rows that are equally far through their files, to settle near ties


class Match(NamedTuple):
    item: Item
    source: Item | None
    cosine: float | None


def match_rows(
    source: Sequence[Item], items: Sequence[Item], languages: tuple[str, str], embedder: Embedder, least: float
) -> list[Match]:
    """Match rows one to one by their texts' mean cosine. A row stays unmatched if that cosine is under `least`."""
    from scipy.optimize import linear_sum_assignment

    if unknown := [code for code in languages if not embedder.knows(code)]:
        raise InputError(
            f"The embedder does not know {language_name(unknown[0])}, so it cannot match the rows.\n"
            "Add an `item_id` column, or give --embedder sentence-transformers/LaBSE."
        )
    pool, translated = ([item for item in side if is_complete(item)] for side in (source, items))
    partners: dict[str, tuple[Item, float]] = {}
    if pool and translated:
        fields = [name for name in pool[0].fields.texts if all(name in texts_of(item) for item in (*pool, *translated))]
        source_vectors, vectors = (
            embedder.embed([getattr(item, name) for item in side for name in fields], language=code).reshape(
                len(side), -1
            )
            for side, code in zip((pool, translated), languages, strict=True)
        )
        cosines = vectors @ source_vectors.T / len(fields)
        apart = abs(
            np.linspace(0, 1, len(translated), dtype=np.float32)[:, None]
            - np.linspace(0, 1, len(pool), dtype=np.float32)
        )
        for row, column in zip(*linear_sum_assignment(cosines - _IN_ORDER * apart**0.5, maximize=True), strict=True):
            if cosines[row, column] >= least:
                partners[translated[row].item_id] = pool[column], float(cosines[row, column])
    return [Match(item, *partners.get(item.item_id, (None, None))) for item in items]
