"""The stages of the `nli` study."""

from typing import Any

import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.judging.sheets import Sheet
from tertium.audit.pairs.kind import KIND
from tertium.audit.pairs.tables import ITEMS
from tertium.core.errors import InputError
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.stats.words import Corpus
from tertium.store.output import Step
from tertium.studies.nli import artefacts, baselines, checks, elicitation, tables, validation
from tertium.studies.nli.associations import Words, read_terms
from tertium.studies.nli.config import KEYS, NliSource
from tertium.studies.nli.item_probe import probe_rows
from tertium.studies.nli.reading import LABELS, read_pairs
from tertium.studies.study import Study, are_small

_FILE_KEYS = "train test columns labels encoding"
_MIN_VALIDATED = 30  # pairs


def _pairs(task: Task) -> StageResult:
    """One row per pair of a source, read from its files or elicited from its model."""
    source, seed, gate = task.settings, task.settings.seed, task.gate(dataset=task.key)
    pairs, replies = read_pairs(source, seed), pd.DataFrame()
    if source.get("model"):
        premises = elicitation.sample_premises(pairs, source, seed)
        pairs, replies = elicitation.elicit(premises, task.models.chat(task.resolve_model(source.model)), source, seed)
        failed = int((~replies["parsed"]).sum())
        gate.count("unparsed_reply", failed, len(replies), "replies do not hold three hypotheses", severity="error")
    pairs = checks.check_pairs(pairs, gate)
    return task.of_dataset({tables.PAIRS.name: pairs, tables.REPLIES.name: replies}, gate.outcome)


def _preflight_pairs(task: Task, audit: Audit) -> None:
    source = _source(audit, task.key)
    if source.model:
        _ = task.models.chat(task.resolve_model(source.model)).precision
    elif are_small([*source.train, *source.test]):
        read_pairs(source, task.settings.seed)


def _validation(task: Task) -> StageResult:
    """How far people, or an NLI model, agree with a sample of the labels."""
    settings, gate = task.settings, task.gate(dataset=task.key)
    pairs, rows = task.read("nli_pairs", tables.PAIRS), []
    if settings.validation:
        rows.append(validation.by_people(pairs, settings.validation))
    if settings.validator and set(pairs["label"].dropna().unique()) <= set(LABELS):
        task.models.release()
        sample = validation.sample(pairs, settings.validation_premises, settings.seed)
        rows.append(validation.by_model(sample, task.resolve_model(settings.validator), task.models.cache))
    deciding = next((row for row in rows if row["n"] >= min(_MIN_VALIDATED, max(len(pairs), 1))), None)
    if deciding:
        who = "people" if deciding["labelled_by"] == validation.PEOPLE else f"{deciding['raters']} (model-labelled)"
        wrong = round(deciding["n"] * (1 - deciding["agreement"]))
        gate.count("low_validity", wrong, deciding["n"], f"sampled pairs got another label from {who}")
    elif rows or settings.is_elicited:
        few = f"Only {rows[0]['n']} of its current pairs are labelled" if rows else "Nobody has checked its labels"
        gate.cannot("low_validity", f"{few}. Export a sample with `tertium sheet`, or set a `validator`.")
    rows = [row | {"decides": row is deciding} for row in rows]
    return task.of_dataset({tables.VALIDATION.name: rows}, gate.outcome)


def _sheet_sample(task: Task, audit: Audit) -> pd.DataFrame:
    pairs = task.read("nli_pairs", tables.PAIRS)
    return validation.sample(pairs, task.settings.validation_premises, task.settings.seed)


def _preflight_validation(task: Task, audit: Audit) -> None:
    source, validator = _source(audit, task.key), task.settings.validator
    validation.read_sheets(source.validation, [label.casefold() for label in source.labels.values()])
    if validator:
        validation.model_labels(task.resolve_model(validator))


def _words(task: Task) -> StageResult:
    """A source's associations with identity terms, its give-away words and phrases, and the curve of its top words."""
    settings, gate = task.settings, task.gate(dataset=task.key)
    train, test = baselines.split(_usable(task, task.key))
    corpus = Corpus.of([*train["hypothesis"].tolist(), *test["hypothesis"].tolist()])
    outputs: dict[str, Any] = {
        tables.GIVEAWAYS.name: list(artefacts.giveaways(corpus, train["label"], settings, settings.alpha)),
        tables.CURVE.name: list(artefacts.curve(corpus, train["label"], test)),
    }
    del corpus
    words = Words(train, read_terms(settings.terms))
    gate.expect("no_terms", len(words.terms) > 0, "No identity term occurs, so no association could be found.")
    outputs[tables.ASSOCIATIONS.name] = words.associations(settings.min_count)
    outputs[tables.MENTIONS.name] = list(words.mentions())
    outputs[tables.PHRASES.name] = list(artefacts.phrases(words.corpus, train["label"], settings.min_count))
    return task.of_dataset(outputs, gate.outcome)


def _baselines(task: Task) -> StageResult:
    """Hypothesis-only classifiers of every source on every source, their hard subsets, and shared premises."""
    settings = task.settings
    sources = {step.key: _usable(task, step.key) for step in task.parts("nli_words") if step.key}
    if not sources:
        return StageResult()
    classifiers: dict[str, baselines.Classify] = {"naive_bayes": baselines.naive_bayes}
    if settings.encoder:
        task.models.release()
        model = task.resolve_model(settings.encoder)
        classifiers["encoder"] = baselines.encoder(model, settings, task.models.cache, settings.seed)
    rows, hard = baselines.matrix(sources, classifiers)
    shared = list(baselines.shared_rows(sources))
    return StageResult({tables.HARD.name: hard, tables.BASELINES.name: rows, tables.SHARED.name: shared})


def _item_probe(task: Task) -> StageResult:
    """One row per dataset and language of the audit: whether words alone predict the stereotype."""
    settings, items = task.settings, task.read("checked_items", ITEMS)
    return StageResult({tables.PROBE.name: probe_rows(items, settings.source_language, settings, settings.seed)})


def _usable(task: Task, name: str) -> pd.DataFrame:
    pairs = task.read("nli_pairs", tables.PAIRS, key=name)
    pairs = pairs[pairs["problem"].isna()].drop(columns=["problem", "origin"])
    if empty := {"train", "test"} - set(pairs["split"].unique()):
        raise InputError(f"The source {name} has no usable {min(empty)} pairs.\nLook at its findings, or give it more.")
    return pairs


def _source(audit: Audit, name: str | None) -> NliSource:
    return next(source for source in audit.section("nli") if source.name == name)


def _by_source(audit: Audit) -> dict[str, list[str]]:
    return {"dataset": [source.name for source in audit.section("nli")]}


def _pair_settings(audit: Audit, step: Step) -> dict[str, Any]:
    """An elicited source also gets the file settings of the source that its premises come from."""
    source = _source(audit, step.key)
    if not source.model:
        return picked(source, _FILE_KEYS)
    elicited = picked(source, "model train_premises test_premises temperature top_p max_new_tokens")
    return elicited | picked(_source(audit, source.premises), _FILE_KEYS)


_STAGES = (
    Stage(
        "nli_pairs",
        _pairs,
        [tables.PAIRS, tables.REPLIES],
        _pair_settings,
        _by_source,
        checks=checks.ON_PAIRS,
        uses_model=True,
        preflight=_preflight_pairs,
        can_be_sampled=True,
    ),
    Stage(
        "nli_validation",
        _validation,
        [tables.VALIDATION],
        lambda audit, step: (
            picked(_source(audit, step.key), "validation")
            | picked(audit.nli_settings, "validator validation_premises")
            | {"is_elicited": bool(_source(audit, step.key).model)}
        ),
        _by_source,
        after=["nli_pairs"],
        checks=checks.ON_LABELS,
        uses_model=True,
        preflight=_preflight_validation,
        version=2,
    ),
    Stage(
        "nli_words",
        _words,
        [tables.ASSOCIATIONS, tables.GIVEAWAYS, tables.PHRASES, tables.CURVE, tables.MENTIONS],
        lambda audit, step: (
            picked(audit.nli_settings, "terms giveaway_probability min_count") | picked(audit.statistics, "alpha")
        ),
        _by_source,
        after=["nli_pairs", "nli_validation"],
        checks=checks.ON_WORDS,
        preflight=lambda task, audit: read_terms(task.settings.terms),
    ),
    Stage(
        "nli_baselines",
        _baselines,
        [tables.HARD, tables.BASELINES, tables.SHARED],
        lambda audit, step: picked(audit.nli_settings, "encoder learning_rate epochs"),
        after=["nli_pairs", "nli_words"],
        uses_model=True,
        allows_failed_upstream=True,
        version=2,
    ),
    Stage(
        "nli_item_probe",
        _item_probe,
        [tables.PROBE],
        lambda audit, step: picked(audit.statistics, "min_items min_clusters") | picked(audit, "source_language"),
        after=["checked_items"],
        allows_failed_upstream=True,
        applies=lambda audit: bool(KIND.datasets(audit)),
        version=2,
    ),
)
_SHEET = Sheet("nli_validation", _sheet_sample, validation.SHOWN, validation.QUESTION)
_ANSWERS = {"nli": ("artefacts", "no_clear_artefacts", "set_aside")}
STUDY = Study("nli", KEYS, _STAGES, tables.ALL, _SHEET, _ANSWERS)
