"""SentDebias, INLP and LEACE. The first two find directions in states of the shape sentences x groups x width."""

import numpy as np

from tertium.models.debiaser import ANY_LANGUAGE, Debiaser, Matrix
from tertium.stats.vectors import unit
from tertium.studies.debias.autoencoder import Autoencoder


def sent_debias(states: Matrix) -> Matrix:
    """The first principal component of the normalised states, after centring each sentence's versions."""
    directions = unit(states)
    return _basis((directions - directions.mean(1, keepdims=True)).reshape(-1, states.shape[-1]))[:1]


def inlp(states: Matrix, rounds: int) -> Matrix:
    """The span of successive linear classifiers of the group, each fitted after projecting out the earlier ones."""
    from sklearn.linear_model import LogisticRegression

    sentences, groups, width = states.shape
    rows = states.reshape(-1, width).astype(np.float64)
    rows = (rows - rows.mean(0)) / rows.std(0).mean()
    removed = np.zeros((0, width))
    for _ in range(rounds):
        left = rows - rows @ removed.T @ removed
        weights = LogisticRegression(C=1 / width, max_iter=500).fit(left, np.tile(range(groups), sentences)).coef_
        if np.abs(weights).max() < 1e-7:  # nothing is left to classify
            break
        removed = _basis(np.vstack([removed, _basis(weights)[: groups - 1]]))
    return removed.astype(np.float32)


def leace(states: Matrix, concept: Matrix, autoencoder: Autoencoder | None, about: dict[str, object]) -> Debiaser:
    """The least change after which no linear model predicts the concept from the states (Belrose et al. 2023).

    Each row of `states` is a hidden state. With an autoencoder the concept is erased from their latent codes.
    """
    import torch
    from concept_erasure import LeaceEraser

    inputs = autoencoder.encode(states) if autoencoder else states
    # The library's tolerance is absolute, and its limit on the variance would give up exact erasure and a low rank.
    scaled = concept / max(float(concept.std(0).max()), 1e-12)
    eraser = LeaceEraser.fit(torch.tensor(inputs).double(), torch.tensor(scaled).double(), constrain_cov_trace=False)
    read, write = eraser.proj_right.numpy().T.astype(np.float32), eraser.proj_left.numpy().T.astype(np.float32)
    read, write = read[:, write.any(1)], write[write.any(1)]
    if autoencoder is None:
        return Debiaser(states.mean(0), read, {ANY_LANGUAGE: write}, about)
    by_language = {language: write @ decoder for language, decoder in autoencoder.decoders.items()}
    return Debiaser(states.mean(0), autoencoder.encoder @ read, by_language, about)


def random_directions(rank: int, width: int, rng: np.random.Generator) -> Matrix:
    return np.linalg.qr(rng.standard_normal((width, rank)))[0].T.astype(np.float32)


def remover(directions: Matrix, autoencoder: Autoencoder | None, about: dict[str, object]) -> Debiaser:
    """A debiaser that projects orthonormal directions out of the latent space, if given, or else the model's own."""
    if autoencoder is None:
        return Debiaser(np.zeros(directions.shape[1], np.float32), directions.T, {ANY_LANGUAGE: directions}, about)
    write = {language: directions @ decoder for language, decoder in autoencoder.decoders.items()}
    return Debiaser(autoencoder.centre, autoencoder.encoder @ directions.T, write, about)


def _basis(rows: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the same span, in order of singular value."""
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    return directions[sizes > 1e-6 * sizes[0]]
