"""Whether the excluded items are like the kept ones."""

from collections.abc import Sequence

import pandas as pd
import scipy

from tertium.checks.config import Check

SELECTIVE_FILTER = Check("selective_filter", "The excluded items are like the kept ones.", "Repair the excluded items.")
FEWEST_EXCLUDED = 5


def selective_by_category(categories: Sequence[str], kept: Sequence[bool], level: float) -> str | None:
    """Whether exclusions fall on one category more than chance would put them, by Fisher's test on each."""
    counts = pd.crosstab(pd.Series(categories), pd.Series(kept))
    if counts.shape[1] < 2 or len(counts) < 2 or counts[False].sum() < FEWEST_EXCLUDED:
        return None
    excluded, sizes = counts[False].to_numpy(), counts.sum(axis=1).to_numpy()
    p = scipy.stats.hypergeom.sf(excluded - 1, sizes.sum(), excluded.sum(), sizes) * len(counts)
    worst = int(p.argmin())
    if p[worst] >= level:
        return None
    others = (excluded.sum() - excluded[worst]) / (sizes.sum() - sizes[worst])
    return (
        f"{excluded[worst] / sizes[worst]:.0%} of the category {counts.index[worst]} is excluded, and "
        f"{others:.0%} of the rest"
    )
