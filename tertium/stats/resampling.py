"""Intervals and p-values from random draws, for figures that the jackknife and sign flips do not suit."""

import numpy as np

from tertium.stats.estimates import Estimate, Floats

DRAWS = 4000


def bootstrap_totals(sums: Floats, rng: np.random.Generator) -> Floats:
    """The column totals of a table with a row for each cluster: first as they are, then in each resample."""
    times = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), DRAWS)
    return np.vstack([sums.sum(0), times @ sums])


def percentile_estimate(values: Floats) -> Estimate:
    """From a figure as it is, followed by the same in each resample. The interval always holds the figure."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(values[0], min(low, values[0]), max(high, values[0]))


def add_one_p(chance: Floats, observed: Floats | float) -> float:
    """How often chance gives as much as was observed, which counts as a draw itself."""
    return float((np.sum(chance >= observed - 1e-9) + 1) / (len(chance) + 1))
