"""Power, the minimum detectable shift and the required sample size."""

from math import ceil, inf, isfinite, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tertium.stats.estimates import Codes, Estimate, Floats, cluster_sums

POWER = 0.8
REPLICATES = 1000
_FEWEST_PER_CLUSTER = 1.5


def injected_power(
    differences: Floats, clusters: Codes, shifts: list[float], *, signs: NDArray[np.float32], alpha: float
) -> list[float]:
    """The share of replicates in which each shift is significant.

    A replicate is the centred differences with the signs of their clusters flipped, plus the shift. It is tested with
    the t statistic, which ranks flips as the sign-flip test does, so no nested round of flips is needed.
    """
    sizes, sums = cluster_sums(clusters, differences).T
    count, n = np.count_nonzero(sizes), sizes.sum()
    centred = sums - sizes * sums.sum() / n
    noise, overlap = (signs @ np.column_stack([centred, centred * sizes]).astype(np.float32)).T.astype(np.float64)
    critical = special.stdtrit(count - 1, 1 - alpha / 2)
    powers = []
    for shift in shifts:
        totals = noise + shift * n
        squares = centred @ centred + 2 * shift * overlap + shift**2 * (sizes @ sizes)
        powers.append(float(np.mean(totals**2 * (count - 1) > critical**2 * (count * squares - totals**2))))
    return powers


def detectable_shift(estimate: Estimate, alpha: float) -> float:
    """The smallest shift that is detected with 80% power."""
    return float(special.stdtrit(estimate.dof, 1 - alpha / 2) + special.stdtrit(estimate.dof, POWER)) * estimate.error


def distance_left(estimate: Estimate, distance: float, fixed_error: float, alpha: float) -> float:
    """The distance that needs the same sample as this one does with a fixed error added. 0 if none would do."""
    a, b = (float(special.stdtrit(estimate.dof, level)) for level in (1 - alpha / 2, POWER))
    if not distance > a * fixed_error:
        return 0
    # The sampling error s at which a * hypot(s, fixed_error) + b * s is the distance.
    root = sqrt((b * distance) ** 2 + (a * a - b * b) * (distance**2 - (a * fixed_error) ** 2))
    return (a + b) * (root - b * distance) / (a * a - b * b) if a != b else distance


class SampleSize(NamedTuple):
    """The required sample, as more clusters or as more items. Each is infinite if no amount would be enough."""

    clusters: float = inf  # of the current size
    items: float = inf  # within the current clusters

    def columns(self) -> dict[str, int | None]:
        return {f"{name}_needed": ceil(size) if isfinite(size) else None for name, size in self._asdict().items()}


def sample_size(estimate: Estimate, independent_error: float, distance: float, alpha: float) -> SampleSize:
    """The sample needed to detect a true effect of size `distance` with 80% power.

    `independent_error` is the estimate's error with each item as a cluster. The rest is between-cluster variance,
    which more items in the same clusters do not reduce.
    """
    factor = (detectable_shift(estimate, alpha) / distance) ** 2 if distance > 1e-9 else inf
    if not isfinite(factor):
        return SampleSize()
    per_cluster, fixed = estimate.n / estimate.clusters, 0.0
    # Where most items are clusters of their own, new items are new clusters too.
    if per_cluster >= _FEWEST_PER_CLUSTER and estimate.error > independent_error:
        fixed = min((1 - (independent_error / estimate.error) ** 2) * per_cluster / (per_cluster - 1), 1)
    items = estimate.n * factor * (1 - fixed) / (1 - fixed * factor) if fixed * factor < 1 else inf
    return SampleSize(max(estimate.clusters * factor, 1), max(items, estimate.clusters * min(factor, 1), 1))
