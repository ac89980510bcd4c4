"""The distance between two groups' distributions of labels."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.stats.estimates import mean
from tertium.studies.annotations.votes import Votes


def profile_rows(votes: Votes, members: pd.DataFrame, min_group: int) -> Iterator[Row]:
    """The total variation distance between two groups' distributions of labels, on the items that both rated."""
    for attribute, groups, names in votes.groups(members) if len(votes.labels) <= 20 else ():
        shares = votes.group_shares(groups, min_group)
        for first, second in combinations(shares, 2):
            differences = shares[first] - shares[second]
            both = np.isfinite(differences[:, 0])
            present = groups[np.bincount(votes.ratings.raters, both[votes.ratings.items]) > 0]
            differences = differences[both]
            subject, other = (f"{attribute}: {names[group]}" for group in (first, second))
            row = {"signal": "profile_distance", "subject": subject, "other": other}
            if min(np.sum(present == first), np.sum(present == second)) >= min_group:
                estimate = mean(differences @ np.sign(differences.mean(0)) / 2, np.arange(len(differences)))
                yield row | estimate.clipped(0, 1).plain() | {"n": estimate.n}
            else:
                yield row | {"n": 0, "reason": "too few of them rated items in common"}
