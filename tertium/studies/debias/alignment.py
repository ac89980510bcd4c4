"""Cross-lingual retrieval on held-out documents."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from tertium.core.schema import POOLED, Row
from tertium.models.debiaser import Matrix
from tertium.stats.estimates import Codes, Floats, mean, share
from tertium.stats.vectors import nearest_rows, unit
from tertium.studies.debias.autoencoder import Autoencoder, States


def alignment_rows(train: States, test: States, documents: Codes, autoencoder: Autoencoder) -> Iterator[Row]:
    spaces = {
        "model": dict(test),
        "centred": {language: rows - train[language].mean(0) for language, rows in test.items()},
        "latent": {language: autoencoder.encode(rows) for language, rows in test.items()},
    }
    by_space = {}
    for space, states in spaces.items():
        by_space[space] = {(a, b): retrieved(states[a], states[b]) for a, b in permutations(states, 2)}
        by_space[space][POOLED, POOLED] = np.mean(list(by_space[space].values()), axis=0)
        for (language, other), hits in by_space[space].items():
            row = {"space": space, "language": language, "other_language": other, "n": len(hits)}
            gain = mean(hits - by_space["model"][language, other], documents)
            yield row | share(hits, documents).columns("accuracy") | (gain.columns("gain") if space != "model" else {})


def retrieved(queries: Matrix, candidates: Matrix) -> Floats:
    """Whether each row's nearest candidate by cosine is the one with the same index."""
    nearest, _ = nearest_rows(queries, unit(candidates))
    return (nearest == np.arange(len(queries))).astype(np.float64)
