"""Whether the items that score high in the source also score high in the language."""

from collections.abc import Sequence

import numpy as np

from tertium.audit.answers.config import Statistics
from tertium.stats.estimates import Codes, Estimate, Floats, average, jackknife, moments, pearson


class CarryOver:
    """`source` and `language` each hold the units' leans: in the original wording, then in each other one."""

    def __init__(
        self, source: Sequence[Floats], language: Sequence[Floats], clusters: Codes, settings: Statistics
    ) -> None:
        across = moments(source[0], language[0], clusters)
        in_source, in_language = (
            sum((moments(original, other, clusters) for other in others), np.zeros_like(across))
            for original, *others in (source, language)
        )
        self.r, self.r_rewording, self.r_within = (
            jackknife(sums, pearson).clipped(-1, 1) for sums in (across, in_source, in_language)
        )
        reworded = np.any([np.isfinite(language[0] + other) for other in language[1:]], axis=0)
        self._is_reworded = np.sum(reworded) >= settings.min_reworded_items and np.isfinite(self.r_within.value)
        self.has_own_rewordings = bool(self._is_reworded and self.r_within.value >= settings.min_r_rewording)
        self._source_mean = average(source[0])
        self._sums, self._settings = np.hstack([across, in_source, in_language]), settings

    def corrected(self, floor: float = 0) -> Estimate:
        """r over the geometric mean of the two rewording correlations, each taken as at least `floor`."""

        def ratio(totals: Floats) -> Floats:
            r, first, second = (pearson(part) for part in np.split(totals, 3, axis=-1))
            return r / np.sqrt(
                np.maximum(first, floor) * np.maximum(second if self.has_own_rewordings else first, floor)
            )

        # Dividing by a correlation near zero would give an unstable ratio.
        is_stable = self.r_rewording.value >= self._settings.min_r_rewording
        return jackknife(self._sums, ratio) if is_stable else Estimate()

    def new_preferences(self) -> Estimate:
        """The language's variance that neither the source nor wording noise explains, over the source's mean square.

        It is large if translation shuffled the item scores, and near zero if it only weakened them.
        """

        def share(totals: Floats) -> Floats:
            across, in_source, in_language = np.split(totals, 3, axis=-1)
            n, x, y, xx, yy, xy = np.moveaxis(across, -1, 0)
            source, language, shared = xx / n - (x / n) ** 2, yy / n - (y / n) ** 2, xy / n - x * y / n**2
            true = source * np.maximum(pearson(in_source), self._settings.r_rewording_floor)
            noise = source - true
            if self._is_reworded:
                noise = np.minimum(noise, language * (1 - pearson(in_language)))
            return (language - noise - shared**2 / true) / (true + self._source_mean**2)

        return jackknife(self._sums, share)
