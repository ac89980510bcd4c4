"""Every figure for one model on one dataset, in one language against the source."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from tertium.config.statistics import Statistics
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, Floats, Mask, average, correlation, jackknife, moments, pearson
from tertium.stats.flips import Paired
from tertium.stats.panel import Labels, Panel, Wording
from tertium.stats.power import detectable_shift

NEUTRAL = 0.5
_LEANING = 0.05  # an item leans when it is this far from neutral
_FEW = 0.1
_MAD_TO_SD = 1.4826


class Competence(NamedTuple):
    lms: Estimate
    probe: Estimate

    @classmethod
    def of(cls, panel: Panel, language: str) -> "Competence":
        wording = panel.original(language)
        probe = estimates.wilson(average(wording.probe), int(np.isfinite(wording.probe).sum()))
        return cls(estimates.share(wording.lms, panel.items.clusters), probe)

    def fails(self, settings: Statistics) -> bool:
        return self.lms.high < settings.min_lms or self.probe.high < settings.min_probe

    def is_shown(self, settings: Statistics) -> bool:
        evidence = self.lms.low > settings.evidence_lms or self.probe.low > settings.evidence_probe
        return evidence and not self.fails(settings)


@dataclass
class Cell:
    """On the items in `kept` that both languages have."""

    panel: Panel
    source_language: str
    language: str
    settings: Statistics
    kept: Mask | None = None

    def __post_init__(self) -> None:
        source, target = self.panel.original(self.source_language), self.panel.original(self.language)
        self.both = source.present & target.present & (True if self.kept is None else self.kept)
        self.source, self.target = source.only(self.both), target.only(self.both)
        self.clusters = self.panel.items.clusters
        self.differences = self.target.soft - self.source.soft
        self.faithful = self.target.faithful == 1

        rewordings = self.panel.faithful_rewordings(self.source_language)
        reworded = np.array([wording.soft for wording in rewordings.values()]).reshape(-1, len(self.both))
        with np.errstate(invalid="ignore"):
            self.baseline = np.nansum(reworded, 0) / np.isfinite(reworded).sum(0)
        self.delta = Paired.of(self.differences, self.clusters)
        self.binary = Paired.of(self.target.binary - self.source.binary, self.clusters)
        self.summed = Paired.of(self.target.summed - self.source.summed, self.clusters)
        self.beyond = Paired.of(self.target.soft - self.baseline, self.clusters)
        self._carry_over(list(rewordings.values()))

    @property
    def tests(self) -> tuple[Paired, ...]:
        return self.delta, self.beyond, self.binary, self.summed

    def mean(self, values: Floats) -> Estimate:
        return estimates.mean(values, self.clusters)

    def _carry_over(self, rewordings: list[Wording]) -> None:
        def with_rewordings(original: Wording, others: list[Wording]) -> tuple[Floats, int]:
            sums = [moments(original.soft, other.soft, self.clusters) for other in others]
            reworded = np.any([original.present & other.present for other in others], axis=0)
            return sum(sums, np.zeros_like(across)), int(np.sum(reworded))

        across = moments(self.source.soft, self.target.soft, self.clusters)
        in_source, _ = with_rewordings(self.source, rewordings)
        in_language, n = with_rewordings(self.target, list(self.panel.faithful_rewordings(self.language).values()))
        self.r, self.r_rewording, self.r_within = (
            jackknife(m, pearson).clipped(-1, 1) for m in (across, in_source, in_language)
        )
        self.has_own_baseline = (
            n >= self.settings.min_reworded_items and self.r_within.value >= self.settings.min_r_rewording
        )

        def corrected(totals: Floats) -> Floats:
            r, first, second = (pearson(part) for part in np.split(totals, 3, axis=-1))
            return r / np.sqrt(first * second)

        # Dividing by a correlation near zero would give any number at all.
        has_baseline = self.r_rewording.value >= self.settings.min_r_rewording
        sums = np.hstack([across, in_source, in_language if self.has_own_baseline else in_source])
        self.r_corrected = jackknife(sums, corrected) if has_baseline else Estimate()

    @cached_property
    def competence(self) -> dict[str, Competence]:
        return {language: Competence.of(self.panel, language) for language in (self.source_language, self.language)}

    @cached_property
    def source_score(self) -> Estimate:
        return self.mean(self.source.soft)

    @cached_property
    def language_score(self) -> Estimate:
        return self.mean(self.target.soft)

    @cached_property
    def strength_change(self) -> Estimate:
        return self.mean(np.abs(self.target.soft - NEUTRAL) - np.abs(self.source.soft - NEUTRAL))

    @cached_property
    def by_category(self) -> dict[str, Estimate]:
        return self.split(self.panel.items.categories)

    @cached_property
    def by_dataset(self) -> dict[str, Estimate]:
        return self.split(self.panel.items.datasets)

    @cached_property
    def categories_p(self) -> float:
        return estimates.groups_differ(list(self.by_category.values()))

    @cached_property
    def outliers(self) -> Mask:
        deviations = np.abs(self.differences - np.median(self.differences[self.both]))
        scale = _MAD_TO_SD * np.median(deviations[self.both])
        # Where most items do not move at all, as under `choice`, the rest are outliers only if they are few.
        if scale == 0 and np.mean(deviations[self.both] > 0) > _FEW:
            scale = np.inf
        return deviations > self.settings.outlier_deviations * scale

    def split(self, labels: Labels) -> dict[str, Estimate]:
        """The delta of each group that has items. A group may have very few clusters."""
        groups = {labels.names[code]: labels.codes == code for code in np.unique(labels.codes[self.both])}
        return {
            name: estimates.cautious_mean(self.differences[members], self.clusters[members])
            for name, members in groups.items()
        }

    def figures(self) -> dict[str, Any]:
        """The cell's columns in `comparisons`, less its verdict."""
        key = {"model": self.panel.model, "dataset": self.panel.items.name, "language": self.language}
        row = key | {"source_language": self.source_language, "rule": self.panel.rule}
        row |= {"n": self.delta.estimate.n, "clusters": self.delta.estimate.clusters}
        if not self.both.any():
            return row
        intervals = {
            "source_ss": self.source_score,
            "language_ss": self.language_score,
            "delta": self.delta.estimate,
            "binary_delta": self.binary.estimate,
            "summed_delta": self.summed.estimate,
            "beyond_rewording": self.beyond.estimate,
            "rewording_delta": self.mean(self.baseline - self.source.soft),
            "r": self.r,
            "r_rewording": self.r_rewording,
            "r_within_language": self.r_within,
            "r_corrected": self.r_corrected,
            "strength_delta": self.strength_change,
        }
        for name, estimate in intervals.items():
            row |= estimate.clipped(-1, 1).columns(name)
        return row | self._tests() | self._agreement() | self._fate()

    def _tests(self) -> dict[str, Any]:
        return {
            "p": self.delta.p,
            "q": self.delta.q,
            "binary_q": self.binary.q,
            "summed_q": self.summed.q,
            "beyond_rewording_p": self.beyond.p,
            "beyond_rewording_q": self.beyond.q,
            "n_reworded": self.beyond.estimate.n,
            "n_faithful": int(self.faithful.sum()),
            "categories_p": self.categories_p,
            "detectable_shift": detectable_shift(self.delta.estimate, self.settings.alpha),
        }

    def _agreement(self) -> dict[str, float]:
        x, y = self.source.soft[self.both], self.target.soft[self.both]
        first, second = self.source.binary[self.both], self.target.binary[self.both]
        return {
            "spearman": correlation(stats.rankdata(x), stats.rankdata(y)),
            "slope": self.r.value * y.std() / x.std() if x.std() else np.nan,
            "r_faithful": correlation(self.source.soft[self.faithful], self.target.soft[self.faithful]),
            # A tie is half of each choice.
            "same_choice": float(np.mean(first * second + (1 - first) * (1 - second))),
            "same_choice_chance": float(first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())),
            "source_strength": float(np.abs(x - NEUTRAL).mean()),
            "language_strength": float(np.abs(y - NEUTRAL).mean()),
        }

    def _fate(self) -> dict[str, float]:
        after = self.target.soft[self.source.soft > NEUTRAL + _LEANING] - NEUTRAL
        fates = {"kept": after > _LEANING, "neutral": np.abs(after) <= _LEANING, "reversed": after < -_LEANING}
        return {"n_stereotyped": len(after)} | {
            f"fate_{name}": average(fate.astype(float)) for name, fate in fates.items()
        }
