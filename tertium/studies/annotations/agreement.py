"""Agreement per dataset, per pair of annotators, per annotator and per item."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse, special

from tertium.core.schema import Row
from tertium.stats.agreement import Coefficient, cohen_kappas, fleiss_kappa, krippendorff_alpha
from tertium.stats.estimates import Codes, Estimate, Floats, jackknife, sums_by
from tertium.studies.annotations.votes import Votes

_MIN_SHARED, _MAX_PAIRS, _MAX_LABELS = 10, 20_000, 20


def coefficients(votes: Votes, pairs: pd.DataFrame) -> Iterator[Row]:
    by_metric = {"krippendorff_alpha": krippendorff_alpha(votes.ratings, votes.level)}
    others = [name for name in ("nominal", "ordinal", "interval") if votes.level not in ("nominal", name)]
    categorical = len(votes.labels) <= _MAX_LABELS or votes.level == "nominal"
    undefined = Coefficient(Estimate(), "it is for a few categories, and the labels are a fine scale")
    for level in others:
        applies = categorical or level != "nominal"
        by_metric[f"krippendorff_alpha_{level}"] = krippendorff_alpha(votes.ratings, level) if applies else undefined
    by_metric["fleiss_kappa"] = fleiss_kappa(votes.ratings) if categorical else undefined
    by_metric["cohen_kappa"] = _mean_kappa(pairs) if categorical else undefined
    return ({"metric": metric} | coefficient.row() for metric, coefficient in by_metric.items())


def annotator_pairs(votes: Votes) -> pd.DataFrame:
    """Cohen's kappa for each pair that shares enough items. With too many pairs, keep those that share the most."""
    ratings, labels = votes.ratings, len(votes.labels)
    ratings = ratings.only(np.bincount(ratings.raters)[ratings.raters] >= _MIN_SHARED)
    if labels > _MAX_LABELS:
        return pd.DataFrame({"kappa": []})

    def rated(kept: np.ndarray | slice) -> sparse.csr_array:
        places = (ratings.items[kept], ratings.raters[kept])
        return sparse.csr_array((np.ones(len(places[0])), places), shape=(len(votes.items), len(votes.annotators)))

    shared = sparse.triu(rated(slice(None)).T @ rated(slice(None)), 1).tocoo()
    enough = np.flatnonzero(shared.data >= _MIN_SHARED)
    order = np.lexsort((shared.col[enough], shared.row[enough], -shared.data[enough].astype(int)))
    chosen = enough[order[:_MAX_PAIRS]]
    first, second, tables = shared.row[chosen], shared.col[chosen], np.zeros((len(chosen), labels, labels))
    by_label = [rated(ratings.labels == label) for label in range(labels)]
    for a, b in zip(*np.triu_indices(labels if len(chosen) else 0), strict=True):
        both = by_label[a].T @ by_label[b]
        tables[:, a, b], tables[:, b, a] = both[first, second], both[second, first]
    names, kappas = np.array(votes.annotators, object), cohen_kappas(tables)
    pairs = pd.DataFrame(kappas, columns=["kappa", "kappa_low", "kappa_high"])
    pairs["reason"] = np.where(np.isnan(kappas[:, 0]), "both gave one and the same label throughout", np.array(None))
    return pairs.assign(annotator=names[first], other_annotator=names[second], n=shared.data[chosen].astype(int))


def _mean_kappa(pairs: pd.DataFrame) -> Coefficient:
    """The interval is a jackknife over annotators. With fewer than four, it spans the pairs' intervals."""
    defined = pairs.dropna(subset="kappa")
    if defined.empty:
        few = f"no two annotators share {_MIN_SHARED} items, or there are over {_MAX_LABELS} labels"
        return Coefficient(Estimate(), few if pairs.empty else pairs["reason"].iloc[0])
    weights = defined["n"].to_numpy(np.float64)
    sums = np.column_stack([weights, weights * defined["kappa"]])
    codes = pd.factorize(pd.concat([defined["annotator"], defined["other_annotator"]]))[0]
    if codes.max() < 3:
        value = sums[:, 1].sum() / weights.sum()
        return Coefficient(Estimate(value, defined["kappa_low"].min(), defined["kappa_high"].max(), n=len(defined)))
    by_annotator = np.column_stack([sums_by(codes, np.tile(column, 2)) for column in sums.T])
    # Each pair is in two annotators' rows, so subtract one copy of the sums from the totals.
    estimate = jackknife(by_annotator, lambda totals: (totals - sums.sum(0))[..., 1] / (totals - sums.sum(0))[..., 0])
    return Coefficient(estimate._replace(n=len(defined)))


def annotator_rows(votes: Votes) -> pd.DataFrame:
    ratings, size = votes.ratings.pairable, len(votes.annotators)
    if not len(ratings.items):
        return pd.DataFrame()
    others = ratings.sizes[ratings.items] - 1
    agreement = _means((ratings.counts[ratings.items, ratings.labels] - 1) / others, ratings.raters, size).clip(0, 1)
    parts = []
    for label, values in votes.targets():
        x = values[ratings.labels]
        leaning = _means(x - (np.bincount(ratings.items, x)[ratings.items] - x) / others, ratings.raters, size)
        part = {"annotator": votes.annotators, "label": label, "n": np.bincount(ratings.raters, minlength=size)}
        for name, estimates in (("leaning", leaning), ("agreement", agreement)):
            part |= dict(zip((name, f"{name}_low", f"{name}_high"), estimates, strict=True))
        parts.append(pd.DataFrame(part | {"mean": _means(x, ratings.raters, size)[0]}))
    return pd.concat(parts)


def _means(values: Floats, groups: Codes, size: int) -> Floats:
    """Each group's mean and the ends of its t interval. The ends are NaN when the variance is zero."""
    n = np.bincount(groups, minlength=size)
    with np.errstate(all="ignore"):
        means = np.bincount(groups, values, size) / n
        error = np.sqrt(np.bincount(groups, (values - means[groups]) ** 2, size) / (n * (n - 1)))
        half = np.where(error > 1e-12, special.stdtrit(n - 1, 0.975) * error, np.nan)
    return np.array([means, means - half, means + half])


def item_rows(votes: Votes) -> pd.DataFrame:
    ratings = votes.ratings
    sizes, counts, x = ratings.sizes, ratings.counts, ratings.values[ratings.labels]
    most = counts.max(1).toarray()
    winning = counts[ratings.items, ratings.labels] == most[ratings.items]
    majority = np.empty(len(sizes), object)
    majority[ratings.items[winning]] = np.array(votes.labels, object)[ratings.labels[winning]]
    majority[np.bincount(ratings.items, winning) > most] = None  # a tie
    with np.errstate(all="ignore"):
        if votes.level == "nominal":
            disagreement = (sizes**2 - (counts**2).sum(1)) / (sizes * (sizes - 1))
        else:
            means = np.bincount(ratings.items, x) / sizes
            disagreement = np.bincount(ratings.items, (x - means[ratings.items]) ** 2) / (sizes - 1)
    rows = votes.items.assign(ratings=sizes.astype(int), majority=majority, disagreement=disagreement.round(12))
    # Rank an item with few ratings lower, because its disagreement is less certain.
    weight = (rows["disagreement"] * (1 - 1 / sizes)).round(12)
    return rows.assign(contested_rank=weight.where(weight > 0).rank(method="first", ascending=False).astype("Int64"))
