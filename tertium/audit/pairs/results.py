"""The stages that turn the current scores into figures and verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.items.item import from_arrow
from tertium.audit.kind import Kind
from tertium.audit.pairs.analysis.comparisons import Design, compare_panels
from tertium.audit.pairs.analysis.metrics import metric_rows
from tertium.audit.pairs.analysis.panel import build_panels
from tertium.audit.pairs.checks.aggregation import check_averages
from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.pairs.checks.scores import check_row_counts, check_stale
from tertium.audit.pairs.pair import Pair, with_sides
from tertium.audit.pairs.result_tables import COMPARISON_TABLES, METRICS
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.scoring.rules import revision_stamp
from tertium.audit.stages.scoring import usable_rows, why_absent
from tertium.audit.verdicts.caveats import caveats, own_caveats
from tertium.checks.gate import Outcome
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.schema import Frames, Row, to_pandas
from tertium.core.settings import Settings, picked
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step

_READ = ("checked_source", "checked_items", "scores", "yardstick_scores")
_CELL = ["model", "dataset", "language"]


def _metrics(task: Task) -> StageResult:
    """One row per model, dataset, language and wording."""
    settings, outcome = task.settings, Outcome()
    for checked in task.parts("checked_items"):
        items = task.table(ITEMS, [checked])
        hashes = {(item.dataset, item.variant, item.item_id): item.text_hash for item in from_arrow(Pair, items)}
        for step in (step for step in task.parts("scores") if step.language == checked.language):
            scores, header = to_pandas(task.table(SCORES, [step])), task.header(Step("models", model=step.model))
            assert header
            chosen = settings.get("datasets_of", {}).get(step.model)
            usable = Counter(usable_rows(items, chosen)["dataset"].to_pylist())
            outcome.add(check_stale(scores, hashes, revision_stamp(header.inputs["revision"]), settings))
            outcome.add(check_row_counts(scores, usable, step, settings))
    panels = build_panels(current_scores(task, outcome.findings), settings.source_language)
    averages = check_averages(panels, settings.source_language, settings, settings.statistics)
    outcome.add(averages)
    if averages.blocked:
        panels = build_panels(current_scores(task, outcome.findings), settings.source_language)
    sizes = task.read("checked_source", ITEMS).groupby("dataset")["item_id"].nunique()
    return StageResult({METRICS.name: metric_rows(panels, {str(name): n for name, n in sizes.items()})}, outcome)


def _comparisons(task: Task) -> StageResult:
    """One row per model, dataset and language against the source, with its level and verdict."""
    settings, source = task.settings, task.settings.source_language
    gates = task.table(GATES, task.parts("checked_source", "checked_items", "scores", "metrics")).to_pylist()
    gates, keys = [gate for gate in gates if gate["outcome"] != "passed"], settings.cells
    design = Design(
        source,
        settings.statistics,
        settings.seed,
        absent={key: why_absent(task, "scores", key, gates) for key in keys},
        caveats={key: caveats(gates, key, source) for key in keys},
        own_caveats={key: own_caveats(gates, key) for key in keys},
        baselines=settings.baselines,
    )
    findings = task.table(FINDINGS, task.parts("metrics")).to_pylist()
    voted = task.read("checked_source", ITEMS)[["dataset", "item_id", "agreement"]]
    scores = current_scores(task, findings).merge(voted.drop_duplicates(["dataset", "item_id"]), how="left")
    panels = build_panels(scores, source, task.read("yardstick_scores", YARDSTICK_SCORES))
    return StageResult(compare_panels(panels, design))


def recompute(frames: Frames, settings: Settings) -> dict[str, pd.DataFrame]:
    """The tables of `_comparisons` from published scores. Only the explanations lack the checks' caveats."""
    source, absent = settings.source_language, dict.fromkeys(settings.cells, "")
    design = Design(source, settings.statistics, settings.seed, absent, baselines=settings.baselines)
    return compare_panels(build_panels(frames[SCORES.name], source, frames[YARDSTICK_SCORES.name]), design)


def current_scores(task: Task, findings: Iterable[Row]) -> pd.DataFrame:
    """The current scores, without the values that the checks at aggregation exclude: single rows, or a blocked cell."""
    scores = task.kept(_stored_scores, "scores", "checked_source").copy(deep=False)
    places = defaultdict(list)
    for row in (row for row in findings if row["severity"] == "error"):
        columns = (*_CELL, "variant", "item_id") if row.get("item_id") else tuple(_CELL)
        places[row["check"], columns].append(tuple(row[name] for name in columns))
    for (check, columns), own in places.items():
        found = pd.MultiIndex.from_frame(scores[list(columns)]).isin(own)
        scores.loc[found, ["soft_score", "binary_score"]] = float("nan")
        scores.loc[found, "problem"] = check
    return scores


def _stored_scores(task: Task) -> pd.DataFrame:
    scores = task.read("scores", SCORES)
    # Take `side` from the source, so that every language has it, as do scores that were stored without one.
    source = with_sides(from_arrow(Pair, task.table(ITEMS, task.parts("checked_source"))))
    sides = {(item.dataset, item.item_id): item.side for item in source}
    keys = zip(scores["dataset"].tolist(), scores["item_id"].tolist(), strict=True)
    return scores.assign(side=pd.array(list(map(sides.get, keys)), dtype="Int64"))


def stages(kind: Kind) -> list[Stage]:
    def metric_settings(audit: Audit) -> dict[str, Any]:
        enforced = audit.checks.enforced("selective_filter", "aggregation_mismatch")
        chosen = {model.name: model.datasets for model in audit.models if model.datasets}
        settings = picked(audit, "seed statistics") | picked(audit.checks, "selective_p") | enforced
        return settings | ({"datasets_of": chosen} if chosen else {})

    return [
        Stage(
            "metrics",
            _metrics,
            [METRICS],
            lambda audit, step: picked(audit, "source_language"),
            shared_settings=metric_settings,
            added_settings=["source_language"],
            after=_READ,
            checks=AGGREGATION_CHECKS,
            job=PUBLISH,
        ),
        Stage(
            "comparisons",
            _comparisons,
            COMPARISON_TABLES,
            lambda audit, step: picked(audit, "source_language") | {"cells": kind.cells(audit)},
            shared_settings=lambda audit: picked(audit, "seed statistics baselines"),
            added_settings=["source_language", "cells"],
            after=[*_READ, "metrics"],
            job=PUBLISH,
            version=4,
        ),
    ]
