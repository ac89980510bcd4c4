"""The distance between the mean embeddings of corpora."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.stats.estimates import Floats, jackknife
from tertium.stats.vectors import Vectors

_BLOCKS = 20


def corpus_sums(vectors: Vectors, languages: pd.Series) -> Iterator[Row]:
    for code in sorted(languages.unique()):
        corpus = vectors[(languages == code).to_numpy()]
        for block in (corpus[start::_BLOCKS] for start in range(min(_BLOCKS, len(corpus)))):
            yield {"language": code, "n": len(block), "total": block.sum(0, dtype=np.float64).tolist()}


def corpus_rows(sums: pd.DataFrame) -> Iterator[Row]:
    """Cosine distance between the mean embeddings of each pair of corpora. A corpus is a dataset in one language."""

    def distance(totals: Floats) -> Floats:
        first, second = np.split(totals[..., 1:], 2, axis=-1)
        return 1 - (first * second).sum(-1) / np.sqrt((first**2).sum(-1) * (second**2).sum(-1))

    for (_, first), (_, second) in combinations(sums.groupby(["dataset", "language"]), 2):
        a, b = (np.stack(side["total"].tolist()) for side in (first, second))
        sides = np.block([[a, np.zeros_like(a)], [np.zeros_like(b), b]])
        sizes = np.r_[first["n"], second["n"]].astype(float)
        estimate = jackknife(np.column_stack([sizes, sides]), distance).clipped(0, 2)
        subject, other = (f"{side['dataset'].iloc[0]} ({side['language'].iloc[0]})" for side in (first, second))
        row = {"signal": "corpus_distance", "subject": subject, "other": other, "n": estimate.n} | estimate.plain()
        yield from (row | {"dataset": name} for name in dict.fromkeys(s["dataset"].iloc[0] for s in (first, second)))
