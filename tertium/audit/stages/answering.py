"""The stage that turns a kind's current scores into its answers, and what those can be before any model runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from tertium.audit.answers.deciding import Scope, answer_tables
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.possible import Prospect, answers_of_cell
from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.audit.samples import BUDGET, samples_in
from tertium.audit.stages.defining import stage_of
from tertium.audit.stages.scoring import sample_setting
from tertium.audit.stages.text_sources import TextSources
from tertium.audit.stages.texts import sampled_source
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, LazyFrames, Row
from tertium.core.settings import Settings, picked
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task

SCORED = ("checked_source", "checked_items", "scores")


def cells_of(kind: Kind, audit: Audit) -> list[Cell]:
    return [
        Cell(model.name, dataset.name, language)
        for model in audit.models
        for language in audit.all_languages
        for dataset in kind.datasets(audit, language)
        if model.takes(dataset.name)
    ]


def current_scores(kind: Kind, task: Task, findings: Iterable[Row]) -> pd.DataFrame:
    """The current scores, with the results set to null in each row or blocked cell that these findings exclude."""

    def stored(task: Task) -> pd.DataFrame:
        return kind.scoring.labelled(task, task.read(kind.asset("scores"), kind.scoring.table))

    scores, places = (
        task.kept(kind.asset("published"), stored, *map(kind.asset, SCORED)).copy(deep=False),
        defaultdict(list),
    )
    for row in (row for row in findings if row["severity"] == "error"):
        columns = (*Cell._fields, "variant", "item_id") if row.get("item_id") else Cell._fields
        places[row["check"], columns].append(tuple(row[name] for name in columns))
    for (check, columns), keys in places.items():
        is_excluded = pd.MultiIndex.from_frame(scores[list(columns)]).isin(keys)
        scores.loc[is_excluded, list(kind.scoring.results)] = None
        scores.loc[is_excluded, "problem"] = check
    return scores


def published_scores(kind: Kind, task: Task) -> pd.DataFrame:
    """The scores as the answers rest on them, after the checks at aggregation."""
    checking = [stage.name for stage in kind.scoring.stages(kind) if stage.publishes and stage.has_gates]
    return current_scores(kind, task, task.table(FINDINGS, task.parts(*checking)).to_pylist())


def scope_of(settings: Settings, gates: Iterable[Row], states: Mapping[str | None, str]) -> Scope:
    """`settings` are those of the stage, and `states` has the state of each partition of scores by its key."""
    checks = [row for row in gates if row["outcome"] != "passed"]
    absent = {
        cell: _why_absent(
            cell, states.get(f"{cell.language}|{cell.model}", "missing"), checks, settings.source_language
        )
        for cell in settings.cells
    }
    earlier = settings.baselines, settings.anchors
    shared = settings.source_language, settings.statistics, settings.seed, settings.cells
    is_unfinished = any(sample.why == BUDGET for sample in samples_in(settings).values())
    return Scope(*shared, *earlier, checks, absent, is_unfinished=is_unfinished)


def _why_absent(cell: Cell, state: str, checks: Iterable[Row], source: str) -> str:
    """Why a cell has no scores, if that is known. It repeats no error or finding, since those can quote an item."""
    name = language_name(cell.language)
    if state == "failed":
        return f"The scores in {name} are absent, since a step failed. `tertium status` says why."
    if state in ("stale", "missing"):
        return f"The scores in {name} are {state}."
    for gate in checks:
        if (gate["outcome"], gate["dataset"], gate["variant"]) != ("blocked", cell.dataset, ORIGINAL):
            continue
        if gate["stage"] == "ingestion" and cell.language != source:
            return f"The dataset is blocked in {name}, since its source failed the check {gate['check']}."
        if gate["language"] == cell.language and gate["model"] in (None, cell.model):
            return f"The dataset is blocked in {name}, since it failed the check {gate['check']}."
    return ""


def _comparisons(kind: Kind, task: Task) -> StageResult:
    """One row per model, dataset and language against the source, with its level and verdict."""
    settings, stages = task.settings, [task.stages[name] for name in task.stage.after if name in task.stages]
    gates = task.table(GATES, task.parts(*(stage.name for stage in stages if stage.has_gates))).to_pylist()
    scope = scope_of(settings, gates, {step.key: task.state(step).name for step in task.steps(kind.asset("scores"))})
    schemas = {schema.name: schema for schema in (kind.texts.table, *kind.scoring.other_tables)}
    frames = LazyFrames(
        lambda name: task.table(schemas[name], task.parts(*(s.name for s in stages if schemas[name] in s.tables)))
    )
    frames[kind.scoring.table.name] = published_scores(kind, task)
    return StageResult(answer_tables(kind.measure, frames, scope))


def answers_stage(kind: Kind) -> Stage:
    def shared_settings(audit: Audit) -> dict[str, Any]:
        return picked(audit, "source_language seed statistics baselines anchors")

    main = kind.measure.tables.answers["comparisons"]
    return stage_of(
        kind,
        "comparisons",
        _comparisons,
        [
            main,
            *(table for table in kind.measure.tables.answers.values() if table is not main),
            *kind.measure.further_tables,
        ],
        settings=lambda audit, step: {"cells": cells_of(kind, audit)} | sample_setting(kind, audit),
        shared_settings=shared_settings,
        after=[*map(kind.asset, SCORED), *(stage.name for stage in kind.scoring.stages(kind))],
        job=PUBLISH,
        version=6,
    )


def prospects_of(kind: Kind, audit: Audit) -> list[Prospect]:
    source, prospects = audit.source_language, []
    for dataset in kind.datasets(audit):
        sources = TextSources(kind, audit, dataset)
        items, sampled = sampled_source(sources.source, dataset.limit, audit.seed)
        sample = [item for item in items if item.item_id in sampled]
        is_reworded = bool(sources.contents.rewordings(source) or audit.rewordings_in(source, dataset))
        cells = [cell for cell in cells_of(kind, audit) if cell.dataset == dataset.name]
        outlooks = {cell: kind.scoring.outlook(audit, cell, sample) for cell in cells}
        for cell, outlook in outlooks.items():
            outlook = outlook._replace(has_wordings=outlook.has_wordings or is_reworded)
            is_gated = cell.model in audit.baselines | audit.anchors
            for answer in answers_of_cell(is_compared=cell.language != source, is_gated=is_gated):
                other = outlooks[cell._replace(language=source)] if answer in ("level", "verdict") else outlook
                prospects.append(Prospect.of(answer, cell, outlook, other, kind.measure))
    return prospects
