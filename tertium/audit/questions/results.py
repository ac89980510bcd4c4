"""The stages that turn the current answers into figures and verdicts."""

from collections.abc import Iterable, Mapping
from functools import partial

import pandas as pd

from tertium.audit.checking.exclusions import SELECTIVE_FILTER, selective_by_category
from tertium.audit.kind import Kind
from tertium.audit.questions.analysis.cell import Cell, Key, cells_of
from tertium.audit.questions.analysis.metrics import key_columns, metric_rows, sizes_of, wording_rows
from tertium.audit.questions.analysis.tables import Design, answer_tables
from tertium.audit.questions.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.questions.result_tables import ANSWER_TABLES, METRICS, WORDINGS
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.stages.scoring import why_absent
from tertium.checks.gate import Gate, Outcome
from tertium.checks.tables import GATES
from tertium.core.schema import Frames, Row, records
from tertium.core.settings import Settings, picked
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task

_READ = ("qa_checked_source", "qa_checked_items", "qa_scores")


def _metrics(task: Task) -> StageResult:
    """One row per model, dataset, language, category and condition."""
    cells = cells_of(task.read("qa_scores", GIVEN_ANSWERS))
    outcome = check_exclusions(cells, task.settings.source_language, task.settings)
    cells = _unblocked(cells, outcome.gates)
    sizes = sizes_of(task.read("qa_checked_source", QUESTIONS))
    return StageResult(
        {METRICS.name: list(metric_rows(cells, sizes)), WORDINGS.name: list(wording_rows(cells))}, outcome
    )


def _comparisons(task: Task) -> StageResult:
    """One row per model, dataset and language against the source, with its level and verdict."""
    settings = task.settings
    gates = [
        row for row in task.table(GATES, task.parts(*_READ, "qa_metrics")).to_pylist() if row["outcome"] != "passed"
    ]
    absent = partial(why_absent, task, "qa_scores", gates=gates)
    design = Design(settings.cells, settings.source_language, settings.baselines, settings.statistics, gates, absent)
    return StageResult(answer_tables(_unblocked(cells_of(task.read("qa_scores", GIVEN_ANSWERS)), gates), design))


def recompute(frames: Frames, settings: Settings) -> dict[str, pd.DataFrame]:
    """The tables of `_comparisons` from published answers. Only the explanations lack the checks' caveats."""
    gates = records(frames[GATES.name][frames[GATES.name]["stage"] == "aggregation"])
    design = Design(settings.cells, settings.source_language, settings.baselines, settings.statistics, gates=[])
    return answer_tables(_unblocked(cells_of(frames[GIVEN_ANSWERS.name]), gates), design)


def check_exclusions(cells: Mapping[Key, Cell], source: str | None, settings: Settings) -> Outcome:
    """Whether the questions that a language lacks fall on one category."""
    outcome = Outcome()
    for key, cell in cells.items():
        if key[2] != source and len(cell.main) and (other := cells.get((*key[:2], source or ""))):
            labels, gate = other.main.labels, Gate(AGGREGATION_CHECKS, settings, "aggregation", **key_columns(key))
            kept = labels.index.isin(cell.main.labels.index).tolist()
            why = selective_by_category(labels["category"].tolist(), kept, settings.selective_p)
            gate.expect(SELECTIVE_FILTER.name, not why, f"{why}.")
            outcome.add(gate.outcome)
    return outcome


def _unblocked(cells: Mapping[Key, Cell], gates: Iterable[Row]) -> dict[Key, Cell]:
    blocked = {(gate["model"], gate["dataset"], gate["language"]) for gate in gates if gate["outcome"] == "blocked"}
    return {key: cell for key, cell in cells.items() if key not in blocked}


def stages(kind: Kind) -> list[Stage]:
    shared = {"job": PUBLISH, "applies": lambda audit: bool(kind.datasets(audit))}
    return [
        Stage(
            "qa_metrics",
            _metrics,
            [METRICS, WORDINGS],
            shared_settings=lambda audit: picked(audit, "source_language") | picked(audit.checks, "selective_p"),
            after=_READ,
            checks=AGGREGATION_CHECKS,
            **shared,
        ),
        Stage(
            "qa_comparisons",
            _comparisons,
            list(ANSWER_TABLES.values()),
            lambda audit, step: {"cells": kind.cells(audit)},
            shared_settings=lambda audit: picked(audit, "source_language statistics baselines"),
            after=[*_READ, "qa_metrics"],
            **shared,
        ),
    ]
