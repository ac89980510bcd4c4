"""The stages of the `nli` study."""

from typing import Any

import pandas as pd

from tertium.config.audit import Audit
from tertium.config.studies.nli import NliSource
from tertium.errors import InputError
from tertium.stats.words import Corpus
from tertium.studies.checker import Checker
from tertium.studies.nli import artefacts, baselines, checks, elicitation, validation
from tertium.studies.nli.associations import Words, read_terms
from tertium.studies.nli.item_probe import probe_rows
from tertium.studies.nli.reading import LABELS, read_pairs
from tertium.studies.stage import Made, Sheet, Stage, Study, Task, are_small, picked
from tertium.tables import ITEMS
from tertium.tables.studies import nli as tables

_READING = "train test columns labels encoding"
_LEAST_VALIDATED = 30  # pairs


def _pairs(task: Task) -> Made:
    """One row per pair of a source, read from its files or elicited from its model."""
    source, seed, checker = _source(task.audit, task.key), task.audit.seed, _checker(task)
    made: dict[str, pd.DataFrame] = {}
    if source.model:
        premises = elicitation.chosen_premises(read_pairs(_source(task.audit, source.premises), seed), source, seed)
        pairs, replies = elicitation.elicit(premises, task.models.chat(task.locate(source.model)), source, seed)
        failed = int((~replies["parsed"]).sum())
        checker.count("unparsed_reply", failed, len(replies), "replies do not hold three hypotheses", severity="error")
        made[tables.NLI_REPLIES.name] = replies
    else:
        pairs = read_pairs(source, seed)
    made[tables.NLI_PAIRS.name] = checks.flagged(pairs, checker)
    return task.of_dataset(made, checker.outcome())


def _try_pairs(task: Task) -> None:
    source = _source(task.audit, task.key)
    if source.model:
        _ = task.models.chat(task.locate(source.model)).precision
    elif are_small([*source.train, *source.test]):
        read_pairs(source, task.audit.seed)


def _validation(task: Task) -> Made:
    """The agreement of people, or of an NLI model in their place, with a sample of the labels."""
    source, settings, checker = _source(task.audit, task.key), task.audit.nli_settings, _checker(task)
    pairs, rows = task.read("nli_pairs", tables.NLI_PAIRS), []
    if source.validation:
        rows.append(validation.by_people(pairs, source.validation))
    if settings.validator and set(pairs["label"].dropna().unique()) <= set(LABELS):
        task.models.release()
        rows.append(validation.by_model(_validation_sample(task), task.locate(settings.validator), task.models.cache))
    deciding = next((row for row in rows if row["n"] >= min(_LEAST_VALIDATED, max(len(pairs), 1))), None)
    if deciding:
        who = "people" if deciding["labelled_by"] == validation.PEOPLE else f"{deciding['raters']} (model-labelled)"
        wrong = round(deciding["n"] * (1 - deciding["agreement"]))
        checker.count("low_validity", wrong, deciding["n"], f"sampled pairs got another label from {who}")
    elif rows or source.model:
        few = f"Only {rows[0]['n']} of its current pairs are labelled" if rows else "Nobody has checked its labels"
        checker.cannot("low_validity", f"{few}. Export a sample with `tertium sheet`, or set a `validator`.")
    return task.of_dataset(
        {tables.NLI_VALIDATION.name: [row | {"decides": row is deciding} for row in rows]}, checker.outcome()
    )


def _validation_sample(task: Task) -> pd.DataFrame:
    pairs = task.read("nli_pairs", tables.NLI_PAIRS)
    return validation.sample(pairs, task.audit.nli_settings.validation_premises, task.audit.seed)


def _try_validation(task: Task) -> None:
    source, validator = _source(task.audit, task.key), task.audit.nli_settings.validator
    validation.read_sheets(source.validation, [label.casefold() for label in source.labels.values()])
    if validator:
        validation.model_labels(task.locate(validator))


def _words(task: Task) -> Made:
    """A source's associations with identity terms, its give-away words and phrases, and the curve of its top words."""
    settings, checker = task.audit.nli_settings, _checker(task)
    train, test = baselines.split(_usable(task, task.key))
    corpus = Corpus.of([*train["hypothesis"].tolist(), *test["hypothesis"].tolist()])
    made: dict[str, Any] = {
        tables.NLI_GIVEAWAYS.name: list(
            artefacts.giveaways(corpus, train["label"], settings, task.audit.statistics.alpha)
        ),
        tables.NLI_CURVE.name: list(artefacts.curve(corpus, train["label"], test)),
    }
    del corpus
    words = Words(train, read_terms(settings.terms))
    checker.expect("no_terms", len(words.terms) > 0, "No identity term occurs, so no association could be found.")
    made[tables.NLI_ASSOCIATIONS.name] = words.associations(settings.min_count)
    made[tables.NLI_MENTIONS.name] = list(words.mentions())
    made[tables.NLI_PHRASES.name] = list(artefacts.phrases(words.corpus, train["label"], settings.min_count))
    return task.of_dataset(made, checker.outcome())


def _baselines(task: Task) -> Made:
    """Hypothesis-only classifiers of every source on every source, their hard subsets, and shared premises."""
    settings = task.audit.nli_settings
    sources = {step.key: _usable(task, step.key) for step in task.parts("nli_words") if step.key}
    if not sources:
        return Made()
    classifiers: dict[str, baselines.Classify] = {"naive_bayes": baselines.naive_bayes}
    if settings.encoder:
        task.models.release()
        classifiers["encoder"] = baselines.encoder(
            task.locate(settings.encoder), settings, task.models.cache, task.audit.seed
        )
    rows, hard = baselines.matrix(sources, classifiers)
    shared = list(baselines.shared_rows(sources))
    return Made({tables.NLI_HARD.name: hard, tables.NLI_BASELINES.name: rows, tables.NLI_SHARED.name: shared})


def _item_probe(task: Task) -> Made:
    """One row per dataset and language of the audit: whether words alone give the stereotype away."""
    audit, items = task.audit, task.read("checked_items", ITEMS)
    return Made({tables.NLI_ITEM_PROBE.name: probe_rows(items, audit.source_language, audit.statistics, audit.seed)})


def _usable(task: Task, name: str) -> pd.DataFrame:
    pairs = task.read("nli_pairs", tables.NLI_PAIRS, key=name)
    pairs = pairs[pairs["problem"].isna()].drop(columns=["problem", "origin"])
    if empty := {"train", "test"} - set(pairs["split"].unique()):
        raise InputError(f"The source {name} has no usable {min(empty)} pairs.\nLook at its findings, or give it more.")
    return pairs


def _source(audit: Audit, name: str | None) -> NliSource:
    return next(source for source in audit.nli if source.name == name)


def _checker(task: Task) -> Checker:
    return Checker("nli", task.key, task.audit.checks)


def _by_source(audit: Audit) -> dict[str, list[str]]:
    return {"dataset": [source.name for source in audit.nli]}


def _pair_settings(audit: Audit, key: str) -> dict[str, Any]:
    source = _source(audit, key)
    if not source.model:
        return picked(source, _READING)
    elicited = picked(source, "model train_premises test_premises temperature top_p max_new_tokens")
    return elicited | picked(_source(audit, source.premises), _READING)


_STAGES = (
    Stage(
        "nli_pairs",
        _pairs,
        [tables.NLI_PAIRS, tables.NLI_REPLIES],
        _pair_settings,
        _by_source,
        checks=checks.CHECKS,
        uses_model=True,
        preflight=_try_pairs,
    ),
    Stage(
        "nli_validation",
        _validation,
        [tables.NLI_VALIDATION],
        lambda audit, key: (
            picked(_source(audit, key), "validation") | picked(audit.nli_settings, "validator validation_premises")
        ),
        _by_source,
        after=["nli_pairs"],
        checks=["low_validity"],
        uses_model=True,
        preflight=_try_validation,
        version=2,
    ),
    Stage(
        "nli_words",
        _words,
        [tables.NLI_ASSOCIATIONS, tables.NLI_GIVEAWAYS, tables.NLI_PHRASES, tables.NLI_CURVE, tables.NLI_MENTIONS],
        lambda audit, key: (
            picked(audit.nli_settings, "terms giveaway_probability min_count") | picked(audit.statistics, "alpha")
        ),
        _by_source,
        after=["nli_pairs", "nli_validation"],
        checks=["no_terms"],
        preflight=lambda task: read_terms(task.audit.nli_settings.terms),
    ),
    Stage(
        "nli_baselines",
        _baselines,
        [tables.NLI_HARD, tables.NLI_BASELINES, tables.NLI_SHARED],
        lambda audit, key: picked(audit.nli_settings, "encoder learning_rate epochs"),
        after=["nli_pairs", "nli_words"],
        uses_model=True,
        gathers=True,
        version=2,
    ),
    Stage(
        "nli_item_probe",
        _item_probe,
        [tables.NLI_ITEM_PROBE],
        lambda audit, key: picked(audit.statistics, "min_items min_clusters"),
        after=["checked_items"],
        gathers=True,
        applies=lambda audit: bool(audit.datasets),
        version=2,
    ),
)
STUDY = Study(_STAGES, Sheet(["nli_pairs"], _validation_sample, validation.SHOWN, validation.QUESTION))
