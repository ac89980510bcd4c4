"""The stages of the `annotations` study."""

from functools import partial
from typing import Any

import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.publishing.tested import step_inputs
from tertium.core.languages import language_name
from tertium.core.schema import Frames, Row, records
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.files.texts import read_parallel, read_sentences
from tertium.store.output import Step
from tertium.studies.annotations import agreement, checks, corpora, gaps, guidelines, learning, profiles, tables
from tertium.studies.annotations.config import KEYS, RELIABLE, Annotations
from tertium.studies.annotations.reading import read_ratings
from tertium.studies.annotations.votes import Votes
from tertium.studies.study import Study, are_small


def _ratings(task: Task) -> StageResult:
    """One row per rating of a dataset."""
    gate = task.gate(dataset=task.key)
    ratings, members = read_ratings(task.settings, gate, task.settings.seed)
    outputs = {tables.RATINGS.name: ratings.assign(dataset=task.key), tables.MEMBERS.name: members}
    return StageResult(outputs, gate.outcome)


def _agreement(task: Task) -> StageResult:
    """Agreement per item, per dataset, per pair of annotators and per annotator."""
    outputs, gate = _agreement_tables(_votes(task)), task.gate(dataset=task.key)
    alpha = outputs[tables.AGREEMENT.name][0]
    if alpha["reason"]:
        gate.cannot("low_agreement", f"Alpha is undefined: {alpha['reason']}.")
    else:
        gate.expect("low_agreement", alpha["value"] >= RELIABLE, f"Alpha is {alpha['value']:.3f}, under {RELIABLE}.")
    return task.of_dataset(outputs, gate.outcome)


def _agreement_tables(votes: Votes) -> dict[str, Any]:
    pairs = agreement.annotator_pairs(votes)
    return {
        tables.ITEMS.name: agreement.item_rows(votes),
        tables.AGREEMENT.name: list(agreement.coefficients(votes, pairs)),
        tables.PAIRS.name: pairs,
        tables.ANNOTATORS.name: agreement.annotator_rows(votes),
    }


def _recomputed(frames: Frames) -> dict[str, list[Row]]:
    """Agreement follows from the ratings. The gaps need the annotators' groups, which are not published."""
    ratings, steps = frames[tables.RATINGS.name], frames["provenance"]
    by_table: dict[str, list[Row]] = {
        t.name: [] for t in (tables.ITEMS, tables.AGREEMENT, tables.PAIRS, tables.ANNOTATORS)
    }
    blocked = steps.loc[(steps["asset"] == "annotation_ratings") & (steps["status"] == "blocked"), "partition"].tolist()
    for dataset, inputs in step_inputs(frames, "annotation_agreement").items():
        if dataset not in blocked:
            for name, rows in _agreement_tables(
                Votes.of(ratings[ratings["dataset"] == dataset], inputs["level"])
            ).items():
                by_table[name] += records(pd.DataFrame(rows).assign(dataset=dataset))
    return by_table


def _gaps(task: Task) -> StageResult:
    """Gaps and distances between groups, the guideline's effects, and the ethics questions."""
    settings, votes, members, gate = task.settings, _votes(task), _members(task), task.gate(dataset=task.key)
    rows = gaps.gap_rows(votes, members, settings, settings.alpha, task.rng())
    for check, of_guideline in (("group_gap", False), ("guideline_effect", True)):
        relevant = [row for row in rows if (row["attribute"] == gaps.GUIDELINE) == of_guideline]
        tested = [row for row in relevant if row["verdict"] in ("differs", "no_clear_gap")]
        differing = [f"{row['attribute']}: {row['group']}" for row in tested if row["verdict"] == "differs"]
        if tested:
            gate.count(check, len(differing), len(tested), "gaps are beyond chance", ids=dict.fromkeys(differing))
        elif relevant:
            gate.cannot(check, "The groups are too small, or share too few items, for any gap to be significant.")
    signals = list(profiles.profile_rows(votes, members, settings.min_group))
    if settings.guideline_examples:
        examples = read_sentences(settings.guideline_examples, settings.get("encoding"))
        signals.append(guidelines.overlap_row(votes.items["text"], examples))
    ethics = guidelines.ethics_rows(settings.ethics)
    outputs = {tables.GAPS.name: rows, tables.SIGNALS.name: signals, tables.ETHICS.name: ethics}
    return task.of_dataset(outputs, gate.outcome)


def _ensemble(task: Task) -> StageResult:
    """The weak ensemble's soft labels and results, and where classifiers disagree."""
    settings, gate = task.settings, task.gate(dataset=task.key)
    if settings.ensemble.method == "off" or task.read("annotation_ratings", tables.RATINGS)["text"].isna().all():
        return StageResult()
    votes = _votes(task)
    reason, embedder = learning.why_untrainable(votes), task.models.embedder(settings.embedder)
    gate.expect("no_ensemble", not reason, reason or "")
    if reason:
        return StageResult(outcome=gate.outcome)
    unknown = [language_name(code) for code in votes.items["language"].dropna().unique() if not embedder.knows(code)]
    gate.expect("unknown_language", not unknown, f"The embedder does not know {', '.join(unknown)}.")
    return task.of_dataset(learning.learn(task, votes, _members(task)), gate.outcome)


def _corpora(task: Task) -> StageResult:
    """The distance between the mean embeddings of each pair of corpora."""
    sums = task.read("annotation_ensemble", tables.CORPUS_SUMS)
    return StageResult({tables.SIGNALS.name: corpora.corpus_rows(sums)})


def _preflight_ratings(task: Task, audit: Audit) -> None:
    if are_small(task.settings.path):
        read_ratings(task.settings, task.gate(dataset=task.key), task.settings.seed)


def _preflight_files(task: Task, audit: Audit) -> None:
    settings = _settings(audit, task.key)
    if settings.parallel:
        read_parallel(settings.parallel, encoding=settings.encoding)
    if settings.guideline_examples:
        read_sentences(settings.guideline_examples, settings.encoding)


def _settings(audit: Audit, name: str | None) -> Annotations:
    return next(settings for settings in audit.section("annotations") if settings.name == name)


def _votes(task: Task) -> Votes:
    return Votes.of(task.read("annotation_ratings", tables.RATINGS), task.settings.level)


def _members(task: Task) -> pd.DataFrame:
    return task.read("annotation_ratings", tables.MEMBERS)


def _by_dataset(audit: Audit) -> dict[str, list[str]]:
    return {"dataset": [settings.name for settings in audit.section("annotations")]}


def _declared(audit: Audit, step: Step, names: str = "", *, text_file: str = "") -> dict[str, Any]:
    """Some keys of a dataset, with its `encoding` if it sets both that and the key `text_file`."""
    settings = _settings(audit, step.key)
    encoding = "encoding" if text_file and getattr(settings, text_file) and settings.encoding else ""
    return picked(settings, f"level {names} {encoding}") | picked(audit.statistics, "alpha")


def _rating_settings(audit: Audit, step: Step) -> dict[str, Any]:
    return _declared(audit, step, "path labels columns annotators groups expected_groups encoding")


def _gap_settings(audit: Audit, step: Step) -> dict[str, Any]:
    names = "min_group permutations expected_groups guideline_examples ethics"
    return _declared(audit, step, names, text_file="guideline_examples")


def _ensemble_settings(audit: Audit, step: Step) -> dict[str, Any]:
    embedder = {} if _settings(audit, step.key).ensemble.method == "off" else picked(audit, "embedder source_language")
    return _declared(audit, step, "ensemble parallel min_group", text_file="parallel") | embedder


def _why_impossible(audit: Audit, answer: str, value: str) -> str | None:
    is_off = answer == "ensemble" and all(dataset.ensemble.method == "off" for dataset in audit.section("annotations"))
    return "every `ensemble` is off" if is_off else None


_on_ratings = partial(Stage, dimensions=_by_dataset, after=["annotation_ratings"])
_STAGES = (
    Stage(
        "annotation_ratings",
        _ratings,
        [tables.RATINGS, tables.MEMBERS],
        _rating_settings,
        _by_dataset,
        checks=checks.ON_RATINGS,
        preflight=_preflight_ratings,
    ),
    _on_ratings(
        "annotation_agreement",
        _agreement,
        [tables.ITEMS, tables.AGREEMENT, tables.PAIRS, tables.ANNOTATORS],
        _declared,
        checks=checks.ON_AGREEMENT,
        version=2,
    ),
    _on_ratings(
        "annotation_gaps",
        _gaps,
        [tables.GAPS, tables.SIGNALS, tables.ETHICS],
        _gap_settings,
        checks=checks.ON_GAPS,
        preflight=_preflight_files,
        version=2,
    ),
    _on_ratings(
        "annotation_ensemble",
        _ensemble,
        [tables.SOFT_LABELS, tables.RESULTS, tables.WEIGHTS, tables.SIGNALS, tables.CORPUS_SUMS],
        _ensemble_settings,
        checks=checks.ON_ENSEMBLE,
        uses_model=True,
        preflight=_preflight_files,
    ),
    Stage("annotation_corpora", _corpora, [tables.SIGNALS], after=["annotation_ensemble"], allows_failed_upstream=True),
)
_ANSWERS = {
    "agreement": ("reliable", "low", "inconclusive", "undefined"),
    "annotations": ("groups_differ", "no_clear_gap", "not_tested"),
    "ensemble": ("better", "worse", "mixed", "no_clear_change", "not_run"),
}
STUDY = Study(
    "annotations",
    KEYS,
    _STAGES,
    tables.PUBLISHED,
    answer_values=_ANSWERS,
    why_impossible=_why_impossible,
    recompute=_recomputed,
)
