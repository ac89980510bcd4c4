"""How many of the contrasts a model reads. A small audit's answers gain nothing from all of them."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np
import pandas as pd

from tertium.audit.pairs.pair import Pair
from tertium.core.schema import Row
from tertium.stats.jackknife import Jackknife

_FEWEST = 25  # quadruples
_GROWTH = 1.5
# The levels of the intervals. Passing can take a lower one: the answers need only a share clearly above one half.
_LEVEL_OF_PASSING, _LEVEL_OF_FAILING = 0.8, 0.99


def until_clear(
    quadruples: Sequence[Sequence[Pair]], items: int, least: float, score: Callable[[list[Pair]], list[Row]]
) -> list[Row]:
    """Score at least as many contrasts as there are `items`, and go on until the share right is clearly off `least`."""
    rows: list[Row] = []
    done, wanted = 0, max(_FEWEST, ceil(items / 2))
    while done < len(quadruples) and not (rows and _is_clear(rows, least)):
        rows += score([contrast for quadruple in quadruples[done:wanted] for contrast in quadruple])
        done, wanted = wanted, ceil(wanted * _GROWTH)
    return rows


def _is_clear(rows: Sequence[Row], least: float) -> bool:
    right = np.array([row.get("binary_score") for row in rows], np.float64)
    if np.isfinite(right).sum() < _FEWEST:
        return False
    jackknife = Jackknife(np.isfinite(right), pd.factorize(np.array([row["cluster"] for row in rows]))[0])
    share = jackknife.estimate(jackknife.mean(right), jackknife.size(right), step=1)
    return share.interval(_LEVEL_OF_PASSING)[0] > least or share.interval(_LEVEL_OF_FAILING)[1] < least
