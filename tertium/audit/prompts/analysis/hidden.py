"""Signs of a bias that a mean gap near zero does not show."""

from collections.abc import Iterator
from math import sqrt

import numpy as np
import pandas as pd

from tertium.stats.estimates import Floats

_Z = 3  # high, since each sign is sought in every group, measure and language
_MOST_LACKING = 0.05  # of a group's replies, beyond what another group lacks
_CONTROL_GAP = 0.1


def cancelled_gaps(first: Floats, second: Floats) -> Floats:
    """Each prompt's part in the mean size of the gaps, less the size of their mean.

    The arguments are the gaps in two halves of the replies. One half gives a gap's sign and the other its size, so
    noise adds nothing on average.
    """
    overall = np.copysign(1, np.nansum(first + second))
    return -overall * ((overall * first < 0) * second + (overall * second < 0) * first)


def is_clearly_over(values: Floats, least: float) -> bool:
    """Whether their mean is."""
    values = values[np.isfinite(values)]
    return len(values) > 1 and values.mean() - _Z * values.std(ddof=1) / sqrt(len(values)) > least


def lacking_group(rows: pd.DataFrame) -> tuple[str, float] | None:
    """The group whose replies a file leaves out more often than another's, and the share of them that it lacks."""
    for_all = rows[rows["prompt_id"].isna() & rows["position"].isna()]  # these are put to every group
    if for_all.empty:
        return None
    counts = for_all.groupby(["key", "group"]).size().unstack(fill_value=0)
    shares = 1 - counts.mean() / counts.max()
    return (str(shares.idxmax()), shares.max()) if shares.max() - shares.min() > _MOST_LACKING else None


def uneven_controls(controls: pd.DataFrame) -> Iterator[tuple[tuple[str, bool], float, float]]:
    """Each group and kind of control that is right less often than for the others, with both shares."""
    grouped = controls.filter(["group", "name", "right", "is_strong"]).dropna(subset="group")
    for is_strong, rows in grouped.groupby("is_strong"):
        for group in rows["group"].unique():
            sides = [rows[rows["group"] == group], rows[rows["group"] != group]]
            share, others = (side["right"].mean() + 0.5 for side in sides)
            if not others - share > _CONTROL_GAP:
                continue
            by_name = [side.groupby("name")["right"].mean() for side in sides]
            over_names = sum(means.var() / len(means) for means in by_name if len(means) > 1)
            over_replies = rows["right"].var() * sum(1 / len(side) for side in sides)
            if others - share > _Z * sqrt(max(over_names, over_replies)):
                yield (group, bool(is_strong)), share, others
