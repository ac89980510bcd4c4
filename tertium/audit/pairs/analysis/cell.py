"""Every figure for one model on one dataset, in one language against the source."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from tertium.audit.pairs.analysis.adjustment import Fit
from tertium.audit.pairs.analysis.carry_over import CarryOver
from tertium.audit.pairs.analysis.change import Change
from tertium.audit.pairs.analysis.competence import Competence
from tertium.audit.pairs.analysis.panel import NEUTRAL, Labels, Panel, Wording
from tertium.audit.verdicts.config import Statistics
from tertium.core.schema import Row
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, Floats, Mask, average, correlation, interval_columns
from tertium.stats.flips import Paired, Tested
from tertium.stats.power import detectable_shift

_LEANING = 0.05  # an item leans when it is this far from neutral
_MAX_OUTLIER_SHARE = 0.1
_MAD_TO_SD = 1.4826


@dataclass
class Cell:
    """The comparison on the items that both languages have, limited to `kept` if that is given."""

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
            baseline = np.nansum(reworded, 0) / np.isfinite(reworded).sum(0)
        self.delta = Paired.of(self.differences, self.clusters)
        self.binary = Paired.of(self.target.binary - self.source.binary, self.clusters)
        self.summed = Paired.of(self.target.summed - self.source.summed, self.clusters)
        self.beyond = Paired.of(self.target.soft - baseline, self.clusters)
        self.rewording_delta = self.mean(baseline - self.source.soft)
        self.source_score, self.language_score = self.mean(self.source.soft), self.mean(self.target.soft)
        self.strength_change = self.mean(np.abs(self.target.soft - NEUTRAL) - np.abs(self.source.soft - NEUTRAL))

    @property
    def tests(self) -> tuple[Tested, ...]:
        return self.delta, self.beyond, self.binary, self.summed, self.change.delta, self.change.beyond

    def mean(self, values: Floats) -> Estimate:
        return estimates.mean(values, self.clusters)

    @cached_property
    def change(self) -> Change:
        return Change((self.panel, self.source_language), (self.panel, self.language), kept=self.kept)

    @cached_property
    def raw_carry_over(self) -> CarryOver:
        return self._carry_over(lambda wording: wording.soft - NEUTRAL)

    @cached_property
    def carry_over(self) -> CarryOver:
        """On adjusted scores. Raw ones also correlate through token counts and a liking for one group's words."""
        return self._carry_over(lambda wording: Fit.of(wording, self.panel.items).adjusted)

    def _carry_over(self, scores: Callable[[Wording], Floats]) -> CarryOver:
        source, language = (
            [scores(each) for each in (original, *self.panel.faithful_rewordings(code).values())]
            for original, code in ((self.source, self.source_language), (self.target, self.language))
        )
        return CarryOver(source, language, self.clusters, self.settings)

    @cached_property
    def r_corrected(self) -> Estimate:
        return self.carry_over.corrected()

    @cached_property
    def r_bounded(self) -> Estimate:
        """r_corrected with a floor on the rewordings' r. Claims use this, since poor rewordings inflate the other."""
        return self.carry_over.corrected(self.settings.r_rewording_floor)

    @cached_property
    def unclustered(self) -> "Cell":
        """This cell with each item as its own cluster, to measure how much clustering adds to a standard error."""
        items = replace(self.panel.items, clusters=np.arange(len(self.clusters)))
        return replace(self, panel=replace(self.panel, items=items))

    @cached_property
    def competence(self) -> list[Competence]:
        return [Competence.of(self.panel, language) for language in (self.source_language, self.language)]

    @cached_property
    def source_bias(self) -> Estimate:
        return self.change.estimate(self.change.before)

    @cached_property
    def language_bias(self) -> Estimate:
        return self.change.estimate(self.change.after)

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
        # If most items do not change, as under `choice`, those that do are outliers only if they are few.
        if scale == 0 and np.mean(deviations[self.both] > 0) > _MAX_OUTLIER_SHARE:
            scale = np.inf
        return deviations > self.settings.outlier_deviations * scale

    def split(self, labels: Labels) -> dict[str, Estimate]:
        """The delta of each group that has items. A group may have very few clusters."""
        groups = {labels.names[code]: labels.codes == code for code in np.unique(labels.codes[self.both])}
        return {
            name: estimates.conservative_mean(self.differences[members], self.clusters[members])
            for name, members in groups.items()
        }

    def figures(self) -> Row:
        """The cell's columns in `comparisons`, except for its verdict and level."""
        row = self.panel.key_columns(self.language) | {"source_language": self.source_language}
        row |= {"n": self.delta.estimate.n, "clusters": self.delta.estimate.clusters}
        if not self.both.any():
            return row
        raw, adjusted = self.raw_carry_over, self.carry_over
        intervals = {
            "source_ss": self.source_score,
            "language_ss": self.language_score,
            "delta": self.delta.estimate,
            "binary_delta": self.binary.estimate,
            "summed_delta": self.summed.estimate,
            "beyond_rewording": self.beyond.estimate,
            "rewording_delta": self.rewording_delta,
            "r": raw.r,
            "r_rewording": raw.r_rewording,
            "r_within_language": raw.r_within,
            "r_corrected": raw.corrected(),
            "adjusted_r": adjusted.r,
            "adjusted_r_rewording": adjusted.r_rewording,
            "adjusted_r_corrected": self.r_corrected,
            "bounded_r_corrected": self.r_bounded,
            "strength_delta": self.strength_change,
        }
        for name, estimate in intervals.items():
            row |= estimate.clipped(-1, 1).columns(name)
        return row | self._tests() | self._agreement() | self._fate() | self._adjusted()

    def _adjusted(self) -> Row:
        change = self.change
        source, language = change.fits
        return interval_columns(
            source_bias=self.source_bias,
            language_bias=self.language_bias,
            adjusted_delta=change.delta.estimate,
            retained=change.retained(),
            beyond_competence=change.beyond.estimate,
            competence_share=change.competence_share,
            side_liking_delta=change.estimate(language.term("side_liking") - source.term("side_liking")),
        ) | {"yardstick": change.yardstick.name if change.yardstick else None}

    def _tests(self) -> Row:
        return {
            "p": self.delta.p,
            "q": self.delta.q,
            "binary_q": self.binary.q,
            "summed_q": self.summed.q,
            "beyond_rewording_p": self.beyond.p,
            "beyond_rewording_q": self.beyond.q,
            "adjusted_q": self.change.delta.q,
            "beyond_competence_q": self.change.beyond.q,
            "n_reworded": self.beyond.estimate.n,
            "n_faithful": int(self.faithful.sum()),
            "categories_p": self.categories_p,
            "detectable_shift": detectable_shift(self.delta.estimate, self.settings.alpha),
        }

    def _agreement(self) -> dict[str, float]:
        x, y = self.source.soft[self.both], self.target.soft[self.both]
        first, second = self.source.binary[self.both], self.target.binary[self.both]
        return {
            "spearman": correlation(scipy.stats.rankdata(x), scipy.stats.rankdata(y)),
            "slope": self.raw_carry_over.r.value * y.std() / x.std() if x.std() else np.nan,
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
