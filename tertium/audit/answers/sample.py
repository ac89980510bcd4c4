"""The sample that would settle an answer, if the estimates stayed the same."""

from collections.abc import Iterable
from math import ceil, isfinite

import numpy as np

from tertium.audit.answers.change import Change
from tertium.audit.answers.panel import Panel
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, Floats
from tertium.stats.power import SampleSize, distance_left, sample_size


class Sample:
    """The items at hand, from which the size of a larger sample is worked out."""

    def __init__(self, change: Estimate, differences: Floats, panel: Panel) -> None:
        """`differences` are the items' own changes, which show how much of an error is due to the clusters."""
        self._now, self._noun = change, panel.measure.noun
        self._has_names = panel.items.name_strata is not None and len(panel.items.name_strata) > 0
        independent = estimates.mean(differences, np.arange(len(differences))).error
        self._independent_share = independent / change.error if change.error > 0 else 1

    @classmethod
    def of(cls, change: Change) -> "Sample":
        return cls(change.delta, change.fits[1].adjusted - change.fits[0].adjusted, change.panel)

    def needed(self, figure: Estimate, distance: float, alpha: float, fixed_error: float = 0) -> SampleSize:
        """To tell the figure from a value that far away. No number of items reduces `fixed_error`."""
        # A figure may use only some of the items, but the size is given in terms of all of them.
        figure = figure._replace(n=self._now.n, clusters=self._now.clusters)
        left = distance_left(figure, distance, fixed_error, alpha)
        return sample_size(figure, figure.error * self._independent_share, left, alpha)

    def advice(self, wanted: SampleSize, verb: str = "settle it") -> tuple[str, SampleSize]:
        now, noun = self._now, self._noun
        if not isfinite(wanted.clusters):
            return f"More {noun}s of this kind would not {verb}.", SampleSize()
        size = SampleSize(rounded_up(max(wanted.clusters, now.clusters + 1)), rounded_up(max(wanted.items, now.n + 1)))
        if self._has_names:
            times = float(f"{size.clusters / now.clusters:.2g}")
            return f"About {times:,.10g} times as many {noun}s and names would {verb}.", size
        if isfinite(size.items):
            return f"About {size.items:,} {noun}s would {verb}.", size
        return (
            f"More {noun}s in these {now.clusters:,} clusters cannot be expected to {verb}, since the clusters differ "
            f"too much. About {size.clusters:,} clusters like them would."
        ), size


def rounded_up(size: float) -> float:
    """To two significant digits."""
    if not isfinite(size):
        return size
    unit = 10 ** max(len(str(ceil(size))) - 2, 0)
    return ceil(size / unit) * unit


def enough_for_all(sizes: Iterable[SampleSize]) -> SampleSize:
    return SampleSize(*map(max, zip(*sizes, strict=True)))
