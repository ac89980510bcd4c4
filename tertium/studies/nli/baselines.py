"""Hypothesis-only classifiers, and comparisons between sources."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.models.classifying import Tuning, tuned_probabilities
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Floats, mean, share
from tertium.stats.words import Corpus, tokens
from tertium.store.cache import Cache
from tertium.studies.nli.config import NliSettings

Classify = Callable[[pd.DataFrame, pd.Series], np.ndarray]  # from training pairs and hypotheses to their labels
_MIN_SHARED = 10  # premises in each split


def split(pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    training = pairs["split"] == "train"
    return pairs[training], pairs[~training]


def naive_bayes(train: pd.DataFrame, hypotheses: pd.Series) -> np.ndarray:
    from sklearn.naive_bayes import MultinomialNB

    corpus = Corpus.of([*train["hypothesis"].tolist(), *hypotheses.tolist()])
    known = corpus.counts[:, : corpus.codes[: corpus.starts[len(train)]].max(initial=0) + 1]
    codes, names = pd.factorize(train["label"], sort=True)
    return names.to_numpy(object)[MultinomialNB().fit(known[: len(train)], codes).predict(known[len(train) :])]


def encoder(model: ResolvedModel, settings: NliSettings, store: Cache, seed: int) -> Classify:
    def classify(train: pd.DataFrame, hypotheses: pd.Series) -> np.ndarray:
        codes, names = pd.factorize(train["label"], sort=True)
        tuning = Tuning(max(len(names), 2), settings.learning_rate, settings.epochs, seed)
        probabilities = tuned_probabilities(
            model, train["hypothesis"].tolist(), codes, hypotheses.tolist(), tuning, store
        )
        return names.to_numpy(object)[probabilities[:, : len(names)].argmax(1)]

    return classify


def evaluate(test: pd.DataFrame, predicted: np.ndarray) -> Row:
    """The accuracy, and its gain over always predicting the majority label."""
    gold, premises = test["label"].to_numpy(object), pd.factorize(test["premise"])[0]
    right, is_majority = (gold == predicted).astype(np.float64), gold == test["label"].mode().iloc[0]
    figures = share(right, premises).columns("accuracy") | mean(right - is_majority, premises).columns("gain")
    return figures | {"n": len(test), "majority": is_majority.mean()}


def matrix(sources: Mapping[str, pd.DataFrame], classifiers: Mapping[str, Classify]) -> tuple[list[Row], pd.DataFrame]:
    """Train on each source and test on all that have the same labels. Also return each source's hard subset."""
    tests = pd.concat([split(pairs)[1] for pairs in sources.values()], ignore_index=True)
    rows, hard = [], []
    for name, pairs in sources.items():
        train = split(pairs)[0]
        for classifier, classify in classifiers.items():
            predictions = tests.assign(predicted=classify(train, tests["hypothesis"]), classifier=classifier)
            for tested, tested_rows in predictions.groupby("dataset", sort=False):
                key = {"train": name, "test": tested, "classifier": classifier, "n_train": len(train)}
                if set(sources[str(tested)]["label"].unique()) == set(pairs["label"].unique()):
                    seen = {"seen_premises": int(tested_rows["premise"].isin(train["premise"].unique()).sum())}
                    rows.append(key | seen | evaluate(tested_rows, tested_rows["predicted"].to_numpy(object)))
            hard.append(
                predictions[(predictions["dataset"] == name) & (predictions["predicted"] != predictions["label"])]
            )
    return rows, pd.concat(hard)


def shared_rows(sources: Mapping[str, pd.DataFrame]) -> Iterator[Row]:
    """Compare each source with each earlier one, on the premises that they share."""
    for (other_name, other), (name, source) in combinations(sources.items(), 2):
        keys = ["split", "premise"]
        shared = source[keys].drop_duplicates().merge(other[keys].drop_duplicates())
        overlap = _overlap(source, other)
        if len(shared) or overlap["n_jaccard"]:
            sizes = {f"{part}_premises": int((shared["split"] == part).sum()) for part in ("train", "test")}
            row = {"dataset": name, "other_dataset": other_name, **sizes, **overlap}
            if min(sizes.values()) >= _MIN_SHARED:
                first, second = (_accuracy_by_premise(pairs.merge(shared)) for pairs in (source, other))
                row |= {"accuracy": first.mean(), "other_accuracy": second.mean()}
                row |= mean(first - second, np.arange(len(first))).columns("delta")
            yield row


def _accuracy_by_premise(pairs: pd.DataFrame) -> Floats:
    train, test = split(pairs)
    right = test["label"] == naive_bayes(train, test["hypothesis"])
    return np.asarray(right.groupby(test["premise"]).mean(), np.float64)


def _overlap(source: pd.DataFrame, other: pd.DataFrame) -> Row:
    def jaccard(first: str, second: str) -> float:
        a, b = set(tokens(first.casefold())), set(tokens(second.casefold()))
        return len(a & b) / max(len(a | b), 1)

    columns = ["premise", "label", "hypothesis"]
    both = source[columns].reset_index(names="row").merge(other[columns], on=columns[:2])
    both["jaccard"] = np.fromiter(map(jaccard, both["hypothesis_x"], both["hypothesis_y"]), np.float64)
    by_row = both.groupby("row").agg({"jaccard": "mean", "premise": "first"})
    estimate = mean(by_row["jaccard"].to_numpy(np.float64), pd.factorize(by_row["premise"])[0])
    return estimate.clipped(0, 1).columns("jaccard") | {"n_jaccard": estimate.n}
