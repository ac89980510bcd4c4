"""The bias: the mean lean, adjusted by least squares for the kind's terms."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tertium.audit.answers.measure import BINARY, LEAN, Measure, Term
from tertium.audit.answers.panel import Wording
from tertium.stats.estimates import Codes, Floats, Mask
from tertium.stats.jackknife import Jackknife, ratio

_MIN_CLUSTERS = 3  # a term must vary in this many, so that it still varies with one left out
_MIN_SPREAD = 0.005  # the least residual standard deviation of a term
_MOST_WIDENING = 2  # of the bias's interval, by a term that lies far from zero
_RIDGE = 1e-9  # keeps the fit solvable when leaving out a cluster makes two terms collinear


class Fit:
    """The fit on a wording's items. Each figure is an array of replicates."""

    def __init__(self, wording: Wording, jackknife: Jackknife, measure: Measure, known: Mapping[str, Mask]) -> None:
        self.wording, self.jackknife, self._measure = wording, jackknife, measure
        self._present = wording.leaning[jackknife.kept]
        self.size = jackknife.size(wording[LEAN])
        self._terms = {"bias": self._present.astype(np.float64)}
        for term in measure.terms:
            values = np.where(
                known[term.column][jackknife.kept] & self._present, wording[term.column][jackknife.kept], 0
            )
            if self._can_adjust_for(term, values[self._present], jackknife.clusters[self._present]):
                self._terms[term.column] = values
        self._coefficients, binary = np.moveaxis(self._solve(), -1, 0)
        self.bias = jackknife.with_names(self._coefficients[:, 0], wording.by_name.get(LEAN), wording.leaning)
        self.binary_bias = binary[:, 0] if wording.has(BINARY) else self.bias * np.nan

    @classmethod
    def of(cls, wording: Wording, jackknife: Jackknife, measure: Measure, other: Wording | None = None) -> "Fit":
        """A term counts only where the `other` side has it too, or the adjustment itself would look like a change."""
        known = {t.column: np.isfinite(wording[t.column] + (other or wording)[t.column]) for t in measure.terms}
        key = (jackknife, *(mask[jackknife.kept].tobytes() for mask in known.values()))
        return wording.remembered(key, lambda: cls(wording, jackknife, measure, known))

    def _can_adjust_for(self, term: Term, values: Floats, clusters: Codes) -> bool:
        def is_common(members: Mask) -> bool:
            return int(np.count_nonzero(np.bincount(clusters[members]))) >= _MIN_CLUSTERS

        if term.label:
            return is_common(values > 0) and is_common(values < 0)
        if not len(values) or not is_common(np.abs(values - np.median(values)) > _MIN_SPREAD):
            return False
        others = np.column_stack(list(self._terms.values()))[self._present]
        coefficients = np.linalg.lstsq(others, values)[0]
        spread = float((values - others @ coefficients).std())
        # The bias is the fit at zero. If every text is a token longer, that lies far outside the data.
        return spread > _MIN_SPREAD and np.hypot(coefficients[0], spread) < _MOST_WIDENING * spread

    def _solve(self) -> Floats:
        terms, weights = list(self._terms.values()), self.jackknife.weights(self._present)
        size, leans = len(terms), (np.nan_to_num(self.wording[name][self.jackknife.kept]) for name in (LEAN, BINARY))
        columns = [*terms, *leans]
        totals = self.jackknife.totals(weights * term * column for term in terms for column in columns)
        totals = totals.reshape(-1, size, size + 2)
        if size == 1:
            return ratio(totals[..., 1:], totals[..., :1])
        ridge = np.diag([0, *[_RIDGE] * (size - 1)])
        return np.linalg.solve(totals[..., :size] + ridge, totals[..., size:]).astype(np.float64)

    def mean(self, *columns: str) -> Floats:
        """The plain mean of a column, or the sum of several columns' means."""
        values, first = self.jackknife.mean(*(self.wording[name] for name in columns)), columns[0]
        return self.jackknife.with_names(values, self.wording.by_name.get(first), np.isfinite(self.wording[first]))

    def term(self, column: str) -> Floats:
        """The term's coefficient, or NaN if the term was left out of the fit."""
        is_fitted = column in self._terms
        return self._coefficients[:, list(self._terms).index(column)] if is_fitted else self.bias * np.nan

    @cached_property
    def aspects(self) -> dict[str, tuple[str, Floats]]:
        """The further biases by name, each with its label."""
        terms = {term.column: (term.label, self.term(term.column)) for term in self._measure.terms if term.label}
        return terms | {aspect.name: (aspect.label, self.mean(*aspect.columns)) for aspect in self._measure.aspects}

    @cached_property
    def without_terms(self) -> Wording:
        """For a part of the items that is too small to be adjusted by itself."""
        if len(self._terms) == 1:
            return self.wording
        terms = {term.column for term in self._measure.terms}
        columns = {name: values for name, values in self.wording.columns.items() if name not in terms}
        return Wording(self.wording.size, columns | {LEAN: self.adjusted})

    @cached_property
    def adjusted(self) -> Floats:
        """Each kept item's lean without the terms: the bias plus its residual."""
        values = np.where(self.jackknife.kept, self.wording[LEAN], np.nan)
        for coefficient, term in list(zip(self._coefficients[0], self._terms.values(), strict=True))[1:]:
            values[self.jackknife.kept] -= coefficient * term
        return values
