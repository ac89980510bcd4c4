"""Figures as arrays of jackknife replicates, so that any formula of them gets an interval."""

from collections.abc import Iterable
from math import isfinite, sqrt

import numpy as np

from tertium.stats.estimates import Codes, Estimate, Floats, Mask, effective_count, jackknife_error

_FOLDS = 16


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where the denominator is zero but for rounding."""
    with np.errstate(all="ignore"):
        return np.where(abs(denominator) > 1e-9, numerator / denominator, np.nan)


class Jackknife:
    """A figure's replicates are its value on the kept items, then without each cluster, then without each block.

    Blocks are the parts of clusters that would be independent if the clusters made no difference. A few clusters can
    agree by chance, so an error is never smaller than that by blocks.

    Where every item was asked with a sample of names, further replicates follow: the figure plus each name's effect on
    each fold of the clusters. They add the variance that is due to the names, which no number of items reduces.
    """

    def __init__(
        self,
        kept: Mask,
        clusters: Codes,
        blocks: Codes | None = None,
        *,
        by_cluster: bool = False,
        name_strata: Codes | None = None,
    ) -> None:
        """With `by_cluster`, each cluster has the same weight in a mean. Otherwise each item has.

        `name_strata` says for each name among which others it was sampled.
        """
        self.kept, self._by_cluster = kept, by_cluster
        self._groups = [
            np.unique(codes[kept], return_inverse=True) for codes in (clusters, blocks) if codes is not None
        ]
        self.clusters: Codes = self._groups[0][1]  # of the kept items, numbered anew
        self._ends = np.cumsum([1, *(len(names) for names, _ in self._groups)]).tolist()
        self._strata = np.zeros(0, np.intp) if name_strata is None else name_strata
        self._folds, self._length = clusters[kept] % _FOLDS, self._ends[-1] + len(self._strata) * _FOLDS

    def weights(self, present: Mask) -> Floats:
        """The weight of each kept item, in a mean over only those that are `present`."""
        if not self._by_cluster:
            return present.astype(np.float64)
        return present / np.maximum(np.bincount(self.clusters, present), 1)[self.clusters]

    def size(self, *values: Floats) -> Estimate:
        """An estimate that holds only the counts of the kept items that have one of these values."""
        present = np.any([np.isfinite(column[self.kept]) for column in values], axis=0)
        weights = np.bincount(self.clusters, self.weights(present)).astype(np.float64)
        clusters = int(np.count_nonzero(weights))
        return Estimate(n=int(present.sum()), clusters=clusters, effective_clusters=effective_count(weights))

    def totals(self, columns: Iterable[Floats]) -> Floats:
        """The replicates of each column's sum. A column has a value for each kept item."""
        columns = list(columns)
        sums = np.zeros((len(columns), self._length))
        for row, column in zip(sums, columns, strict=True):
            for (names, codes), start in zip(self._groups, self._ends, strict=False):
                row[start : start + len(names)] = np.bincount(codes, column, len(names))
        return (sums[:, : self._ends[1]].sum(1, keepdims=True) - sums).T

    def mean(self, *parts: Floats) -> Floats:
        """The replicates of a mean over the items that have a value, or of the sum of several such means."""
        replicates = np.zeros(self._length)
        for values in (part[self.kept] for part in parts):
            present = np.isfinite(values)
            weights = self.weights(present)
            replicates += ratio(*self.totals([np.where(present, values, 0) * weights, weights]).T)
        return replicates

    def with_names(self, replicates: Floats, by_name: Floats | None, present: Mask) -> Floats:
        """A mean's replicates with the names' effects, of which `by_name` has a row for each name over all items."""
        weights = self.weights(present[self.kept])
        if by_name is None or not weights.any():
            return replicates
        effects = by_name[:, self.kept] @ (np.eye(_FOLDS)[self._folds] * (weights / weights.sum())[:, None])
        return np.concatenate([replicates[: self._ends[-1]], replicates[0] + effects.ravel()])

    def _widened_by_names(self, estimate: Estimate, replicates: Floats) -> Estimate:
        """max(V_items + V_names - V_residual, V_items), with Satterthwaite's degrees of freedom."""
        effects = (replicates[self._ends[-1] :] - replicates[0]).reshape(-1, _FOLDS)
        if not np.isfinite(estimate.error + effects.sum()) or not (varies := np.abs(effects).sum(1) > 1e-12).any():
            return estimate
        totals, shares = effects.sum(1), np.bincount(self._folds) / len(self._folds)
        overlap, names = float(shares @ shares), np.maximum(np.bincount(self._strata, varies) - 1, 1)
        residual = ((effects**2).sum() - overlap * (totals @ totals)) / (1 - overlap) if overlap < 1 else 0
        by_stratum, by_items = np.bincount(self._strata, totals**2), estimate.error**2
        variance = max(by_items + by_stratum.sum() - residual, by_items)
        spread = by_items**2 / estimate.dof + (by_stratum**2 / names).sum()
        spread += residual**2 / (names.sum() * max(np.count_nonzero(shares) - 1, 1))
        dof = min(max(variance**2 / spread, names.min()), estimate.dof)
        return estimate._replace(effective_clusters=round(dof, 3) + 1).with_error(sqrt(variance))

    def estimate(self, replicates: Floats, size: Estimate, step: float = 0) -> Estimate:
        """`step` is the size of one answer on a scale that has only a few values.

        If all answers agree, the variance is zero. The error then has a floor, like the rule of three's.
        """
        estimate = Estimate(float(replicates[0]), np.nan, np.nan, np.nan, *size[4:])
        error = jackknife_error(replicates[1 : self._ends[1]])
        if not (size.clusters > 1 and isfinite(error)):
            return estimate
        by_block = jackknife_error(replicates[self._ends[1] : self._ends[-1]])
        estimate = estimate.with_error(max(error, by_block if isfinite(by_block) else 0, 1.5 * step / size.n))
        return self._widened_by_names(estimate, replicates) if len(self._strata) else estimate

    def within_clusters(self, replicates: Floats, size: Estimate, step: float = 0) -> Estimate:
        """An estimate for these very clusters, and not for others like them. Its error is that by blocks."""
        if len(self._groups) < 2:
            return self.estimate(replicates, size, step)
        estimate = Estimate(float(replicates[0]), n=size.n, clusters=min(size.n, len(self._groups[1][0])))
        by_block = jackknife_error(replicates[self._ends[1] : self._ends[-1]])
        return self._widened_by_names(estimate.with_error(max(by_block, 1.5 * step / max(size.n, 1))), replicates)

    def aligned(self, replicates: Floats, narrower: "Jackknife") -> Floats:
        """The replicates of a figure on some of these items, as replicates of this jackknife."""
        widened = np.full(self._length, replicates[0])
        widened[self._ends[-1] :] = replicates[narrower._ends[-1] :]
        for index, ((names, _), (narrower_names, _)) in enumerate(zip(self._groups, narrower._groups, strict=True)):
            start = narrower._ends[index]
            widened[self._ends[index] + np.searchsorted(names, narrower_names)] = replicates[
                start : start + len(narrower_names)
            ]
        return widened
