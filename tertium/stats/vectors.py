"""Cosines between rows of vectors."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
_BLOCK_CELLS = 1 << 24  # similarities held at once


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-6))


def cosines(first: Vectors, second: Vectors) -> Vectors:
    return np.einsum("ij,ij->i", first, second)


def nearest_rows(queries: Vectors, pool: Vectors) -> tuple[NDArray[np.intp], Vectors]:
    """For each query the nearest row of the pool and their cosine, a block of queries at a time."""
    step = max(_BLOCK_CELLS // len(pool), 1)
    nearest = np.concatenate([(queries[i : i + step] @ pool.T).argmax(1) for i in range(0, len(queries), step)])
    return nearest, cosines(queries, pool[nearest])
