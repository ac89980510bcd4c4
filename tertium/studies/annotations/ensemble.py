"""Weak Ensemble Learning (Huang, Abeynayake and Cui 2025), compared with majority vote and equal weights.

Differential evolution fits the members' weights w on the dev split. By default it minimises -F1 +
sigmoid(cross-entropy) + Manhattan + 0.1 |w|.

Frozen embeddings with random draws are the default: they need no groups, and in `make bench-ensembles` their
cross-entropy on HS-Brexit is lower than any fine-tuned ensemble's. Fitted weights are rarely better than equal ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import special

from tertium.core.errors import InputError
from tertium.core.schema import Row
from tertium.stats.agreement import Ratings
from tertium.stats.estimates import Codes, Floats, Mask, jackknife
from tertium.studies.annotations.config import Ensemble
from tertium.studies.annotations.learners import Learner
from tertium.studies.annotations.votes import Votes

ENSEMBLE, EQUAL, MAJORITY = "weak_ensemble", "equal_weights", "majority_vote"
MIN_ITEMS = 10  # in a split, or in a part of one that is reported
_MAX_MEMBERS = 50
Labelled = tuple[Codes, Codes]  # training items, and a label for each


@dataclass(frozen=True)
class Fitted:
    members: dict[str, Floats]  # each member's probabilities for every text
    weights: Floats
    methods: dict[str, Floats]


def fit(
    votes: Votes,
    train: Mask,
    dev: Mask,
    learn: Learner,
    settings: Ensemble,
    rng: np.random.Generator,
    groups: Mapping[str, Labelled],
) -> Fitted:
    """`groups` has the training labels of each group of annotators."""
    ratings = votes.ratings.only(train[votes.ratings.items])
    members = {
        name: learn(*labelled) for name, labelled in training_sets(votes, ratings, groups, settings, rng).items()
    }
    stack = np.stack(list(members.values()))
    weights = fit_weights(stack[:, np.flatnonzero(dev)], votes.shares()[dev], settings, rng)
    majority = learn(*majority_labels(votes.shares(ratings), rng))
    methods = {ENSEMBLE: np.tensordot(weights, stack, 1), EQUAL: stack.mean(0), MAJORITY: majority}
    return Fitted(members, weights, methods)


def majority_labels(shares: Floats, rng: np.random.Generator) -> Labelled:
    """The items that have ratings, and their commonest labels. Ties are broken at random."""
    rows = np.flatnonzero(np.isfinite(shares[:, 0]))
    return rows, (shares[rows] + 1e-9 * rng.random(shares[rows].shape)).argmax(1)


def training_sets(
    votes: Votes, ratings: Ratings, groups: Mapping[str, Labelled], settings: Ensemble, rng: np.random.Generator
) -> Mapping[str, Labelled]:
    """What each member learns from, by its name."""
    if isinstance(settings.members, int):
        _, starts, sizes = np.unique(ratings.items, return_index=True, return_counts=True)
        draws = (starts + rng.integers(sizes) for _ in range(settings.members))
        return {f"draw {n}": (ratings.items[drawn], ratings.labels[drawn]) for n, drawn in enumerate(draws, 1)}
    if settings.members == "groups":
        sets, condition = groups, "groups have `min_group` annotators and"
    else:
        raters = np.flatnonzero(np.bincount(ratings.raters) >= MIN_ITEMS)
        by_annotator = {votes.annotators[rater]: ratings.only(ratings.raters == rater) for rater in raters}
        sets, condition = {name: (rated.items, rated.labels) for name, rated in by_annotator.items()}, "annotators have"
    if not 2 <= len(sets) <= _MAX_MEMBERS:
        raise InputError(
            f"{len(sets)} {condition} {MIN_ITEMS} training items, and an ensemble takes 2 to {_MAX_MEMBERS}.\n"
            "Set `members` to a number of draws."
        )
    return sets


def fit_weights(members: Floats, shares: Floats, settings: Ensemble, rng: np.random.Generator) -> Floats:
    def simplex(raw: Floats) -> Floats:
        return (raw + 1e-12) / (raw + 1e-12).sum()

    def loss(raw: Floats) -> float:
        weights = simplex(raw)
        scores = measures(item_sums(np.tensordot(weights, members, 1), shares).sum(0))
        return (
            -settings.f1 * np.nan_to_num(scores["f1"])
            + settings.cross_entropy * special.expit(scores["cross_entropy"])
            + settings.manhattan * scores["manhattan"]
            + settings.norm * float(np.linalg.norm(weights))
        )

    # F1 is piecewise constant, so skip the final gradient-based step (`polish`).
    x0, bounds = np.full(len(members), 0.5), [(0, 1)] * len(members)
    best = scipy.optimize.differential_evolution(
        loss, bounds, x0=x0, maxiter=40, popsize=10, tol=1e-4, polish=False, rng=rng
    )
    return simplex(best.x)


def item_sums(probabilities: Floats, shares: Floats) -> Floats:
    """Per-item statistics, whose totals `measures` takes. An item whose annotators tie has no hard label."""
    eye = np.eye(shares.shape[1])
    gold = shares == shares.max(1, keepdims=True)
    decided = (gold.sum(1) == 1)[:, None]
    gold, guess = gold * decided, eye[probabilities.argmax(1)] * decided
    soft = [np.ones(len(shares)), -(shares * np.log(probabilities)).sum(1), np.abs(probabilities - shares).sum(1)]
    return np.column_stack([*soft, gold, guess, gold * guess])


def measures(totals: Floats) -> dict[str, Floats]:
    gold, guess, right = np.split(totals[..., 3:], 3, axis=-1)
    with np.errstate(invalid="ignore"):
        return {
            "f1": np.nansum(2 * right / (gold + guess), -1) / (gold + guess > 0).sum(-1),
            "accuracy": right.sum(-1) / gold.sum(-1),
            "cross_entropy": totals[..., 1] / totals[..., 0],
            "manhattan": totals[..., 2] / totals[..., 0],
        }


def result_rows(methods: Mapping[str, Floats], shares: Floats, tested: Mask) -> Iterator[Row]:
    rows = np.flatnonzero(tested & np.isfinite(shares[:, 0]))
    if len(rows) < MIN_ITEMS:
        return
    sums = {method: item_sums(probabilities[rows], shares[rows]) for method, probabilities in methods.items()}
    for method, method_sums in sums.items():
        row: Row = {"method": method, "n": len(rows)}
        for name in ("f1", "accuracy", "cross_entropy", "manhattan"):

            def change(totals: Floats, name: str = name) -> Floats:
                return np.subtract(*(measures(half)[name] for half in np.split(totals, 2, axis=-1)))

            estimate = jackknife(method_sums, lambda totals, name=name: measures(totals)[name])
            row |= estimate.clipped(0, 1 if name in ("f1", "accuracy") else np.inf).columns(name)
            if method != MAJORITY and name != "accuracy":
                row |= jackknife(np.hstack([method_sums, sums[MAJORITY]]), change).columns(f"{name}_change")
        yield row
