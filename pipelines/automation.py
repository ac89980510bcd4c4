"""The sensor. It requests runs, which Dagster's daemon queues and launches.

A refresh goes in waves: each asks for the stale partitions whose upstream is current, and the last one publishes.
"""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.stages.text_sources import review_file
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.engine.graph import Batch
from tertium.engine.inputs import paths_in
from tertium.engine.plan import Plan
from tertium.engine.stage import PUBLISH
from tertium.registry import load_audit

from ..assets.publishing import has_nothing_to_publish
from ..resources.audit import DRIVER_TAG, REFRESH_TAG
from ..resources.liveness import MODEL_POOL, end_dead_runs
from ..resources.sensing import SENSOR
from .freshness import freshness_events, why_stale
from .instance import NO_RETRY
from .refreshing import REFRESH_JOB, RELOAD
from .requested import batches_for, newly_requested

_UNFINISHED = [
    status for status in dg.DagsterRunStatus if status.name not in ("SUCCESS", "FAILURE", "CANCELED", "MANAGED")
]
_SENSOR_INTERVAL_S = 5
_TRIES = 3  # of a batch whose run ends without a result, as when its worker dies
_UNREADABLE = "The audit file cannot be loaded as it is now.\n`tertium status` says why."
_DESCRIPTION = (
    "Launches the audit's work, so leave it on. After a request, `start_refresh`, a backfill or a change to a data "
    "file, it launches runs for what is stale or missing, and then publishes `report`. It also marks a stale report."
)


@dataclass
class _Cursor:
    files: str  # from `_files_digest`, when the sensor last ran
    tick: str | None = None  # the last run of the job that starts a refresh
    last_run: str | None = None
    refresh: str = ""  # names the runs of the refresh that is under way
    tries: dict[str, int] | None = None  # by batch, while a refresh is under way
    keys: list[str] | None = None  # the models and languages of that refresh, unless it is of the whole audit
    seen: dict[str, int] = field(default_factory=dict)  # for `newly_requested`
    judged: str | None = None  # a digest of what could make the report stale, when that was last looked at
    shown: str | None = None  # for `freshness_events`


def job_name(batch: str) -> str:
    return f"make_{batch}"


def keep_current_sensor(loaded: Plan, audit_file: Path | None, jobs: Sequence[Any]) -> dg.SensorDefinition:
    @dg.sensor(
        name=SENSOR,
        jobs=jobs,
        minimum_interval_seconds=_SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=_DESCRIPTION,
    )
    def keep_current(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        (plan, obstacle), instance, events = _present_plan(loaded, audit_file), context.instance, []
        cursor = _Cursor(**json.loads(context.cursor)) if context.cursor else _Cursor(_files_digest(plan.audit))
        newest = [(run.run_id, run.status.name) for run in instance.get_runs(limit=1)]  # before the plan's states
        requests = [] if obstacle else _requests(plan, instance, cursor)
        # Looking at the report's state asks the hub for every model's revision, so it is done only after a change.
        judged = digest(cursor.files, audit_file and _stamp(audit_file), obstacle, newest)
        if judged != cursor.judged:
            events, cursor.shown = freshness_events(instance, plan, obstacle or why_stale(plan), cursor.shown)
            cursor.judged = judged
        return dg.SensorResult(requests, obstacle, json.dumps(asdict(cursor)), asset_events=events)

    return keep_current


def _present_plan(loaded: Plan, audit_file: Path | None) -> tuple[Plan, str | None]:
    """The plan, and the reason if no run can be launched. Each run rereads the audit file, so the sensor must too."""
    try:
        plan = Plan(load_audit(audit_file) if audit_file else loaded.audit)
    except InputError:
        return Plan(loaded.audit), _UNREADABLE
    return (plan, None) if plan.steps() == loaded.steps() else (Plan(loaded.audit), RELOAD)


def _requests(plan: Plan, instance: dg.DagsterInstance, cursor: _Cursor) -> list[dg.RunRequest]:
    end_dead_runs(instance)
    pools, workers = instance.event_log_storage, plan.audit.workers
    if workers and workers != pools.get_concurrency_info(MODEL_POOL).slot_count:  # the audit file was edited
        pools.set_concurrency_slots(MODEL_POOL, workers)
    # The runs are read before the plan's states, so that one which ends in between is not asked for again.
    last_run = _newest_run(instance, dg.RunsFilter())
    backfills = instance.get_backfills(limit=20)
    backfilling = any(backfill.status.name in ("REQUESTED", "CANCELING", "FAILING") for backfill in backfills)
    unfinished = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
    running = {(run.job_name, run.tags.get("dagster/partition")) for run in unfinished}
    if backfilling or any(name == REFRESH_JOB for name, _ in running):
        return []
    _start_refresh(plan, instance, cursor)
    if cursor.tries is None and (running or last_run == cursor.last_run):
        return []

    *work, publication = plan.batches()
    work = work if cursor.keys is None else batches_for(plan, cursor.keys)[:-1]
    wave = [] if cursor.tries is None else _next_wave(plan, work, running, cursor.tries)
    if not wave and not running:
        cursor.tries, cursor.keys, cursor.last_run = None, None, last_run
        stale = plan.outstanding(publication)
        is_due = stale.steps and _should_publish_after(instance.get_run_by_id(last_run or ""))
        wave = [stale] if is_due and not has_nothing_to_publish(plan) else []
    return [
        dg.RunRequest(
            job_name=job_name(batch.job),
            partition_key=batch.key,
            tags=NO_RETRY | {REFRESH_TAG: cursor.refresh},
            asset_selection=[dg.AssetKey(step.asset) for step in batch.steps],
        )
        for batch in wave
    ]


def _start_refresh(plan: Plan, instance: dg.DagsterInstance, cursor: _Cursor) -> None:
    """Refresh the whole audit after a tick or a changed file. After a request, refresh its models and languages."""
    ended = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]  # one failed recheck must not hold up the rest
    files, tick = _files_digest(plan.audit), _newest_run(instance, dg.RunsFilter(job_name=REFRESH_JOB, statuses=ended))
    if (files, tick) != (cursor.files, cursor.tick):
        cursor.refresh = tick if tick and tick != cursor.tick else files
        cursor.files, cursor.tick, cursor.tries, cursor.keys = files, tick, {}, None
    if keys := newly_requested(instance, plan, cursor.seen):
        if cursor.tries is None:
            cursor.refresh, cursor.keys = uuid.uuid4().hex, []
        cursor.tries, cursor.keys = {}, None if cursor.keys is None else sorted({*cursor.keys, *keys})


def _should_publish_after(last: dg.DagsterRun | None) -> bool:
    """False after `tertium run`, which publishes itself, and after a failed publication, which would loop forever."""
    if last is None:
        return False
    return DRIVER_TAG not in last.tags and (last.job_name != job_name(PUBLISH) or last.is_success)


def _next_wave(
    plan: Plan, work: Sequence[Batch], running: Collection[tuple[str, str | None]], tries: dict[str, int]
) -> list[Batch]:
    wave = []
    for batch in map(plan.outstanding, work):
        if batch.steps and not plan.waits_for(batch.steps) and (job_name(batch.job), batch.key) not in running:
            name = f"{batch.job} {batch.key}"
            # A step that recorded a failure has used its retries, so it is tried only once in each refresh.
            allowed = 1 if plan.state(batch.steps[0]).name == "failed" else _TRIES
            if tries.get(name, 0) < allowed:
                tries[name] = tries.get(name, 0) + 1
                wave.append(batch)
    return wave


def _newest_run(instance: dg.DagsterInstance, runs: dg.RunsFilter) -> str | None:
    return next(iter(instance.get_run_ids(runs, limit=1)), None)


def _files_digest(audit: Audit) -> str:
    """A digest of the sizes and times of the input files. A debiaser is a folder of them."""
    named = [file for path in paths_in(audit) for file in (sorted(path.glob("*")) if path.is_dir() else [path])]
    files = (*named, *(review_file(audit, code) for code in audit.all_languages))
    return digest([stamp for file in files if (stamp := _stamp(file))])


def _stamp(file: Path) -> tuple[str, int, int] | None:
    return (file.name, file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
