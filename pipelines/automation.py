"""The schedule and the sensor. They request runs, which Dagster's daemon queues and launches.

A refresh goes in waves: each asks for the stale partitions whose upstream is current, and the last one publishes.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.samples import forget_unfinished
from tertium.audit.stages.rechecking import has_changed, hosted_models
from tertium.audit.stages.text_sources import review_file
from tertium.core.errors import InputError, TertiumError
from tertium.core.hashing import digest
from tertium.engine.graph import Batch
from tertium.engine.inputs import paths_in
from tertium.engine.plan import Plan
from tertium.engine.stage import PUBLISH
from tertium.registry import KINDS
from tertium.store.output import Output

from ..resources.audit import REFRESH_TAG
from ..resources.liveness import MODEL_POOL, end_dead_runs
from .instance import DRIVER_TAG, NO_RETRY

TICK_TAG = "tertium/tick"
_UNFINISHED = [each for each in dg.DagsterRunStatus if each.name not in ("SUCCESS", "FAILURE", "CANCELED", "MANAGED")]
_SENSOR_INTERVAL_S = 5
_TRIES = 3  # of a batch whose run ends without a result, as when its worker dies


@dataclass
class _Cursor:
    files: str  # from `_files_digest`, when the sensor last ran
    tick: str | None = None  # the schedule's last run
    last_run: str | None = None
    refresh: str = ""  # names the runs of the refresh that is under way
    tries: dict[str, int] | None = None  # by batch, while a refresh is under way


def job_name(batch: str) -> str:
    return f"make_{batch}"


@dg.op(required_resource_keys={"audit"})
def tick(context: dg.OpExecutionContext) -> None:
    """Asks each hosted model a sample of its stored prompts again. The sensor then requests whatever is stale."""
    audit, errors = context.resources.audit, []
    forget_unfinished(Output(audit.output))
    for model in hosted_models(audit):
        try:
            has_changed(audit, KINDS, model, context.run.run_id)
        except TertiumError as error:
            errors.append(f"The recheck of {model.name} failed: {error}")
    if errors:
        raise dg.Failure("\n".join(errors), allow_retries=False)


@dg.job(executor_def=dg.in_process_executor, tags={TICK_TAG: "true"})
def start_refresh() -> None:
    tick()


def automation(audit: Audit, jobs: Sequence[Any]) -> tuple[list[dg.ScheduleDefinition], list[dg.SensorDefinition]]:
    @dg.sensor(jobs=jobs, minimum_interval_seconds=_SENSOR_INTERVAL_S, default_status=dg.DefaultSensorStatus.RUNNING)
    def keep_current(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Refreshes what is stale after a schedule tick or a changed input file, and publishes after a backfill."""
        cursor = _Cursor(**json.loads(context.cursor)) if context.cursor else _Cursor(_files_digest(audit))
        requests = _requests(audit, context.instance, cursor)
        return dg.SensorResult(run_requests=requests, cursor=json.dumps(asdict(cursor)))

    if audit.schedule is None:
        return [], [keep_current]

    def refresh() -> dg.RunRequest | dg.SkipReason:
        """Starts a refresh if anything is stale or missing, or if a hosted model may have changed behind its name."""
        plan = Plan(audit)
        if not any(map(plan.is_due, plan.steps())) and not hosted_models(audit):
            return dg.SkipReason("Everything is up to date.")
        return dg.RunRequest(tags={TICK_TAG: "true"})

    try:
        schedule = dg.schedule(
            job=start_refresh,
            cron_schedule=audit.schedule.cron,
            execution_timezone=audit.schedule.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )(refresh)
    except dg.DagsterInvalidDefinitionError:
        raise InputError(f"schedule.cron: `{audit.schedule.cron}` is not a cron line.\nCheck its ranges.") from None
    return [schedule], [keep_current]


def _requests(audit: Audit, instance: dg.DagsterInstance, cursor: _Cursor) -> list[dg.RunRequest]:
    end_dead_runs(instance)
    pools = instance.event_log_storage
    if audit.workers and audit.workers != pools.get_concurrency_info(MODEL_POOL).slot_count:  # edited, and reloaded
        pools.set_concurrency_slots(MODEL_POOL, audit.workers)
    files, tick = _files_digest(audit), _newest_run(instance, dg.RunsFilter(tags={TICK_TAG: "true"}))
    if (files, tick) != (cursor.files, cursor.tick):
        cursor.refresh = tick if tick and tick != cursor.tick else files
        cursor.files, cursor.tick, cursor.tries = files, tick, {}
    # The runs are read before the plan, so that one which ends in between is not asked for again.
    unfinished = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED))
    running = {(run.job_name, run.tags.get("dagster/partition")) for run in unfinished}
    backfills = instance.get_backfills(limit=20)
    backfilling = any(backfill.status.name in ("REQUESTED", "CANCELING", "FAILING") for backfill in backfills)
    last_run = _newest_run(instance, dg.RunsFilter())
    is_rechecking = any(name == start_refresh.name for name, _ in running)
    if backfilling or is_rechecking or (cursor.tries is None and (running or last_run == cursor.last_run)):
        return []

    plan = Plan(audit)
    *work, publication = plan.batches()
    wave = [] if cursor.tries is None else _next_wave(plan, work, running, cursor.tries)
    if not wave and not running:
        cursor.tries, cursor.last_run = None, last_run
        stale = plan.outstanding(publication)
        wave = [stale] if stale.steps and _should_publish_after(instance.get_run_by_id(last_run or "")) else []
    return [
        dg.RunRequest(
            job_name=job_name(batch.job),
            partition_key=batch.key,
            tags=NO_RETRY | {REFRESH_TAG: cursor.refresh},
            asset_selection=[dg.AssetKey(step.asset) for step in batch.steps],
        )
        for batch in wave
    ]


def _should_publish_after(last: dg.DagsterRun | None) -> bool:
    """Not after `tertium run`, which publishes by itself, or after a failed publication, which would repeat forever."""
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
    return digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()])
