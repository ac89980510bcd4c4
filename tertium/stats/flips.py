"""Sign-flip tests on whole clusters. All the tests of a dataset share one set of flips and one matrix product."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import nan

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tertium.stats.estimates import Codes, Estimate, Floats, cluster_sums, mean_of_sums

_BLOCK_CELLS = 1 << 23
_LEAST_DIFFERENCE = 0.01
_OUT_OF_REACH_Z = 8.5  # 4e-16 for each flip


@dataclass
class Tested:
    """An estimate with a two-sided test against zero. `correct` fills in q."""

    estimate: Estimate
    p: float = field(default=nan, kw_only=True)
    q: float = field(default=nan, kw_only=True)
    is_constant: bool = field(default=False, kw_only=True)  # on data that are all zero, so it is not in any family

    @staticmethod
    def by_t(estimate: Estimate) -> "Tested":
        """The t-test on the jackknife standard error, for an estimate that is not a plain mean."""
        return Tested(estimate, p=2 * float(special.stdtr(estimate.dof, -abs(estimate.z))))

    @property
    def value(self) -> float:
        return self.estimate.value

    def direction(self, alpha: float) -> int:
        """The estimate's sign if it is significant, or 0."""
        return int(np.sign(self.value)) if self.q < alpha else 0


@dataclass
class Paired(Tested):
    """The mean of paired differences. `flip_all` fills in p."""

    sums: Floats  # of the differences, by cluster
    sides: tuple[Floats, Floats] | None = None  # cluster sums whose difference that is, and which other tests share

    @classmethod
    def of(cls, differences: Floats, clusters: Codes) -> "Paired":
        sums = cluster_sums(clusters, differences)
        return cls(mean_of_sums(sums), sums[:, 1].copy())

    @classmethod
    def between(cls, first: Floats, second: Floats, clusters: Codes) -> "Paired":
        """The test of first minus second. Ten models give 45 such tests, and `flip_all` then flips only the ten."""
        test = cls.of(first - second, clusters)
        sides = cluster_sums(clusters, first, second)
        # Flips are in float32, where the difference of two nearly equal totals would be mostly rounding.
        if np.abs(test.sums).sum() > _LEAST_DIFFERENCE * np.abs(sides[:, 1:]).sum():
            test.sides = sides[:, 1], sides[:, 2]
        return test


def random_signs(rows: int, clusters: int, rng: np.random.Generator) -> NDArray[np.float32]:
    bits = np.unpackbits(rng.integers(0, 256, (rows, (clusters + 7) // 8), np.uint8), axis=1, count=clusters)
    return (bits.view(np.int8) * 2 - 1).astype(np.float32)


def sign_flip_p(sums: Floats, *, flips: int, rng: np.random.Generator) -> Floats:
    """The two-sided p-value, with the add-one correction, for each column of cluster sums against zero."""
    return _flip_p([(column, np.zeros_like(column)) for column in sums.T], flips, rng)


def _flip_p(tests: Sequence[tuple[Floats, Floats]], flips: int, rng: np.random.Generator) -> Floats:
    """Each test is of the first's cluster sums minus the second's."""
    sums = np.array([first - second for first, second in tests])
    # The tolerance makes a flip that ties with the observed total count as extreme, despite rounding.
    observed = (np.abs(sums.sum(1)) - 1e-6 * np.abs(sums).sum(1)).astype(np.float32)
    # By Hoeffding's inequality, a flip reaches a total beyond this with a probability under 2 exp(-z² / 2).
    in_reach = np.flatnonzero(observed <= _OUT_OF_REACH_Z * np.linalg.norm(sums, axis=1))
    numbers: dict[bytes, int] = {}
    sides = (side.astype(np.float32).tobytes() for index in in_reach.tolist() for side in tests[index])
    first, second = np.array([numbers.setdefault(side, len(numbers)) for side in sides], np.intp).reshape(-1, 2).T
    clusters, extreme = sums.shape[1], np.zeros(len(tests))
    distinct = np.frombuffer(b"".join(numbers), np.float32).reshape(-1, clusters)
    step = max(_BLOCK_CELLS // clusters, 1)
    for done in range(0, flips, step):
        totals = distinct @ random_signs(min(step, flips - done), clusters, rng).T
        extreme[in_reach] += (np.abs(totals[first] - totals[second]) >= observed[in_reach, None]).sum(1)
    return (extreme + 1) / (flips + 1)


def flip_all(tests: Iterable[Paired], *, flips: int, rng: np.random.Generator) -> None:
    """Fill in each test's p. The tests must be over the same clusters."""
    testable = [test for test in tests if test.estimate.clusters > 1]
    if testable:
        zeros = np.zeros_like(testable[0].sums)
        p_values = _flip_p([test.sides or (test.sums, zeros) for test in testable], flips, rng)
        for test, p in zip(testable, p_values.tolist(), strict=True):
            test.p = p


def q_values(p: Floats, *, tests: int | None = None) -> Floats:
    """Benjamini-Hochberg q-values, skipping NaN. `tests` is the family's size if `p` holds only part of it."""
    valid, q = np.isfinite(p), np.full(len(p), nan)
    if n := valid.sum():
        order = np.flatnonzero(valid)[np.argsort(p[valid])]
        adjusted = np.minimum.accumulate((p[order].clip(0, 1) * (n / np.arange(1, n + 1)))[::-1])[::-1]
        q[order] = np.minimum(adjusted * (tests or n) / n, 1)
    return q


def correct(family: Sequence[Tested]) -> None:
    """Fill in each test's q by Benjamini-Hochberg over the family."""
    counted = [test for test in family if not test.is_constant]
    for test in family:
        test.q = test.p
    for test, q in zip(counted, q_values(np.array([test.p for test in counted])).tolist(), strict=True):
        test.q = q
