"""Agreement between raters, with jackknife intervals over the items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse, special

from tertium.stats.estimates import Codes, Estimate, Floats, jackknife

_BLOCKS = 2000  # more items than this are left out a block at a time


class Coefficient(NamedTuple):
    estimate: Estimate
    reason: str | None = None  # why it is undefined

    def row(self) -> dict[str, Any]:
        estimate = self.estimate.clipped(-np.inf, 1)
        if estimate.low == estimate.high:  # identical items give a jackknife variance of zero
            estimate = estimate._replace(low=np.nan, high=np.nan)
        return {
            "value": estimate.value,
            "low": estimate.low,
            "high": estimate.high,
            "n": estimate.n,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Ratings:
    """Parallel arrays, with at most one rating of an item by a rater. A label is an index into `values`."""

    items: Codes
    raters: Codes
    labels: Codes
    values: Floats  # ascending

    @classmethod
    def of_grid(cls, grid: Floats) -> "Ratings":
        """From a matrix with a row per item and a column per rater, with NaN for no rating."""
        items, raters = np.nonzero(np.isfinite(grid))
        values, labels = np.unique(grid[items, raters], return_inverse=True)
        return cls(items, raters, labels, values)

    def only(self, kept: Any) -> "Ratings":
        return Ratings(self.items[kept], self.raters[kept], self.labels[kept], self.values)

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.items).astype(np.float64)

    @cached_property
    def counts(self) -> Any:
        """Sparse: how often each item got each label."""
        shape = (len(self.sizes), len(self.values))
        return sparse.csr_array((np.ones(len(self.items)), (self.items, self.labels)), shape=shape)

    @cached_property
    def pairable(self) -> "Ratings":
        """The items with two ratings or more, renumbered from 0."""
        kept = self.only(self.sizes[self.items] > 1)
        return Ratings(np.unique(kept.items, return_inverse=True)[1], kept.raters, kept.labels, self.values)


def krippendorff_alpha(ratings: Ratings, level: str) -> Coefficient:
    """The ordinal distance is the interval distance between mid-ranks, which the jackknife holds fixed."""
    paired = ratings.pairable
    if reason := _why_undefined(paired):
        return Coefficient(Estimate(), reason)
    sizes = paired.sizes
    if level == "nominal":
        within = (sizes**2 - (paired.counts**2).sum(1)) / (sizes - 1)

        def nominal(totals: Floats) -> Floats:
            n = totals[..., 2:].sum(-1)
            return 1 - totals[..., 1] * (n - 1) / (n**2 - (totals[..., 2:] ** 2).sum(-1))

        return Coefficient(jackknife(_block_sums(within, paired.counts), nominal))
    x = scipy.stats.rankdata(paired.labels) if level == "ordinal" else paired.values[paired.labels]
    x = (x - x.mean()) / x.std()
    first, second = np.bincount(paired.items, x), np.bincount(paired.items, x * x)

    def interval(totals: Floats) -> Floats:
        _, within, n, first, second = np.moveaxis(totals, -1, 0)
        return 1 - within * (n - 1) / (n * second - first**2)

    within = (sizes * second - first**2) / (sizes - 1)
    return Coefficient(jackknife(_block_sums(within, np.column_stack([sizes, first, second])), interval))


def fleiss_kappa(ratings: Ratings) -> Coefficient:
    """Where items have unequal numbers of ratings, each item still counts once, which is Gwet's generalisation."""
    paired = ratings.pairable
    if reason := _why_undefined(paired):
        return Coefficient(Estimate(), reason)
    agreeing = ((paired.counts**2).sum(1) - paired.sizes) / (paired.sizes * (paired.sizes - 1))

    def kappa(totals: Floats) -> Floats:
        chance = ((totals[..., 2:] / totals[..., :1]) ** 2).sum(-1)
        return (totals[..., 1] / totals[..., 0] - chance) / (1 - chance)

    return Coefficient(jackknife(_block_sums(agreeing, paired.counts / paired.sizes[:, None]), kappa))


def cohen_kappas(tables: Floats) -> Floats:
    """Kappa and its interval for each of a stack of confusion tables. NaN if chance agreement is 1."""
    n, same = tables.sum((1, 2)), np.trace(tables, axis1=1, axis2=2)
    first, second = tables.sum(2), tables.sum(1)
    products, eye = (first * second).sum(1), np.eye(tables.shape[1])
    with np.errstate(all="ignore"):
        kappa = (same * n - products) / (n * n - products)
        # Leaving out any item of one cell gives the same kappa.
        fewer = (n - 1)[:, None, None]
        others = products[:, None, None] - second[:, :, None] - first[:, None, :] + eye
        left = np.where(tables > 0, ((same[:, None, None] - eye) * fewer - others) / (fewer**2 - others), 0)
        centre = (left * tables).sum((1, 2)) / n
        spread = ((left - centre[:, None, None]) ** 2 * tables).sum((1, 2)) * (n - 1) / n
        half = special.stdtrit(n - 1, 0.975) * np.sqrt(spread)
        # With perfect agreement the jackknife variance is zero, so use the exact binomial bound on disagreement.
        low = np.where(same == n, 1 - (1 - 0.025 ** (1 / n)) / (1 - products / n**2), kappa - half)
    kappas = np.column_stack([kappa, low, np.where(same == n, 1, kappa + half)])
    return np.where(np.isfinite(kappa)[:, None], kappas.clip(-1, 1), np.nan)


def cohen_kappa(first: Floats, second: Floats) -> Coefficient:
    both = Ratings.of_grid(np.column_stack([first, second])).pairable
    if reason := _why_undefined(both):
        return Coefficient(Estimate(n=len(both.sizes)), reason)
    table = np.zeros((1, len(both.values), len(both.values)))
    np.add.at(table[0], (both.labels[0::2], both.labels[1::2]), 1)
    return Coefficient(Estimate(*cohen_kappas(table)[0].tolist(), n=len(both.sizes)))


def _why_undefined(paired: Ratings) -> str | None:
    if not len(paired.items):
        return "no item has two ratings"
    return "every rating is the same label, so chance explains all agreement" if np.ptp(paired.labels) == 0 else None


def _block_sums(column: Floats, others: Any) -> Floats:
    """The number of items and the sums of their columns, in each block."""
    items = np.arange(len(column))
    membership = sparse.csr_array((np.ones(len(items)), (items % _BLOCKS, items)))
    sums = membership @ others
    return np.column_stack([membership.sum(1), membership @ column, sums.toarray() if sparse.issparse(sums) else sums])
