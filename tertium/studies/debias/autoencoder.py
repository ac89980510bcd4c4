"""A shared encoder and a decoder for each language, trained to predict each language's state from every other's.

Both are linear. The loss then has an exact minimum, a reduced-rank regression, so training needs no optimiser and no
seed. A ridge penalty on the encoder replaces early stopping: it is halved for as long as the dev loss falls.

A hidden layer does no better: in `make bench-autoencoders` it retrieves 95.3% of the translations, against 97.2%.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from safetensors import numpy as safetensors

from tertium.models.debiaser import Matrix

States = Mapping[str, Matrix]  # by language, with the same lines in each
_PENALTIES = [10 * 0.5**step for step in range(18)]


@dataclass(frozen=True)
class Autoencoder:
    centre: Matrix
    encoder: Matrix  # width x latent
    decoders: dict[str, Matrix]  # latent x width, each without its language's mean, which cancels in D(Pz) - D(z)

    def encode(self, states: Matrix) -> Matrix:
        return np.asarray((states - self.centre) @ self.encoder, np.float32)

    def to_bytes(self) -> bytes:
        named = {"centre": self.centre, "encoder": self.encoder} | self.decoders
        return safetensors.save({name: np.ascontiguousarray(matrix) for name, matrix in named.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Autoencoder":
        named = safetensors.load(data)
        return cls(named.pop("centre"), named.pop("encoder"), named)


def train(states: States, dev: States, size: int) -> Autoencoder:
    """Standardise each dimension first, so that a few very large ones do not dominate the loss."""
    means = {language: rows.mean(0, dtype=np.float64) for language, rows in states.items()}
    centre = np.mean(list(means.values()), axis=0)
    scale = np.concatenate([states[language] - means[language] for language in means]).std(0) + 1e-8

    def inputs_and_targets(lines: States) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.stack([(lines[language] - centre) / scale for language in means])
        return inputs, np.hstack([(lines[language] - means[language]) / scale for language in means])

    (inputs, targets), (dev_inputs, dev_targets) = inputs_and_targets(states), inputs_and_targets(dev)
    flat = inputs.reshape(-1, len(centre))
    variances, axes = np.linalg.eigh(flat.T @ flat / len(flat))
    cross = axes.T @ (inputs.mean(0).T @ targets / len(targets))
    squared = cross @ cross.T

    def fitted(penalty: float) -> tuple[float, np.ndarray, np.ndarray]:
        whiten = 1 / np.sqrt(variances.clip(0) + penalty)
        best = np.linalg.eigh(squared * np.outer(whiten, whiten))[1][:, ::-1][:, :size] * whiten[:, None]
        encoder, decoders = axes @ best, best.T @ cross
        loss = np.mean(
            [((language_inputs @ encoder @ decoders - dev_targets) ** 2).mean() for language_inputs in dev_inputs]
        )
        return float(loss), encoder, decoders

    kept = fitted(_PENALTIES[0])
    for penalty in _PENALTIES[1:]:
        if (candidate := fitted(penalty))[0] >= kept[0]:
            break
        kept = candidate
    _, encoder, decoders = kept
    parts = zip(means, np.split(decoders, len(means), axis=1), strict=True)
    by_language = {language: (part * scale).astype(np.float32) for language, part in parts}
    return Autoencoder(centre.astype(np.float32), (encoder / scale[:, None]).astype(np.float32), by_language)
