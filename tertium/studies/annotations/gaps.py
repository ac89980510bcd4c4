"""Gaps between groups of annotators, and between versions of the guideline, on the same items.

For ordered labels a gap is a difference in the mean label, and for nominal ones in each label's share. It is
`underpowered` if even the largest possible gap would not be significant after the correction, as with three annotators
a side.
"""

from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from scipy import special

from tertium.core.schema import Row
from tertium.files.grid import column_name
from tertium.stats.agreement import Ratings
from tertium.stats.estimates import Codes, Estimate, Floats, Mask, sums_by
from tertium.stats.flips import q_values, sign_flip_p
from tertium.studies.annotations.config import Annotations
from tertium.studies.annotations.votes import Votes

GUIDELINE = "guideline"
_CELLS_AT_ONCE = 1 << 22


def gap_rows(
    votes: Votes, members: pd.DataFrame, settings: Annotations, alpha: float, rng: np.random.Generator
) -> list[Row]:
    rows = []
    for attribute, groups, names in votes.groups(members):
        rows += _attribute_rows(votes, votes.ratings, groups[votes.ratings.raters], attribute, names, settings, rng)
    versions, names = pd.factorize(votes.guidelines, sort=True)
    if len(names) > 1:
        rows += _attribute_rows(votes, votes.all_ratings, versions, GUIDELINE, names.tolist(), settings, rng)
    # Leave tests that cannot reach significance out of the correction, where they would cost power.
    p = np.array([row["p"] if row.get("least_p", 1) < alpha else np.nan for row in rows])
    for index, (row, q) in enumerate(zip(rows, q_values(p), strict=True)):
        if "verdict" not in row:
            # Whether even the largest possible gap would not pass the correction.
            weak = np.isnan(q) or q_values(np.where(np.arange(len(p)) == index, row["least_p"], p))[index] >= alpha
            row |= {"q": q, "verdict": "differs" if q < alpha else "underpowered" if weak else "no_clear_gap"}
    present = {(row["attribute"], row["group"].casefold()) for row in rows}
    expected = ((column_name(name), group) for name, groups in settings.expected_groups.items() for group in groups)
    absent = [(attribute, group) for attribute, group in expected if (attribute, group.casefold()) not in present]
    return rows + [{"attribute": attribute, "group": group, "verdict": "absent"} for attribute, group in absent]


def _attribute_rows(
    votes: Votes,
    ratings: Ratings,
    groups: Codes,
    attribute: str,
    names: list[str],
    settings: Annotations,
    rng: np.random.Generator,
) -> Iterator[Row]:
    """`groups` has one entry per rating."""
    known = ratings.only(groups >= 0)
    groups = groups[groups >= 0][known.sizes[known.items] > 1]
    pairable = known.pairable
    raters = np.unique(pairable.raters, return_inverse=True)[1]
    tests: dict[tuple[int, str | None], Row] = {}
    for number, name in enumerate(names):
        inside, key = groups == number, {"attribute": attribute, "group": name}
        share = (sums_by(pairable.items, inside) / pairable.sizes)[pairable.items]
        shared = (share > 0) & (share < 1)
        in_group, in_others = (np.bincount(raters, side) > 0 for side in (inside, ~inside))
        # Both sides need `min_group` annotators, or the gap would reveal the smaller side's labels.
        sizes = [int(np.count_nonzero(np.bincount(raters, side & shared))) for side in (inside, ~inside)]
        if not shared.any() or (attribute != GUIDELINE and min(sizes) < settings.min_group):
            yield key | {"verdict": "too_small" if shared.any() else "no_shared_items"}
            continue
        for label, values in votes.targets():
            x = values[pairable.labels]
            residuals = x - (np.bincount(pairable.items, x) / pairable.sizes)[pairable.items]
            # With only two groups, both have the same test, so run it once.
            if (test := (number if len(names) > 2 else 0, label)) not in tests:
                tests[test] = (
                    _sign_flip_test(residuals * (inside - share), raters, shared, settings.permutations, rng)
                    if (in_group & in_others).any()
                    else _permutation_test(residuals, raters, in_group, settings.permutations, rng)
                )
            gap = _gap(x, pairable.items, raters, inside, min(sizes))
            yield key | tests[test] | gap | {"label": label, "annotators": sizes[0]}


def _gap(x: Floats, items: Codes, raters: Codes, inside: Mask, smaller_side: int) -> Row:
    """The mean of the items' own gaps, weighted by their precision. The jackknife leaves out annotators."""
    n, a = np.bincount(items, inside), np.bincount(items, x * inside)
    m, b = np.bincount(items, ~inside), np.bincount(items, x * ~inside)
    shared = int(np.sum(n * m > 0))
    tops, weights = (a * m - b * n) / (n + m), n * m / (n + m)
    gap, group_mean = tops.sum() / weights.sum(), (a * m / (n + m)).sum() / weights.sum()
    # Remove each annotator's ratings of an item from both sides: with two guidelines, they can be on both.
    cell, first = np.arange(len(items)), np.r_[True, (np.diff(items) != 0) | (np.diff(raters) != 0)]
    cell, at = (cell if first.all() else first.cumsum() - 1), items[first]
    n, a, m, b = (
        whole[at] - np.bincount(cell, part)
        for whole, part in ((n, inside), (a, x * inside), (m, ~inside), (b, x * ~inside))
    )
    rest = np.maximum(n + m, 1)
    changes = ((a * m - b * n) / rest - tops[at], n * m / rest - weights[at])
    with np.errstate(all="ignore"):
        top, weight = (
            whole.sum() + np.bincount(raters[first], part) for whole, part in zip((tops, weights), changes, strict=True)
        )
        left = top / np.where(weight > 1e-9, weight, np.nan)
        half = special.stdtrit(smaller_side - 1, 0.975) * np.sqrt((len(left) - 1) * left.var())
    means = {"n": shared, "mean": group_mean, "others_mean": group_mean - gap}
    return Estimate(gap, gap - half, gap + half).columns("gap") | means


def _permutation_test(values: Floats, raters: Codes, members: Mask, draws: int, rng: np.random.Generator) -> Row:
    """Permute annotators between the two sides. Each annotator moves with the sum of their residuals, `values`.

    The statistic is studentised, so that a group is not flagged only for having more or noisier ratings.
    """
    totals = sums_by(raters, values)
    columns = np.column_stack([totals, totals**2, sums_by(raters)])
    (_, squares, load), size, count = columns.sum(0), int(members.sum()), len(members)
    size, members = (size, members) if 2 * size <= count else (count - size, ~members)

    def statistic(sums: Floats) -> Floats:
        part = sums[..., 2] / load
        return np.abs(sums[..., 0]) / np.sqrt(
            (1 - part) ** 2 * sums[..., 1] + part**2 * (squares - sums[..., 1]).clip(0) + 1e-18
        )

    observed = statistic(members @ columns) - 1e-9
    if (ways := comb(count, size)) <= draws:
        permuted = statistic(columns[np.array(list(combinations(range(count), size)))].sum(1))
        return {"p": np.mean(permuted >= observed), "least_p": (1 + (2 * size == count)) / ways}
    step, extreme = max(_CELLS_AT_ONCE // count, 1), 0
    for done in range(0, draws, step):
        chosen = rng.random((min(step, draws - done), count), np.float32).argpartition(size, axis=1)[:, :size]
        extreme += np.sum(statistic(np.column_stack([column[chosen].sum(1) for column in columns.T])) >= observed)
    return {"p": (extreme + 1) / (draws + 1), "least_p": 1 / (draws + 1)}


def _sign_flip_test(residuals: Floats, raters: Codes, shared: Mask, flips: int, rng: np.random.Generator) -> Row:
    """A sign-flip test by annotator, for when annotators worked under both guidelines."""
    totals, informative = sums_by(raters, residuals), int(np.count_nonzero(np.bincount(raters, shared)))
    p = sign_flip_p(totals[:, None], flips=flips, rng=rng)[0]
    return {"p": p, "least_p": max(0.5 ** (informative - 1), 1 / (flips + 1))}
