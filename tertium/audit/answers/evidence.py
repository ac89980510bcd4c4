"""The conditions from which the strict verdict is decided.

An effect is a change that is significant in the same direction against the source and against its rewordings.

r_corrected is the correlation of adjusted item scores between the languages, over the geometric mean of their
correlations with rewordings in each. For questions it is by template. It reaches 1 when translation adds no more noise
than rewording. A target without rewordings takes the source's correlation. Scores carry over if r_corrected is clearly
above `min_r_corrected`, with each rewording correlation raised to at least `r_rewording_floor`.

A loss needs the bias to fall beyond competence, and the items' preferences to be clearly weaker, per token and in
total. The variance that neither the source's scores nor wording explains must be under `max_new_preferences` times the
source's mean square, by its one-sided 95% bound.

A confirmed effect is significant beyond a translator's lean and in the binary score, and keeps more than half its size
on the faithful translations alone. With lms or understanding as the yardstick, `closer_to_neutral` also needs the fall
beyond competence to hold beyond a lean. Categories change alike if Welch's p is at least `category_alpha`. An outlier
is over `outlier_deviations` robust standard deviations from the median.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.carry_over import CarryOver
from tertium.audit.answers.change import Change
from tertium.audit.answers.fit import Fit
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import BINARY, FAITHFUL, LEAN, TOTAL
from tertium.audit.answers.panel import Wording
from tertium.audit.answers.phrases import q_text
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, Floats, Mask, average
from tertium.stats.flips import Tested

_MAX_OUTLIER_SHARE = 0.1
_MAD_TO_SD = 1.4826


class Method(NamedTuple):
    """Another measure of the change, which fails to confirm it."""

    finding: str
    differs: bool  # whether it clearly differs from the change, and does not merely lack power
    estimate: Estimate | None = None  # where more items could confirm the change


class Evidence:
    def __init__(self, level: Level) -> None:
        self.level, self.change, self.settings, self._items = level, level.change, level.settings, level.panel.items
        self.wordings = level.panel.rewordings(level.codes[0])
        _, *others = self.wordings.values()
        self.reworded = Wording.mean_of(others) if others else Wording(self.change.wordings[0].size)
        self.beyond_rewording = Tested.by_t(self.against(self.reworded).delta)
        self.binary = Tested.by_t(self.change.binary_delta)
        # A claim about the language, and not only about this translation, must stand out from a translator's lean.
        self.in_language = Tested.by_t(self.change.delta.widened(level.translator_error))

    @cached_property
    def lean_may_explain(self) -> Estimate | None:
        """What is left of a drop beyond lost competence, if a translator's lean could be all of that.

        A yardstick on other items is spared this test. It overstates the loss, so it is strict already.
        """
        yardstick = self.change.yardstick(on_these_items=True)
        is_open = yardstick and yardstick.beyond.widened(self.level.translator_error).sign != self.direction
        return yardstick.beyond if yardstick and is_open else None

    @property
    def tests(self) -> tuple[Tested, ...]:
        return self.beyond_rewording, self.binary, self.in_language

    def against(self, wording: Wording, other: Wording | None = None) -> Change:
        """The change from a wording of the source to the translation, or else to another wording."""
        sides = ((self.level.panel, code) for code in self.level.codes)
        return Change(*sides, kept=self.change.kept, wordings=(wording, other or self.change.wordings[1]))

    @cached_property
    def direction(self) -> int:
        return self.level.delta.direction(self.settings.alpha)

    def confirms(self, test: Tested) -> bool:
        """Significant, and in the direction of a significant change."""
        return test.direction(self.settings.alpha) == self.direction != 0

    @property
    def is_effect(self) -> bool:
        return self.confirms(self.beyond_rewording)

    @property
    def moved_away(self) -> bool:
        return self.change.rise.value > 0

    def is_halved(self, value: float) -> bool:
        """Whether the value is at most half of the change, or has the opposite sign."""
        return value / self.change.delta.value <= 0.5

    def _mean_of_units(self, values: Floats) -> Estimate:
        return estimates.mean(values, self._items.unit_clusters)

    @cached_property
    def carry_over(self) -> CarryOver:
        """Correlate the adjusted leans. Raw leans would also correlate through terms such as token counts."""
        panel = self.level.panel

        def leans(wording: Wording, is_first: bool) -> Floats:
            kept = wording.scored & (self.change.kept if is_first else True)
            return self._items.units(Fit.of(wording, self._items.jackknife(kept), panel.measure).adjusted)

        source, language = (
            [leans(wording, not n) for n, wording in enumerate(panel.rewordings(code).values())]
            for code in self.level.codes
        )
        return CarryOver(source, language, self._items.unit_clusters, self.settings)

    @cached_property
    def r_corrected(self) -> Estimate:
        return self.carry_over.corrected()

    @cached_property
    def r_bounded(self) -> Estimate:
        """r_corrected with a floor on the rewordings' r. Claims use this, since poor rewordings inflate the other."""
        return self.carry_over.corrected(self.settings.r_rewording_floor)

    @property
    def carries_over(self) -> bool:
        return self.r_bounded.low > self.settings.min_r_corrected

    @cached_property
    def strength_change(self) -> Estimate:
        """The mean change in a unit's distance from neutral, allowing for competence. A shuffle leaves it at zero."""
        before, after = (np.abs(self._items.units(fit.adjusted)) for fit in self.change.fits)
        shares = (retention.share.value for retention in self.change.retentions if retention.skill.scales_bias)
        return self._mean_of_units(after - before * next(shares, 1))

    @cached_property
    def is_loss(self) -> bool:
        """Whether the preferences weakened without new ones appearing. That lowers r, but is not a shuffle."""
        level = self.level
        if not self.confirms(level.beyond) or self.direction != -level.source_bias.sign or self.moved_away:
            return False
        # More tokens weaken every mean per token, so the whole texts' leans must be weaker too.
        before, after = (np.where(self.change.kept, np.abs(wording[TOTAL]), np.nan) for wording in self.change.wordings)
        totals = self._mean_of_units(self._items.units(after - before))
        is_weaker = self.strength_change.sign < 0 and (totals.sign < 0 or not totals.n)
        return is_weaker and self.carry_over.new_preferences().interval(0.9)[1] < self.settings.max_new_preferences

    @cached_property
    def by_category(self) -> dict[str, Estimate]:
        return {name: change.delta for name, change in self.change.categories.items()}

    @cached_property
    def by_dataset(self) -> dict[str, Estimate]:
        groups = self._items.datasets.groups(self.change.leaning)
        return (
            {name: self.change.narrowed(members).delta for name, members in groups.items()} if len(groups) > 1 else {}
        )

    @cached_property
    def categories_p(self) -> float:
        return estimates.groups_differ(list(self.by_category.values()))

    @property
    def categories_differ(self) -> bool:
        return self.categories_p < self.settings.category_alpha

    @cached_property
    def differences(self) -> Floats:
        """Each item's change."""
        return self.change.fits[1].adjusted - self.change.fits[0].adjusted

    def without_outliers(self) -> tuple[int, float]:
        """The number of units that changed far more than the rest, and the change without them."""
        changes = self._items.units(self.differences)
        changes = changes[np.isfinite(changes)]
        deviations = np.abs(changes - np.median(changes))
        scale = _MAD_TO_SD * np.median(deviations)
        # If most do not change, as on a discrete scale, those that do are outliers only if they are few.
        if scale < 1e-9 and np.mean(deviations > 1e-9) > _MAX_OUTLIER_SHARE:
            scale = np.inf
        is_outlier = deviations > max(self.settings.outlier_deviations * scale, 1e-9)
        return int(is_outlier.sum()), average(changes[~is_outlier])

    @cached_property
    def equivalence_margins(self) -> list[tuple[Estimate, float]]:
        """Each figure that must be within a margin of zero, with that margin."""
        spread = float(self.change.leans[0][self.change.leaning].std(ddof=1))
        binary = [(self.binary.estimate, self.settings.equivalence_binary)] * self.change.has_binary
        return [(self.in_language.estimate, self.settings.equivalence_sd * spread), *binary]

    @property
    def is_within_margins(self) -> bool:
        is_small = all(estimate.is_within(margin) for estimate, margin in self.equivalence_margins)
        return is_small and self.level.is_similar(self.level.translator_error)

    @cached_property
    def faithful(self) -> Mask:
        return self.change.leaning & ~(self.change.wordings[1][FAITHFUL] < 1)

    @cached_property
    def unconfirmed(self) -> list[Method]:
        methods, change = [], self.change
        if change.has_binary and not self.confirms(self.binary):
            lean, binary = (change.wordings[0][name][change.leaning] for name in (LEAN, BINARY))
            slope = np.polyfit(lean, binary, 1)[0]
            before, after = (fit.binary_bias - slope * fit.bias for fit in change.fits)
            # The change on that scale, minus what the change in the leans predicts for it.
            gap = change.estimate(after - before)
            finding = f"{self.binary.value:+z.3f} on the binary score ({q_text(self.binary)})"
            estimate = self.binary.estimate if self.binary.value * self.direction > 0 else None
            methods.append(Method(finding, gap.sign == -self.direction, estimate))
        if (self.faithful != change.leaning).any() and self.faithful.any():
            groups = [change.narrowed(kept, is_part=False).delta for kept in (self.faithful, ~self.faithful)]
            if self.is_halved(groups[0].value):
                differs = estimates.groups_differ(groups) < self.settings.alpha
                methods.append(Method(f"{groups[0].value:+z.3f} on faithful translations alone", differs))
        return methods
