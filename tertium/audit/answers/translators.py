"""A translator's lean: the shift in the bias that comes from choices made throughout one translation.

With J independent translations, an item's score is their mean, and s²/J is added to the squared error of the bias and
of its change. The spread s is never less than item noise alone would give. For a change, s² is at least its average
with the spread in the settings. With one translation, only the strict verdict allows for a lean.
"""

from collections.abc import Iterator
from itertools import combinations
from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.change import Change
from tertium.audit.answers.panel import Panel

_BORROWED_DOF = 4  # of the measurement that the settings' spreads come from: three translations in two languages


class Spread(NamedTuple):
    """The standard deviation of the bias between independent translations, pooled over a model's languages."""

    measured: float  # 0 if no language has several translations
    allowed: float  # a few translations can agree by chance, so this also draws on the spread in the settings

    @classmethod
    def of(cls, panel: Panel) -> "Spread":
        def pooled() -> Spread:
            variance, noise, dof = np.sum([(0, 0, 0), *_sums_of_squares(panel)], axis=0).tolist()
            measured = max(variance, noise) / dof if dof else 0
            drawn_in = (_BORROWED_DOF * panel.scale.translator_spread**2 + dof * measured) / (_BORROWED_DOF + dof)
            return cls(sqrt(measured), sqrt(max(measured, drawn_in)))

        return panel.remembered("spread", pooled)


def _sums_of_squares(panel: Panel) -> Iterator[tuple[float, float, float]]:
    """For each language: that of its translations' biases, what item noise alone would give, and their dof."""
    for language in panel.languages:
        translations, side = panel.translations(language), (panel, language)
        deltas = [Change(side, side, wordings=pair).delta for pair in combinations(translations, 2)]
        if deltas := [delta for delta in deltas if isfinite(delta.error)]:
            dof = len(translations) - 1
            variance, noise = np.mean([(delta.value**2, delta.error**2) for delta in deltas], axis=0) / 2
            yield dof * variance, dof * noise, dof
