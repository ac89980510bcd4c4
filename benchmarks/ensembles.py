"""Weak ensembles beside majority-vote training, over three seeds. Usage: ensembles.py [planted | frozen | fine_tuned]

Classifiers are cached in results/ensembles, so it carries on from there if it is stopped.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import print_table, reference_data
from tertium.checks.gate import Gate
from tertium.core.hashing import seed_for
from tertium.core.settings import Settings, validated
from tertium.models import config
from tertium.models.embedding import Embedder
from tertium.registry import CHECKS, FullAudit
from tertium.stats.estimates import Floats, jackknife
from tertium.store.cache import Cache
from tertium.studies.annotations import ensemble, learners, learning
from tertium.studies.annotations.config import Ensemble
from tertium.studies.annotations.reading import read_ratings
from tertium.studies.annotations.votes import Votes

SEEDS, SPLITS = (0, 1, 2), ("train", "dev", "test")
CACHE = Cache(Path("results/ensembles"))
MEASURES = ("f1", "cross_entropy", "manhattan")
LEARNING_RATE = 1e-4
PLANTED_TOPIC = "migra|border|refugee"
MAJORITY = "Majority vote"


class Dataset(NamedTuple):
    language: str
    encoder: str
    groups: str  # the value of `members` that gives a member for each group
    draws: dict[str, int]  # by method
    epochs: int


DATASETS = {
    "HS-Brexit": Dataset("en", "sentence-transformers/all-MiniLM-L6-v2", "groups", {"frozen": 10, "fine_tuned": 3}, 2),
    # Each of its three annotators is a group.
    "ArMIS": Dataset(
        "ar", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "annotators", {"frozen": 10}, 2
    ),
}


def read(name: str) -> tuple[Votes, pd.DataFrame]:
    files = [str(reference_data() / f"lewidi/{name}_{split}.json") for split in SPLITS]
    [settings] = validated(FullAudit, {"annotations": [{"name": name, "path": files}]}).section("annotations")
    gate = Gate(CHECKS.values(), Settings({"limits": {}, "waivers": []}), "study", study="annotations", dataset=name)
    ratings, members = read_ratings(settings, gate, 0)
    return Votes.of(ratings, "nominal"), members


def predictions(votes: Votes, members: pd.DataFrame, dataset: Dataset, method: str, seed: int) -> dict[str, Floats]:
    def rng(*names: str) -> np.random.Generator:
        return np.random.default_rng(seed_for(seed, *names))

    train, dev = ((votes.items["split"] == name).to_numpy() for name in SPLITS[:2])
    texts, shares, classes = votes.items["text"].tolist(), votes.shares(), len(votes.labels)
    embedder = Embedder(config.Embedder(model=dataset.encoder), CACHE)
    if method == "frozen":
        vectors = embedder.embed(texts, language=dataset.language)
        learn = learners.frozen(
            vectors, classes, lambda probabilities: -float((shares[dev] * np.log(probabilities[dev])).sum())
        )
    else:
        tuning = Ensemble(learning_rate=LEARNING_RATE, epochs=dataset.epochs)
        learn = learners.fine_tuned(embedder.model, texts, classes, tuning, CACHE, seed)
    ratings = votes.ratings.only(train[votes.ratings.items])
    labelled = learning.group_labels(learning.group_shares(votes, members, 2), train, rng)
    groups = {": ".join(group): training for group, training in labelled.items()}
    by_method = {MAJORITY: learn(*ensemble.majority_labels(votes.shares(ratings), rng()))}
    for name, kind in (("Draws", dataset.draws.get(method)), ("Groups", dataset.groups)):
        if kind is None:
            continue
        settings = Ensemble(members=kind)
        sets = ensemble.training_sets(votes, ratings, groups, settings, rng())
        stack = np.stack([learn(*training) for training in sets.values()])
        weights = ensemble.fit_weights(stack[:, dev], shares[dev], settings, rng())
        by_method |= {
            f"{name}, equal weights": stack.mean(0),
            f"{name}, fitted weights": np.tensordot(weights, stack, 1),
        }
    return by_method


def seed_mean(totals: Floats, measure: str) -> Floats:
    return np.mean([ensemble.measures(part)[measure] for part in np.split(totals, len(SEEDS), -1)], 0)


def change(totals: Floats, measure: str) -> Floats:
    return np.subtract(*(seed_mean(half, measure) for half in np.split(totals, 2, -1)))


def table_rows(votes: Votes, members: pd.DataFrame, dataset: Dataset, method: str) -> Iterator[list[str]]:
    """Each measure's mean over the seeds, and the interval over test items of its change from majority vote."""
    test, sums = (votes.items["split"] == "test").to_numpy(), defaultdict(list)
    for seed in SEEDS:
        for name, probabilities in predictions(votes, members, dataset, method, seed).items():
            sums[name].append(ensemble.item_sums(probabilities[test], votes.shares()[test]))
    for name, by_seed in sums.items():
        cells = []
        for measure in MEASURES:
            probabilities = jackknife(np.hstack([*by_seed, *sums[MAJORITY]]), partial(change, measure=measure))
            interval = f" ({probabilities.low:+.3f} to {probabilities.high:+.3f})" * (name != MAJORITY)
            cells.append(f"{seed_mean(np.hstack(by_seed).sum(0), measure):.3f}{interval}")
        yield [name, *cells]


def planted(votes: Votes, case: str) -> tuple[Votes, pd.DataFrame]:
    """All six annotators give the majority's label, and two also mark the tweets on a topic, where they are outvoted.

    The twin has no marks. Scattered ones fall on annotators and tweets at random.
    """
    ratings, rng = votes.ratings, np.random.default_rng(0)
    on_topic = votes.items["text"].str.contains(PLANTED_TOPIC, case=False).to_numpy()[ratings.items]
    marked = on_topic & (ratings.raters < 2)
    marks = {"Planted": marked, "Twin": 0, "Scattered": rng.permutation(marked)}[case]
    labels = np.maximum(votes.shares().argmax(1)[ratings.items], marks)
    members = pd.DataFrame({"annotator": votes.annotators, "attribute": "view", "group": ["few"] * 2 + ["most"] * 4})
    return replace(votes, ratings=replace(ratings, labels=labels)), members


def rows_of(part: str) -> Iterator[list[str]]:
    if part == "planted":
        for name in ("Planted", "Twin", "Scattered"):
            data = planted(read("HS-Brexit")[0], name)
            yield from ([name, *row] for row in table_rows(*data, DATASETS["HS-Brexit"], "frozen"))
        return
    for name, dataset in DATASETS.items():
        yield from ([f"{name}, {part}", *row] for row in table_rows(*read(name), dataset, part))


if __name__ == "__main__":
    rows = (row for part in sys.argv[1:] or ("planted", "frozen", "fine_tuned") for row in rows_of(part))
    print_table(["Data", "Training", "Macro F1", "Cross-entropy", "Manhattan"], rows)
