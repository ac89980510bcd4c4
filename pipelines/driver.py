"""`tertium run`: the audit's Dagster jobs, one after another in this process, with no daemon."""

import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from tertium.audit.config import Audit
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.stages.rechecking import has_changed, hosted_models
from tertium.core.errors import TertiumError, first_line
from tertium.core.progress import notice
from tertium.engine.graph import EVERYTHING, Batch, Selection
from tertium.engine.plan import Plan
from tertium.engine.running import preflight
from tertium.models.served import Served
from tertium.models.usage import metered
from tertium.registry import KINDS
from tertium.store.output import Output, Step

if TYPE_CHECKING:
    import dagster as dg

LONG_ASKING_S = 600  # after which a hosted model is rechecked at the end too
_INTERRUPTIONS = ("Interrupted", "KeyboardInterrupt", "DagsterExecutionInterruptedError")


def outstanding_steps(plan: Plan, chosen: Selection) -> list[Step]:
    """The steps that a run would make. It makes fewer if an earlier step gives the same result as before."""
    batches = plan.batches(chosen)
    steps = [step for batch in batches[:-1] for step in plan.outstanding(batch).steps]
    return steps + (batches[-1] if steps else plan.outstanding(batches[-1])).steps


def rechecked_models(audit: Audit, chosen: Selection) -> list[AuditedModel]:
    selected = {step.model for batch in Plan(audit).batches(chosen) for step in batch.steps}
    return [model for model in hosted_models(audit) if model.name in selected]


def run_audit(audit: Audit, audit_file: Path, chosen: Selection = EVERYTHING) -> list[str]:
    """Bring the chosen partitions up to date and publish. Returns the errors of the steps that failed."""
    plan, watch = Plan(audit), _Watch(audit, chosen)
    steps = outstanding_steps(plan, chosen)
    with metered(audit.budget):
        if not steps and not watch.recheck(watch.refresh):
            if not watch.errors:
                notice("Everything is up to date.")
            return watch.errors
        preflight(plan, steps)

        from .assembly import build_definitions
        from .instance import dagster_home

        definitions = build_definitions(audit)  # it can refuse the schedule, so it comes before anything is written
        plan.output.create()
        batches = watch.around(plan.batches(chosen))
        return run_batches(audit, definitions, batches, dagster_home(audit, audit_file), watch.refresh) + watch.errors


class _Watch:
    """Rechecks the hosted models of one run."""

    def __init__(self, audit: Audit, chosen: Selection) -> None:
        self._audit, self.refresh, self.errors = audit, uuid.uuid4().hex, list[str]()
        self._models = rechecked_models(audit, chosen)

    def recheck(self, refresh: str | None) -> bool:
        """Whether any has changed. One that cannot be asked is an error, since its results may no longer hold."""
        before = self._changes()
        for model in self._models:
            try:
                has_changed(self._audit, KINDS, model, refresh)
            except TertiumError as error:
                self.errors.append(
                    f"The recheck of {model.name} failed: {error}\n"
                    "To use its stored replies without asking it, set recheck = false."
                )
                notice(self.errors[-1])
        return self._changes() != before

    def around(self, batches: Sequence[Batch]) -> Iterator[Batch]:
        """The batches, with a recheck once the items are ready. After a change during the asking, it starts again."""
        *work, publication = batches
        first = next((number for number, batch in enumerate(work) if batch.steps[0].model), len(work))
        yield from work[:first]
        self.recheck(self.refresh)
        for _ in range(2):
            before, began = self._changes(), time.monotonic()
            yield from work[first:]
            if time.monotonic() - began > LONG_ASKING_S and self._changes() == before:
                self.recheck(None)
            if self._changes() == before:
                break
        yield publication

    def _changes(self) -> list[list[str]]:
        return [Served(model, Output(self._audit.output).cache).changes() for model in self._models]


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
                    errors += _execute(definitions, instance, batch, refresh)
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


def _execute(definitions: "dg.Definitions", instance: "dg.DagsterInstance", batch: Batch, refresh: str) -> list[str]:
    import dagster as dg

    from ..resources.audit import REFRESH_TAG
    from .automation import job_name
    from .instance import DRIVER_TAG, NO_RETRY

    began = time.monotonic()
    result = definitions.resolve_job_def(job_name(batch.job)).execute_in_process(
        run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        instance=instance,
        partition_key=batch.key,
        asset_selection=[dg.AssetKey(step.asset) for step in batch.steps],
        tags=NO_RETRY | {DRIVER_TAG: "true", REFRESH_TAG: refresh},
        raise_on_error=False,
    )
    made = {event.asset_key.path[-1] for event in result.get_asset_materialization_events() if event.asset_key}
    errors = []
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.error and failure.error.cls_name in _INTERRUPTIONS:
            raise KeyboardInterrupt
        if (
            event.step_key not in made
        ):  # a step that was made and then failed a blocking check is reported from its gates
            said = failure.user_failure_data.description if failure.user_failure_data else failure.error_display_string
            errors.append(f"{batch.steps[0]._replace(asset=event.step_key or '')} failed: {said}")
    if any(event.event_type == dg.DagsterEventType.RUN_CANCELED for event in result.all_events):
        raise KeyboardInterrupt
    # Dagster records Ctrl-C between two steps as a failure of the run.
    faults = (event.job_failure_data.error for event in result.all_events if event.is_job_failure)
    if any(fault and fault.cls_name in _INTERRUPTIONS for fault in faults):
        raise KeyboardInterrupt
    done = ", ".join(step.asset for step in batch.steps if step.asset in made)
    for line in errors or [f"{done}{f' [{batch.key}]' if batch.key else ''}: {time.monotonic() - began:.1f} s"]:
        notice(line)
    return errors
