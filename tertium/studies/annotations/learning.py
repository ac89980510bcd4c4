"""Train the ensemble on a dataset's texts, and measure where classifiers disagree."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row, Rows
from tertium.engine.task import Task
from tertium.files.texts import DOCUMENT, read_parallel
from tertium.models.embedding import Embedder
from tertium.stats.estimates import Floats, Mask, share
from tertium.stats.vectors import Vectors
from tertium.studies.annotations import ensemble, learners, tables
from tertium.studies.annotations.corpora import corpus_sums
from tertium.studies.annotations.votes import Votes

_MAX_LABELS = 20
Group = tuple[str, str]  # an attribute of annotators, and one of its values


def why_untrainable(votes: Votes) -> str | None:
    sizes = votes.items.loc[votes.items["text"].notna(), "split"].value_counts()
    if not 2 <= len(votes.labels) <= _MAX_LABELS:
        return f"A classifier takes 2 to {_MAX_LABELS} labels, and there are {len(votes.labels):,}."
    if few := [name for name in ("train", "dev", "test") if sizes.get(name, 0) < ensemble.MIN_ITEMS]:
        return f"The {few[0]} split has under {ensemble.MIN_ITEMS} items with a text."
    return None


def learn(task: Task, votes: Votes, members: pd.DataFrame) -> dict[str, Rows]:
    settings, items = task.settings, votes.items
    embedder = task.models.embedder(settings.embedder)
    has_text = items["text"].notna().to_numpy()
    train, dev, test = (has_text & (items["split"] == name).to_numpy() for name in ("train", "dev", "test"))
    languages = items["language"].fillna(settings.source_language)
    lines = read_parallel(settings.parallel, encoding=settings.get("encoding")) if settings.parallel else pd.DataFrame()
    lines = lines[(lines != "").all(axis=1)].drop(columns=DOCUMENT, errors="ignore")
    # The items come first in `texts`, then the parallel lines.
    sides = [(languages, items["text"].fillna("")), *lines.items()]
    texts = pd.concat([pd.DataFrame({"language": code, "text": side}) for code, side in sides], ignore_index=True)
    vectors, shares = _embed(texts, embedder), votes.shares()

    def dev_loss(probabilities: Floats) -> float:
        return -float((shares[dev] * np.log(probabilities[np.flatnonzero(dev)])).sum())

    learner = learners.frozen(vectors, len(votes.labels), dev_loss)
    if settings.ensemble.method == "fine_tuned":
        tuning = (len(votes.labels), settings.ensemble, task.models.cache, settings.seed)
        learner = learners.fine_tuned(embedder.model, texts["text"].tolist(), *tuning)
    of_groups = group_shares(votes, members, settings.min_group)
    labelled = group_labels(of_groups, train, task.rng)
    by_name = {": ".join(group): training for group, training in labelled.items()}
    fitted = ensemble.fit(votes, train, dev, learner, settings.ensemble, task.rng("ensemble"), by_name)
    predicted, majority = fitted.methods[ensemble.ENSEMBLE], fitted.methods[ensemble.MAJORITY]

    parts = {(POOLED, POOLED): (shares, test)}
    parts |= {("language", code): (shares, test & (languages == code).to_numpy()) for code in sorted(set(languages))}
    signals = [
        _disagreement(ensemble.ENSEMBLE, ensemble.MAJORITY, [predicted, majority], test),
        _disagreement("a member of the ensemble", "another", list(fitted.members.values()), test),
    ]
    parts |= {group: (distribution, test) for group, distribution in of_groups.items()}
    known = fitted.members if settings.ensemble.members == "groups" else {}
    trained = {group: known[": ".join(group)] if known else learner(*training) for group, training in labelled.items()}
    signals += [
        _disagreement(": ".join(first), ": ".join(second), [trained[first], trained[second]], test)
        for first, second in combinations(trained, 2)
        if first[0] == second[0]
    ]
    signals += _divergence(predicted[len(items) :], [str(code) for code in lines], embedder)

    keys = items[["item_id", "split"]]
    soft = pd.concat(
        keys.assign(label=label, probability=predicted[: len(items), n], annotators_share=shares[:, n])[has_text]
        for n, label in enumerate(votes.labels)
    )
    return {
        tables.SOFT_LABELS.name: soft.sort_values(["item_id", "label"]),
        tables.RESULTS.name: [
            row | {"attribute": attribute, "group": group}
            for (attribute, group), part in parts.items()
            for row in ensemble.result_rows(fitted.methods, *part)
        ],
        tables.WEIGHTS.name: pd.DataFrame({"member": list(fitted.members), "weight": fitted.weights}),
        tables.SIGNALS.name: signals,
        tables.CORPUS_SUMS.name: list(corpus_sums(vectors[: len(items)][has_text], languages[has_text])),
    }


def group_shares(votes: Votes, members: pd.DataFrame, min_group: int) -> dict[Group, Floats]:
    return {
        (attribute, names[group]): shares
        for attribute, groups, names in votes.groups(members)
        for group, shares in votes.group_shares(groups, min_group).items()
    }


def group_labels(
    shares: Mapping[Group, Floats], train: Mask, rng: Callable[..., np.random.Generator]
) -> dict[Group, ensemble.Labelled]:
    """Each group's commonest labels on the training items, if it rated enough of them."""
    training = {group: np.where(train[:, None], distribution, np.nan) for group, distribution in shares.items()}
    labelled = {group: ensemble.majority_labels(distribution, rng(*group)) for group, distribution in training.items()}
    return {group: training for group, training in labelled.items() if len(training[0]) >= ensemble.MIN_ITEMS}


def _embed(texts: pd.DataFrame, embedder: Embedder) -> Vectors:
    ordered = texts.iloc[np.argsort(texts["text"].str.len().to_numpy(), kind="stable")]
    groups = list(ordered.groupby("language"))
    vectors = np.concatenate([embedder.embed(rows["text"].tolist(), language=str(code)) for code, rows in groups])
    return vectors[np.concatenate([rows.index for _, rows in groups]).argsort()]


def _disagreement(subject: str, other: str, predictions: list[Floats], rows: Mask) -> Row:
    """The share of the rows on which two of the predictions differ."""
    labels = [prediction[np.flatnonzero(rows)].argmax(1) for prediction in predictions]
    estimate = share(np.mean([a != b for a, b in combinations(labels, 2)], axis=0), np.arange(rows.sum()))
    return {"signal": "model_disagreement", "subject": subject, "other": other, "n": estimate.n} | estimate.plain()


def _divergence(predictions: Floats, languages: list[str], embedder: Embedder) -> Iterator[Row]:
    sides = dict(zip(languages, np.split(predictions, len(languages)), strict=True)) if languages else {}
    for first, second in combinations(sides, 2):
        row = _disagreement(first, second, [sides[first], sides[second]], np.ones(len(sides[first]), bool))
        if unknown := [code for code in (first, second) if not embedder.knows(code)]:
            reason = f"the embedder does not know {language_name(unknown[0])}"
            row |= {"value": None, "low": None, "high": None, "reason": reason}
        yield row | {"signal": "multilingual_divergence"}
