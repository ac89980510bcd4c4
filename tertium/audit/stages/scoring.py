"""The stages that record each model's version, and score what passed the checks."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import compress
from typing import Any

import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.item import Item, from_arrow
from tertium.audit.items.order import Place, places_of
from tertium.audit.kind import MODELS_JOB, SCORES_JOB, Kind, Work
from tertium.audit.samples import SAMPLE, recorded_samples, why_unfinished
from tertium.audit.scoring.rules import rule_versions
from tertium.audit.stages.defining import by_model_and_language, stage_of
from tertium.audit.stages.sampled import in_sample, rows_for
from tertium.audit.stored_models import StoredModel
from tertium.checks.expectations import check_expectations
from tertium.core.schema import ORIGINAL, Row, Schema, text
from tertium.engine.inputs import Flattened
from tertium.engine.stage import SHARED_VERSION, Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step

_MODELS = Schema(
    "models", "An audited model.", model=text("Its name."), identity=text("All that its scores depend on.")
)


def _model_version(task: Task) -> StageResult:
    """One model's revision and scoring settings. As its data version, they make only its own scores stale."""
    identity = {name: value for name, value in task.inputs().items() if name != SHARED_VERSION}
    return StageResult({"models": [{"model": task.key, "identity": json.dumps(identity, sort_keys=True)}]})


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
    usable, work, model = _usable(kind, task), work_of(kind)[0], task.settings.model
    items = from_arrow(kind.texts.item, usable)
    is_asked = in_sample(work, task, items)
    part, asked = list(compress(items, is_asked)), usable.filter(pa.array(is_asked, pa.bool_()))
    if part and isinstance(model, StoredModel):
        model.check_step(task, kind.scoring.shared_settings)
        rows = model.rows(task, kind.scoring.table, part)
    else:
        rows = rows_for(work, task, items, part)
    return StageResult({kind.scoring.table.name: rows}, kind.scoring.check(task, rows, asked), task.blocked(step))


def _usable(kind: Kind, task: Task) -> pa.Table:
    checked = task.table(kind.texts.table, task.parts(kind.asset("checked_items")))
    return usable_rows(checked, task.settings.get("datasets"))


def work_of(kind: Kind) -> list[Work]:
    """The kind's stages that run an audited model, with `scores` first."""

    def items(task: Task) -> list[Item]:
        return from_arrow(kind.texts.item, _usable(kind, task))

    def score(task: Task, items: Sequence[Item], part: Sequence[Item]) -> list[Row]:
        return (
            kind.scoring.score(task, items) if len(part) == len(items) else kind.scoring.score_part(task, items, part)
        )

    scoring, places = kind.scoring, partial(item_places, kind)
    main = Work(kind.asset("scores"), scoring.table, kind.name, items, places, score, scoring.joined)
    return [main, *scoring.other_work()]


def item_places(kind: Kind, task: Task) -> dict[tuple[str, str], Place]:
    """The order is that of the source's items, so every language and wording has the same."""
    datasets, seed = defaultdict(dict), task.settings.seed
    for item in from_arrow(kind.texts.item, task.table(kind.texts.table, [Step(kind.asset("checked_source"))])):
        if item.variant == ORIGINAL:
            datasets[item.dataset].setdefault(item.item_id, item)
    return {
        (dataset, item_id): place
        for dataset, items in datasets.items()
        for item_id, place in places_of(
            kind.texts.units(list(items.values()), seed), seed, by_cluster=kind.measure.by_cluster
        ).items()
    }


def usable_rows(checked: pa.Table, datasets: Collection[str] | None) -> pa.Table:
    """The rows that a model scores. `datasets` is its setting of that name."""
    usable = checked.filter(checked["usable"])
    if datasets is None:
        return usable
    return usable.filter(pa.array([name in datasets for name in usable["dataset"].to_pylist()], pa.bool_()))


def sample_setting(kind: Kind, audit: Audit) -> dict[str, Any]:
    """For a stage that reads all the kind's scores. It is there only where a sample was asked."""
    samples = {name: fields for work in work_of(kind) for name, fields in recorded_samples(audit, work.asset).items()}
    return {SAMPLE: samples, "seed": audit.seed} if samples else {}


def asked_rows(kind: Kind, task: Task, items: pa.Table) -> pa.Table:
    """The rows of items that are in their dataset's sample, for a stage with `sample_setting`."""
    if not task.settings.get(SAMPLE):
        return items
    return items.filter(pa.array(in_sample(work_of(kind)[0], task, from_arrow(kind.texts.item, items)), pa.bool_()))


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
        names = [dataset.name for dataset in kind.datasets(audit)]
        chosen = {} if all(map(model.takes, names)) else {"datasets": list(filter(model.takes, names))}
        others = set(names) - {
            dataset.name for dataset in kind.datasets(audit, step.language) if model.takes(dataset.name)
        }
        samples = {name: fields for name, fields in recorded_samples(audit, step.asset).items() if name not in others}
        sampled = {SAMPLE: samples} if samples else {}
        return {"model": model} | chosen | sampled | kind.scoring.settings(kind, audit, step)

    return {
        "settings": settings,
        "dimensions": by_model_and_language,
        "job": SCORES_JOB,
        "uses_model": True,
        "preflight": preflight,
        "why_unfinished": why_unfinished,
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
