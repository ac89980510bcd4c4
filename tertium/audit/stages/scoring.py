"""The stages that record each model's version, and score what passed the checks."""

import json
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.item import from_arrow
from tertium.audit.kind import MODELS_JOB, SCORES_JOB, Kind
from tertium.audit.scoring.rules import rule_versions
from tertium.audit.stages.defining import by_model_and_language, stage_of
from tertium.audit.stored_models import StoredModel
from tertium.checks.expectations import check_expectations
from tertium.core.schema import Schema, text
from tertium.engine.inputs import Flattened
from tertium.engine.stage import SHARED_VERSION, Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step

_MODELS = Schema(
    "models", "An audited model.", model=text("Its name."), identity=text("All that its scores depend on.")
)


def _model_version(task: Task) -> StageResult:
    """One model's revision and scoring settings. As its data version, they make only its own scores stale."""
    own = {name: value for name, value in task.inputs().items() if name != SHARED_VERSION}
    return StageResult({"models": [{"model": task.key, "identity": json.dumps(own, sort_keys=True)}]})


def _model_settings(audit: Audit, step: Step) -> dict[str, Any]:
    model = audit.model(step.model or "")
    return Flattened(model=model, rules=rule_versions(model.rule))


MODELS = Stage(
    "models",
    _model_version,
    [_MODELS],
    _model_settings,
    lambda audit: {"model": audit.model_names},
    job=MODELS_JOB,
    applies=lambda audit: bool(audit.models),
    reads=lambda audit, step: [folder] if (folder := audit.model(step.model).debiaser) else [],
)


def _scores(kind: Kind, task: Task) -> StageResult:
    """One row per usable item and wording, scored by one model in one language. A blocked dataset has none."""
    [step] = task.parts(kind.asset("checked_items"))
    usable = usable_rows(task.table(kind.texts.table, [step]), task.settings.get("datasets"))
    items, model = from_arrow(kind.texts.item, usable), task.settings.model
    if items and isinstance(model, StoredModel):
        model.check_step(task, kind.scoring.shared_settings)
        rows = model.rows(task, kind.scoring.table, items)
    else:
        rows = kind.scoring.score(task, items) if items else []
    return StageResult({kind.scoring.table.name: rows}, kind.scoring.check(task, rows, usable), task.blocked(step))


def usable_rows(checked: pa.Table, datasets: Collection[str] | None) -> pa.Table:
    """The rows that a model scores. `datasets` is its setting of that name."""
    usable = checked.filter(checked["usable"])
    if datasets is None:
        return usable
    return usable.filter(pa.array([name in datasets for name in usable["dataset"].to_pylist()], pa.bool_()))


def scoring_options(kind: Kind) -> dict[str, Any]:
    """The options of a stage that runs one audited model in one language."""

    def preflight(task: Task, audit: Audit) -> None:
        check_expectations(task.settings, kind.scoring.table.columns)
        model = task.settings.model
        if not any(model.takes(dataset.name) for dataset in kind.datasets(audit, task.language)):
            return
        if isinstance(model, StoredModel):
            model.check_step(task, kind.scoring.shared_settings)
        else:
            kind.scoring.try_model(task)

    def settings(audit: Audit, step: Step) -> dict[str, Any]:
        model = audit.model(step.model or "")
        own = [dataset.name for dataset in kind.datasets(audit)]
        chosen = {} if all(map(model.takes, own)) else {"datasets": list(filter(model.takes, own))}
        return {"model": model} | chosen | kind.scoring.settings(kind, audit, step)

    return {
        "settings": settings,
        "dimensions": by_model_and_language,
        "job": SCORES_JOB,
        "uses_model": True,
        "preflight": preflight,
    }


def scores_stage(kind: Kind) -> Stage:
    return stage_of(
        kind,
        "scores",
        _scores,
        kind.scoring.table,
        shared_settings=lambda audit: {"seed": audit.seed, "probe_items": audit.statistics.probe_items},
        after=[kind.asset("checked_items"), MODELS.name],
        checks=kind.scoring.checks,
        expectations_on=kind.scoring.table.name if kind.scoring.checks else None,
        **scoring_options(kind),
    )
