"""The stage that turns a kind's current scores into its answers, and what those can be before any model runs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tertium.audit.answers.deciding import Scope, answer_tables
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.reach import Prospect, answers_of_cell
from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.audit.stages.defining import stage_of
from tertium.audit.stages.scoring import why_absent
from tertium.audit.stages.text_sources import TextSources
from tertium.audit.stages.texts import sampled_source
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.schema import LazyFrames, Row
from tertium.core.settings import picked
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
    """Without the results that these findings exclude: those of single rows, or of a blocked cell."""

    def stored(task: Task) -> pd.DataFrame:
        return kind.scoring.labelled(task, task.read(kind.asset("scores"), kind.scoring.table))

    scores, places = (
        task.kept(kind.asset("published"), stored, *map(kind.asset, SCORED)).copy(deep=False),
        defaultdict(list),
    )
    for row in (row for row in findings if row["severity"] == "error"):
        columns = (*Cell._fields, "variant", "item_id") if row.get("item_id") else Cell._fields
        places[row["check"], columns].append(tuple(row[name] for name in columns))
    for (check, columns), own in places.items():
        found = pd.MultiIndex.from_frame(scores[list(columns)]).isin(own)
        scores.loc[found, list(kind.scoring.results)] = None
        scores.loc[found, "problem"] = check
    return scores


def published_scores(kind: Kind, task: Task) -> pd.DataFrame:
    """The scores as the answers rest on them, after the checks at aggregation."""
    checking = [stage.name for stage in kind.scoring.stages(kind) if stage.publishes and stage.has_gates]
    return current_scores(kind, task, task.table(FINDINGS, task.parts(*checking)).to_pylist())


def _comparisons(kind: Kind, task: Task) -> StageResult:
    """One row per model, dataset and language against the source, with its level and verdict."""
    settings, stages = task.settings, [task.stages[name] for name in task.stage.after if name in task.stages]
    checks = task.table(GATES, task.parts(*(stage.name for stage in stages if stage.has_gates))).to_pylist()
    checks = [row for row in checks if row["outcome"] != "passed"]
    scope = Scope(
        settings.source_language,
        settings.statistics,
        settings.seed,
        settings.cells,
        settings.baselines,
        settings.get("anchors", {}),
        checks,
        absent={cell: why_absent(task, kind.asset("scores"), cell, checks) for cell in settings.cells},
    )
    schemas = {schema.name: schema for schema in (kind.texts.table, *kind.scoring.other_tables)}
    frames = LazyFrames(
        lambda name: task.table(schemas[name], task.parts(*(s.name for s in stages if schemas[name] in s.tables)))
    )
    frames[kind.scoring.table.name] = published_scores(kind, task)
    return StageResult(answer_tables(kind.measure, frames, scope))


def answers_stage(kind: Kind) -> Stage:
    def shared_settings(audit: Audit) -> dict[str, Any]:
        return picked(audit, "source_language seed statistics baselines" + " anchors" * bool(audit.anchors))

    main = kind.measure.tables.answers["comparisons"]
    return stage_of(
        kind,
        "comparisons",
        _comparisons,
        [
            main,
            *(each for each in kind.measure.tables.answers.values() if each is not main),
            *kind.measure.further_tables,
        ],
        settings=lambda audit, step: {"cells": cells_of(kind, audit)},
        shared_settings=shared_settings,
        after=[*map(kind.asset, SCORED), *(stage.name for stage in kind.scoring.stages(kind))],
        job=PUBLISH,
        version=5,
    )


def prospects_of(kind: Kind, audit: Audit) -> list[Prospect]:
    source, found = audit.source_language, []
    for dataset in kind.datasets(audit):
        sources = TextSources(kind, audit, dataset)
        items, sampled = sampled_source(sources.source, dataset.limit, audit.seed)
        sample = [item for item in items if item.item_id in sampled]
        is_reworded = bool(sources.contents.rewordings(source) or audit.rewordings_in(source, dataset))
        cells = [cell for cell in cells_of(kind, audit) if cell.dataset == dataset.name]
        outlooks = {cell: kind.scoring.outlook(audit, cell, sample) for cell in cells}
        for cell, own in outlooks.items():
            own = own._replace(has_wordings=own.has_wordings or is_reworded)
            is_gated = cell.model in audit.baselines | audit.anchors
            for answer in answers_of_cell(is_compared=cell.language != source, is_gated=is_gated):
                other = outlooks[cell._replace(language=source)] if answer in ("level", "verdict") else own
                found.append(Prospect.of(answer, cell, own, other, pools=kind.measure.pools))
    return found
