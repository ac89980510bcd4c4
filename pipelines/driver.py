"""`tertium run`: the audit's Dagster jobs, one after another in this process, with no daemon."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from tertium.audit.config import Audit
from tertium.audit.stages.sampled import keeping_rounds
from tertium.core.errors import TertiumError, first_line
from tertium.core.progress import notice
from tertium.engine.graph import EVERYTHING, Batch, Selection
from tertium.engine.plan import Plan
from tertium.engine.running import preflight
from tertium.models.usage import metered
from tertium.store.output import Output, Step

from .sequence import Watch, in_sequence

if TYPE_CHECKING:
    import dagster as dg

_INTERRUPTIONS = ("Interrupted", "KeyboardInterrupt", "DagsterExecutionInterruptedError")


def outstanding_steps(plan: Plan, chosen: Selection) -> list[Step]:
    """The steps that a run would make. It makes fewer if an earlier step gives the same result as before."""
    batches = plan.batches(chosen)
    steps = [
        step
        for batch in batches[:-1]
        for step in (batch if any(map(plan.why_unfinished, batch.steps)) else plan.outstanding(batch)).steps
    ]
    return steps + (batches[-1] if steps else plan.outstanding(batches[-1])).steps


def run_audit(audit: Audit, audit_file: Path, chosen: Selection = EVERYTHING) -> list[str]:
    """Bring the chosen partitions up to date and publish. Returns the errors of the steps that failed."""
    plan, watch = Plan(audit), Watch(audit, chosen)
    steps = outstanding_steps(plan, chosen)
    with metered(audit.budget), keeping_rounds():
        if not steps and not watch.recheck(watch.refresh):
            if not watch.errors:
                notice("Everything is up to date.")
            return watch.errors
        preflight(plan, steps)

        from .assembly import build_definitions
        from .instance import dagster_home

        definitions = build_definitions(audit)  # it can refuse the schedule, so it comes before anything is written
        plan.output.create()
        batches = in_sequence(audit, chosen, watch)
        return run_batches(audit, definitions, batches, dagster_home(audit, audit_file), watch.refresh) + watch.errors


def run_batches(
    audit: Audit, definitions: "dg.Definitions", batches: Iterable[Batch], home: Path, refresh: str
) -> list[str]:
    """`home` is Dagster's, and `refresh` names these runs."""
    from .dagster_internals import kept_connections
    from .instance import open_instance
    from .interrupts import no_lost_interrupt

    errors = []
    with _storage_errors(home), _only_run(home), open_instance(audit, home) as instance:
        Output(audit.output).sweep()
        for batch in batches:
            now = Plan(audit)
            batch = now.outstanding(batch)
            if batch.steps and not now.waits_for(batch.steps):
                with no_lost_interrupt(), kept_connections(instance):
                    errors += _execute(definitions, instance, batch, refresh, now.output)
    return errors


@contextmanager
def _storage_errors(home: Path) -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        raise TertiumError(
            f"Dagster cannot keep its records in {home}: {first_line(getattr(error, 'orig', error))}.\n"
            "Free some space or fix the permissions, and run again. "
            "If that does not help, delete the folder: it holds only logs."
        ) from None


@contextmanager
def _only_run(home: Path) -> Iterator[None]:
    lock = FileLock(home / "run.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        notice("Another `tertium run` is working on this output. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _execute(
    definitions: "dg.Definitions", instance: "dg.DagsterInstance", batch: Batch, refresh: str, output: Output
) -> list[str]:
    import dagster as dg

    from ..resources.audit import DRIVER_TAG, REFRESH_TAG, failure_message
    from .automation import job_name
    from .instance import NO_RETRY

    began = time.monotonic()
    result = definitions.resolve_job_def(job_name(batch.job)).execute_in_process(
        run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        instance=instance,
        partition_key=batch.key,
        asset_selection=[dg.AssetKey(step.asset) for step in batch.steps],
        tags=NO_RETRY | {DRIVER_TAG: "true", REFRESH_TAG: refresh},
        raise_on_error=False,
    )
    materialized = {event.asset_key.path[-1] for event in result.get_asset_materialization_events() if event.asset_key}
    errors = []
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.error and failure.error.cls_name in _INTERRUPTIONS:
            raise KeyboardInterrupt
        if (
            event.step_key not in materialized
        ):  # a step that was made and then failed a blocking check is reported from its gates
            message = (
                failure.user_failure_data.description if failure.user_failure_data else failure.error_display_string
            )
            step = batch.steps[0]._replace(asset=event.step_key or "")
            errors.append(f"{step} failed: {failure_message(output, step, message)}")
    if any(event.event_type == dg.DagsterEventType.RUN_CANCELED for event in result.all_events):
        raise KeyboardInterrupt
    # Dagster records Ctrl-C between two steps as a failure of the run.
    faults = (event.job_failure_data.error for event in result.all_events if event.is_job_failure)
    if any(fault and fault.cls_name in _INTERRUPTIONS for fault in faults):
        raise KeyboardInterrupt
    done = ", ".join(step.asset for step in batch.steps if step.asset in materialized)
    for line in errors or [f"{done}{f' [{batch.key}]' if batch.key else ''}: {time.monotonic() - began:.1f} s"]:
        notice(line)
    return errors
