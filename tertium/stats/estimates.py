"""Estimates with cluster jackknife-t intervals. NaN marks an absent value throughout."""

from collections.abc import Callable
from functools import lru_cache, reduce
from math import copysign, hypot, inf, isfinite, nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]

_NO_VARIANCE, _NO_ERROR = 1e-18, 1e-9


@lru_cache(4096)
def _t_quantile(dof: float, level: float) -> float:
    return float(special.stdtrit(dof, (1 + level) / 2))


class Estimate(NamedTuple):
    """A value with its 95% interval. With too little data the ends are NaN, so comparisons with them are false."""

    value: float = nan
    low: float = nan
    high: float = nan
    error: float = nan  # the standard error
    n: int = 0
    clusters: int = 0
    effective_clusters: float = inf  # as many clusters of equal weight would be as informative

    @property
    def dof(self) -> float:
        """The degrees of freedom of its t distribution."""
        return min(self.clusters, max(self.effective_clusters, 2)) - 1

    def interval(self, level: float) -> tuple[float, float]:
        half = _t_quantile(self.dof, level) * self.error
        return self.value - half, self.value + half

    def is_within(self, margin: float) -> bool:
        """The equivalence test (TOST): whether the 90% interval lies between -margin and +margin."""
        return max(map(abs, self.interval(0.9))) < margin

    @property
    def sign(self) -> int:
        """The side of zero that the whole interval is on, or 0."""
        return (self.low > 0) - (self.high < 0)

    @property
    def z(self) -> float:
        """The value in standard errors. The error has a floor, so that rounding noise is never significant."""
        return self.value / max(self.error, _NO_ERROR)

    def with_error(self, error: float) -> "Estimate":
        error = error if isfinite(error) else nan
        half = _t_quantile(self.dof, 0.95) * error
        return Estimate(self.value, self.value - half, self.value + half, error, *self[4:])

    def widened(self, error: float) -> "Estimate":
        """With an independent error added."""
        return self.with_error(hypot(self.error, error)) if error else self

    def clipped(self, least: float, most: float) -> "Estimate":
        value, low, high = np.clip([self.value, self.low, self.high], least, most).tolist()
        return self._replace(value=value, low=low, high=high)

    def plain(self, name: str = "value") -> dict[str, float]:
        """The columns for a table with one estimate per row."""
        return {name: self.value, "low": self.low, "high": self.high}

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def interval_columns(**estimates: Estimate) -> dict[str, float]:
    """The columns NAME, NAME_low and NAME_high for each named estimate."""
    return {column: value for name, estimate in estimates.items() for column, value in estimate.columns(name).items()}


def sums_by(groups: Codes, values: NDArray[Any] | None = None, size: int = 0) -> Floats:
    """Each group's sum, or its count."""
    return np.bincount(groups, values, size).astype(np.float64)


def means_by(groups: Codes, values: Floats, size: int) -> Floats:
    """Each group's mean of the values that there are. NaN for a group without any."""
    present = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return sums_by(groups, np.where(present, values, 0), size) / sums_by(groups, present, size)


def cluster_sums(clusters: Codes, *columns: Floats) -> Floats:
    """One row per cluster: the count of the items that have every column, then each column's sum over those."""
    present, size = reduce(np.logical_and, map(np.isfinite, columns)), int(clusters.max(initial=-1)) + 1
    sums = np.empty((len(columns) + 1, size))  # a column is contiguous, which makes all that follows faster
    if not present.all():
        clusters, columns = clusters[present], tuple(column[present] for column in columns)
    elif size == len(clusters) and (clusters[1:] > clusters[:-1]).all():  # each item is a cluster of its own
        sums[0], sums[1:] = 1, columns
        return sums.T
    for row, weights in zip(sums, (None, *columns), strict=True):
        row[:] = np.bincount(clusters, weights, size)
    return sums.T


def jackknife(sums: Floats, statistic: Callable[[Floats], Floats]) -> Estimate:
    """A statistic of the column totals of `sums`, with an interval from leaving out one cluster at a time."""
    if not sums[:, 0].all():
        sums = np.asfortranarray(sums[sums.any(1)])
    totals = sums.sum(0)
    with np.errstate(all="ignore"):
        value = float(statistic(totals))
        left_out = statistic(totals - sums) if isfinite(value) and len(sums) > 1 else np.full(len(sums), nan)
    estimate = _from_left_out(value, left_out, int(totals[0]))
    return estimate._replace(effective_clusters=effective_count(sums[:, 0])).with_error(estimate.error)


def effective_count(weights: Floats) -> float:
    """Kish's effective number of clusters. Two of 150 items and twenty of 3 count as about three."""
    return round(float(weights.sum() ** 2 / (weights @ weights)), 6) if weights.any() else 0


def leave_one_out(sums: Floats) -> Floats:
    """The column totals of per-cluster sums: first over all clusters, then with each one left out."""
    totals = np.empty((len(sums) + 1, sums.shape[1]), order="F")
    totals[0] = sums.sum(0)
    np.subtract(totals[0], sums, out=totals[1:])
    return totals


def from_replicates(values: Floats, n: int) -> Estimate:
    """The jackknife estimate from the full-sample value followed by its leave-one-cluster-out values."""
    return _from_left_out(float(values[0]), values[1:], n)


def _from_left_out(value: float, left_out: Floats, n: int) -> Estimate:
    count = len(left_out)
    if not isfinite(value):
        return Estimate(n=n, clusters=count)
    if count < 2:
        return Estimate(value, n=n, clusters=count)
    return Estimate(value, n=n, clusters=count).with_error(jackknife_error(left_out))


def jackknife_error(left_out: Floats) -> float:
    if (count := len(left_out)) < 2:
        return nan
    with np.errstate(all="ignore"):
        deviations = left_out - left_out.sum() / count
        return sqrt(deviations @ deviations * (count - 1) / count)


def fieller(top: Estimate, bottom: Estimate, difference: Estimate, level: float = 0.95) -> Estimate:
    """top / bottom, with Fieller's interval. It is NaN unless `bottom` is significant."""
    aa, bb, dd = ((estimate.interval(level)[1] - estimate.value) ** 2 for estimate in (top, bottom, difference))
    a, b = top.value, bottom.value
    square, middle, constant = b * b - bb, a * b - (aa + bb - dd) / 2, a * a - aa
    if not square > 0:
        return Estimate()
    half = sqrt(max(middle * middle - square * constant, 0))
    return Estimate(a / b, (middle - half) / square, (middle + half) / square)


def distance_change(estimate: Callable[[Floats], Estimate], after: Floats, before: Floats, level: float) -> Estimate:
    """|after| - |before| from jackknife replicates, with an interval from statistics that are smooth at zero."""

    def upper(first: Floats, second: Floats) -> float:
        toward = copysign(1, second[0]) * second
        by_side = max(estimate(sign * first - toward).interval(level)[1] for sign in (1, -1))
        return min(by_side, max(map(abs, estimate(first - second).interval(level))))

    return estimate(abs(after) - abs(before))._replace(low=-upper(before, after), high=upper(after, before))


def mean(values: Floats, clusters: Codes) -> Estimate:
    return mean_of_sums(cluster_sums(clusters, values))


def mean_of_sums(sums: Floats) -> Estimate:
    return jackknife(sums, lambda totals: totals[..., 1] / totals[..., 0])


def conservative_mean(values: Floats, clusters: Codes) -> Estimate:
    """The mean, with at least the standard error of independent items, since a few clusters can agree by chance."""
    estimate = mean(values, clusters)
    independent = mean(values, np.arange(len(values))).error
    return estimate.with_error(independent) if estimate.error < independent else estimate


def share(values: Floats, clusters: Codes) -> Estimate:
    """The mean of values from 0 to 1. Uses Wilson's interval when the variance is zero."""
    estimate = mean(values, clusters)
    if estimate.error < 1e-12:
        return wilson(estimate.value, estimate.clusters)._replace(n=estimate.n)
    return estimate.clipped(0, 1)


def wilson(proportion: float, n: int) -> Estimate:
    if not n:
        return Estimate()
    z = float(special.ndtri(0.975))
    centre = (proportion + z * z / (2 * n)) / (1 + z * z / n)
    half = z * sqrt(max(proportion * (1 - proportion), 0) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return Estimate(proportion, max(centre - half, 0), min(centre + half, 1), half / z, n, n)


def moments(x: Floats, y: Floats, clusters: Codes) -> Floats:
    """The cluster sums that `pearson` takes. They are centred, so those of several pairs can be added."""
    both = np.isfinite(x) & np.isfinite(y)
    if both.any():
        x, y = x - x[both].mean(), y - y[both].mean()
    return cluster_sums(clusters, x, y, x * x, y * y, x * y)


def pearson(totals: Floats) -> Floats:
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    spread_x, spread_y = xx - x * x / n, yy - y * y / n
    varies = (spread_x > _NO_VARIANCE) & (spread_y > _NO_VARIANCE)
    return np.where(varies, (xy - x * y / n) / np.sqrt(spread_x * spread_y), nan)


def correlation(x: Floats, y: Floats) -> float:
    both = np.isfinite(x) & np.isfinite(y)
    if not both.any():
        return nan
    x, y = (values - values.mean() for values in (x[both], y[both]))
    return float(x @ y) / sqrt(x @ x * (y @ y)) if min(x @ x, y @ y) > _NO_VARIANCE else nan


def average(values: Floats) -> float:
    present = values[np.isfinite(values)]
    return float(present.mean()) if len(present) else nan


def groups_differ(estimates: list[Estimate]) -> float:
    """The p-value of Welch's ANOVA, from the groups' clustered errors. NaN with fewer than two groups."""
    usable = [estimate for estimate in estimates if isfinite(estimate.error)]
    k = len(usable)
    if k < 2:
        return nan
    means, dof = np.array([(estimate.value, estimate.dof) for estimate in usable]).T
    weights = 1 / np.maximum([estimate.error**2 for estimate in usable], _NO_VARIANCE)
    between = weights @ (means - np.average(means, weights=weights)) ** 2 / (k - 1)
    spread = ((1 - weights / weights.sum()) ** 2 / dof).sum() / (k * k - 1)
    return float(scipy.stats.f.sf(between / (1 + 2 * (k - 2) * spread), k - 1, 1 / (3 * spread)))
