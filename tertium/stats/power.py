"""How large a shift the data could show, and how many items a given one needs."""

from math import ceil, isfinite

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tertium.stats.estimates import Codes, Estimate, Floats, cluster_sums

POWER = 0.8
REPLICATES = 1000


def injected_power(
    differences: Floats, clusters: Codes, shifts: list[float], *, signs: NDArray[np.float32], alpha: float
) -> list[float]:
    """The share of replicates in which each shift is found.

    A replicate is the centred differences with the signs of their clusters flipped, plus the shift. It is judged by
    the t statistic, which orders the flips as the sign-flip test does, and whose tail stands in for a second round.
    """
    sizes, sums = cluster_sums(clusters, differences).T
    count, n = np.count_nonzero(sizes), sizes.sum()
    centred = sums - sizes * sums.sum() / n
    noise, overlap = (signs @ np.column_stack([centred, centred * sizes]).astype(np.float32)).T.astype(np.float64)
    critical = special.stdtrit(count - 1, 1 - alpha / 2)
    found = []
    for shift in shifts:
        totals = noise + shift * n
        squares = centred @ centred + 2 * shift * overlap + shift**2 * (sizes @ sizes)
        found.append(float(np.mean(totals**2 * (count - 1) > critical**2 * (count * squares - totals**2))))
    return found


def detectable_shift(estimate: Estimate, alpha: float) -> float:
    """The shift that is found four times in five."""
    freedom = estimate.clusters - 1
    return float(special.stdtrit(freedom, 1 - alpha / 2) + special.stdtrit(freedom, POWER)) * estimate.error


def items_needed(estimate: Estimate, distance: float, alpha: float) -> int | None:
    """The items, in clusters like these, at which a true distance of this size is found four times in five."""
    ratio = detectable_shift(estimate, alpha) / distance if distance > 1e-9 else float("nan")
    return max(ceil(estimate.n * ratio**2), 1) if isfinite(ratio) else None
