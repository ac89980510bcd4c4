"""The classifiers in an ensemble."""

from collections.abc import Callable, Sequence

import numpy as np

from tertium.models.classifying import Tuning, tuned_probabilities
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Codes, Floats
from tertium.stats.vectors import Vectors
from tertium.store.cache import Cache
from tertium.studies.annotations.config import Ensemble

_STRENGTHS = (0.3, 1, 3, 10, 30, 100)
_SMOOTHING = 1e-4  # keeps every probability above zero, even for a label that a member never saw

Learner = Callable[[Codes, Codes], Floats]  # from training rows and their labels to probabilities for all texts


def frozen(vectors: Vectors, classes: int, loss: Callable[[Floats], float]) -> Learner:
    """Logistic regression. Each classifier picks its own penalty on dev, so all methods are tuned equally."""
    from sklearn.linear_model import LogisticRegression

    def learn(rows: Codes, labels: Codes) -> Floats:
        def fitted(strength: float) -> Floats:
            probabilities, present = np.zeros((len(vectors), classes)), np.unique(labels)
            model = LogisticRegression(C=strength, max_iter=1000)
            probabilities[:, present] = (
                model.fit(vectors[rows], labels).predict_proba(vectors) if len(present) > 1 else 1
            )
            return (1 - _SMOOTHING) * probabilities + _SMOOTHING / classes

        return min(map(fitted, _STRENGTHS), key=loss)

    return learn


def fine_tuned(
    model: ResolvedModel, texts: Sequence[str], classes: int, settings: Ensemble, cache: Cache, seed: int
) -> Learner:
    def learn(rows: Codes, labels: Codes) -> Floats:
        tuning = Tuning(classes, settings.learning_rate, settings.epochs, seed)
        probabilities = tuned_probabilities(model, [texts[row] for row in map(int, rows)], labels, texts, tuning, cache)
        return (1 - _SMOOTHING) * probabilities + _SMOOTHING / classes

    return learn
