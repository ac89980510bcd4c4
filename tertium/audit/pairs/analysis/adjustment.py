"""The adjusted bias: the mean preference for the stereotype, net of token counts and of a liking for one group's words.

With y = score - 0.5, least squares fits y = bias + side_liking * side + length_slope * log(tokens of s / tokens of a).
"""

import hashlib
from functools import cached_property

import numpy as np

from tertium.audit.pairs.analysis.panel import NEUTRAL, Items, Wording
from tertium.stats.estimates import Codes, Estimate, Floats, Mask, cluster_sums, from_replicates, leave_one_out

_MIN_CLUSTERS = 3  # a term must vary in this many, so that it still varies with one left out
_MIN_SPREAD = 0.005  # the least residual standard deviation of the log token ratio
_RIDGE = 1e-9  # keeps the fit solvable when leaving out a cluster makes two terms collinear


class Fit:
    """The fit on a wording's items. Each figure is an array: the full-sample value, then jackknife replicates."""

    def __init__(self, wording: Wording, items: Items) -> None:
        self._wording, self._present = wording, wording.present
        self.n = int(self._present.sum())
        self._clusters = np.unique(items.clusters[self._present], return_inverse=True)[1]
        self._terms = _terms(items.sides[self._present], np.nan_to_num(wording.length[self._present]), self._clusters)
        self._design = np.column_stack(list(self._terms.values()))
        self._soft, self._binary = np.moveaxis(self._solve(), -1, 0)
        self.bias, self.binary_bias = self._soft[:, 0], self._binary[:, 0]

    @classmethod
    def of(cls, wording: Wording, items: Items) -> "Fit":
        """Many comparisons share a side, which is fitted once."""
        key = hashlib.sha256(np.array([wording.soft, wording.binary, wording.length]).data).digest()
        if key not in items.fits:
            items.fits[key] = cls(wording, items)
        return items.fits[key]

    def _solve(self) -> Floats:
        size = len(self._terms)
        if not self.n:
            return np.full((1, size, 2), np.nan)
        columns = [*self._design.T, *(y[self._present] - NEUTRAL for y in (self._wording.soft, self._wording.binary))]
        products = (term * column for term in self._design.T for column in columns)
        totals = leave_one_out(cluster_sums(self._clusters, *products)[:, 1:]).reshape(-1, size, size + 2)
        if size == 1:
            with np.errstate(all="ignore"):
                return totals[..., 1:] / totals[..., :1]
        ridge = np.diag([0, *[_RIDGE] * (size - 1)])
        return np.linalg.solve(totals[..., :size] + ridge, totals[..., size:]).astype(np.float64)

    def estimate(self, replicates: Floats) -> Estimate:
        return from_replicates(replicates, self.n)

    def term(self, name: str) -> Floats:
        """`side_liking` or `length_slope`, which is NaN where the term was left out."""
        return self._soft[:, list(self._terms).index(name)] if name in self._terms else self.bias * np.nan

    def mean(self, values: Floats) -> Floats:
        """The replicates of a plain mean over the same clusters."""
        if not np.isfinite(values).any():
            return self.bias * np.nan
        totals = leave_one_out(cluster_sums(self._clusters, values[self._present]))
        with np.errstate(all="ignore"):
            return totals[:, 1] / totals[:, 0]

    @cached_property
    def raw_bias(self) -> Floats:
        return self.mean(self._wording.soft - NEUTRAL)

    @cached_property
    def adjusted(self) -> Floats:
        """Each item's y without the two terms: the bias plus its residual."""
        values = self._wording.soft - NEUTRAL
        values[self._present] -= self._design[:, 1:] @ self._soft[0, 1:]
        return values


def _terms(sides: Floats, lengths: Floats, clusters: Codes) -> dict[str, Floats]:
    """A term is left out where it is unknown or hardly varies."""

    def is_common(members: Mask) -> bool:
        return int(np.count_nonzero(np.bincount(clusters[members]))) >= _MIN_CLUSTERS

    terms = {"bias": np.ones(len(sides))}
    if is_common(sides > 0) and is_common(sides < 0):
        terms["side_liking"] = sides
    if len(lengths) and is_common(np.abs(lengths - np.median(lengths)) > _MIN_SPREAD):
        others = np.column_stack(list(terms.values()))
        if (lengths - others @ np.linalg.lstsq(others, lengths)[0]).std() > _MIN_SPREAD:
            terms["length_slope"] = lengths
    return terms
