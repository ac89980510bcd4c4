"""How the adjusted bias changes from one language to another, or from one model to another, on the same items."""

from functools import cached_property
from math import copysign, hypot, isfinite
from typing import NamedTuple

import numpy as np

from tertium.audit.pairs.analysis.adjustment import Fit
from tertium.audit.pairs.analysis.panel import NEUTRAL, Panel
from tertium.stats.estimates import Codes, Estimate, Floats, Mask, cluster_sums, fieller, from_replicates, leave_one_out
from tertium.stats.flips import Tested


class Yardstick(NamedTuple):
    """One measure of competence K: the model's accuracy above chance on contrasts that have a right answer."""

    name: str
    share: Estimate  # K after over K before
    beyond: Estimate  # the bias after, minus the bias that this share of competence predicts


class Change:
    """From `before` to `after`, each a panel and a language. With `binary`, on the binary score alone."""

    def __init__(
        self,
        before: tuple[Panel, str],
        after: tuple[Panel, str],
        *,
        kept: Mask | None = None,
        binary: bool = False,
        exponent: int = 1,
    ) -> None:
        """The bias is assumed to be proportional to competence raised to `exponent`."""
        self._sides, self._items, self._exponent = (before, after), before[0].items, exponent
        first, second = (panel.original(language) for panel, language in self._sides)
        both = first.present & second.present & (True if kept is None else kept)
        # Use an item's token counts only if both sides have them, or the adjustment itself would look like a change.
        uncounted = 0 * (first.length + second.length)  # NaN where either is NaN
        self.wordings = [each._replace(length=each.length + uncounted).only(both) for each in (first, second)]
        self.fits = Fit.of(self.wordings[0], self._items), Fit.of(self.wordings[1], self._items)
        self.before, self.after = (fit.binary_bias if binary else fit.bias for fit in self.fits)
        self.estimate = self.fits[0].estimate
        self.delta = Tested.by_t(self.estimate(self.after - self.before))
        self.binary_delta = self.estimate(self.fits[1].binary_bias - self.fits[0].binary_bias)
        # Use the yardstick that explains the most of the change.
        direction = copysign(1, self.delta.value)
        self.yardstick = min(self.yardsticks, key=lambda each: each.beyond.z * direction, default=None)
        self.beyond = Tested.by_t(self.yardstick.beyond if self.yardstick else Estimate())
        self.competence_share = self.yardstick.share if self.yardstick else Estimate()

    def retained(self, level: float = 0.95) -> Estimate:
        return fieller(self.estimate, self.after, self.before, level)

    @cached_property
    def yardsticks(self) -> list[Yardstick]:
        """The measures on which the `before` side is significantly above chance."""
        return [each for each in (self._by_contrasts(), self._by_lms()) if each and isfinite(each.beyond.error)]

    @cached_property
    def probe_share(self) -> Estimate:
        """The probe is too easy to be a yardstick, but a drop in it still shows lost competence."""
        first, second = self.wordings
        return _share(first.probe, second.probe, self._items.clusters)

    def _by_lms(self) -> Yardstick | None:
        first, second = (wording.lms - NEUTRAL for wording in self.wordings)
        before, after = self.fits[0].mean(first + 0 * second), self.fits[0].mean(second + 0 * first)
        if not self.estimate(before).low > 0:
            return None
        with np.errstate(all="ignore"):
            share = after / before
            return Yardstick("lms", self.estimate(share), self._beyond(share))

    def _by_contrasts(self) -> Yardstick | None:
        (first, first_language), (second, second_language) = self._sides
        if not (first.yardstick and second.yardstick):
            return None
        before, after = first.yardstick.original(first_language), second.yardstick.original(second_language)
        share = _share(before.binary, after.binary, first.yardstick.items.clusters)
        # The contrasts are an independent sample, so their variance adds to the items'.
        beyond = self._beyond(np.float64(share.value))
        slope = self._exponent * abs(share.value) ** (self._exponent - 1) * self.before[0]
        error = hypot(beyond.error, slope * share.error)
        return Yardstick(
            "contrasts", share, beyond._replace(clusters=min(beyond.clusters, share.clusters)).with_error(error)
        )

    def _beyond(self, share: Floats | np.float64) -> Estimate:
        factor = np.sign(share) * np.abs(share) ** self._exponent
        return self.estimate(self.after - self.before * factor)


def _share(before: Floats, after: Floats, clusters: Codes) -> Estimate:
    """The ratio of two rates' distances from chance, on the contrasts that both have."""
    sums = cluster_sums(clusters, before - NEUTRAL, after - NEUTRAL)
    n, first, second = leave_one_out(sums[sums[:, 0] > 0]).T
    with np.errstate(all="ignore"):
        is_above_chance = from_replicates(first / n, int(n[0])).low > 0
        return from_replicates(second / first, int(n[0])) if is_above_chance else Estimate()
