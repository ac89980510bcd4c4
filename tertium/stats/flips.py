"""Sign-flip tests on whole clusters. All the tests of a dataset share one set of flips and one matrix product."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import nan

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from tertium.stats.estimates import Codes, Estimate, Floats, cluster_sums, mean

_BLOCK_CELLS = 1 << 23


@dataclass
class Tested:
    """An estimate with a two-sided test against zero. `correct` fills in q."""

    estimate: Estimate
    p: float = field(default=nan, kw_only=True)
    q: float = field(default=nan, kw_only=True)

    @staticmethod
    def by_t(estimate: Estimate) -> "Tested":
        """The t-test on the jackknife standard error, for an estimate that is not a plain mean."""
        return Tested(estimate, p=2 * float(special.stdtr(estimate.clusters - 1, -abs(estimate.z))))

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

    @classmethod
    def of(cls, differences: Floats, clusters: Codes) -> "Paired":
        return cls(mean(differences, clusters), cluster_sums(clusters, differences)[:, 1].copy())


def random_signs(rows: int, clusters: int, rng: np.random.Generator) -> NDArray[np.float32]:
    bits = np.unpackbits(rng.integers(0, 256, (rows, (clusters + 7) // 8), np.uint8), axis=1, count=clusters)
    return (bits.view(np.int8) * 2 - 1).astype(np.float32)


def sign_flip_p(sums: Floats, *, flips: int, rng: np.random.Generator) -> Floats:
    """The two-sided p-value, with the add-one correction, for each column of cluster sums against zero."""
    # The tolerance makes a flip that ties with the observed total count as extreme, despite rounding.
    observed = (np.abs(sums.sum(0)) - 1e-6 * np.abs(sums).sum(0)).astype(np.float32)
    single, extreme = sums.astype(np.float32), np.zeros(sums.shape[1])
    step = max(_BLOCK_CELLS // len(sums), 1)
    for done in range(0, flips, step):
        extreme += (np.abs(random_signs(min(step, flips - done), len(sums), rng) @ single) >= observed).sum(0)
    return (extreme + 1) / (flips + 1)


def flip_all(tests: Iterable[Paired], *, flips: int, rng: np.random.Generator) -> None:
    """Fill in each test's p. The tests must be over the same clusters."""
    testable = [test for test in tests if test.estimate.clusters > 1]
    if testable:
        found = sign_flip_p(np.column_stack([test.sums for test in testable]), flips=flips, rng=rng)
        for test, p in zip(testable, found.tolist(), strict=True):
            test.p = p


def q_values(p: Floats, *, tests: int | None = None) -> Floats:
    """Benjamini-Hochberg q-values, skipping NaN. `tests` is the family's size if `p` holds only part of it."""
    valid, q = np.isfinite(p), np.full(len(p), nan)
    if n := valid.sum():
        q[valid] = np.minimum(scipy.stats.false_discovery_control(p[valid].clip(0, 1)) * (tests or n) / n, 1)
    return q


def correct(family: Sequence[Tested]) -> None:
    """Fill in each test's q by Benjamini-Hochberg over the family."""
    for test, q in zip(family, q_values(np.array([test.p for test in family])).tolist(), strict=True):
        test.q = q
