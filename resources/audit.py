"""The audit as a Dagster resource, and what becomes of a step's errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from tertium.audit.config import Audit
from tertium.core.errors import InputError, TertiumError, first_line
from tertium.engine.plan import Plan
from tertium.models.usage import METER
from tertium.store.output import Output, Step

from .liveness import heartbeat

REFRESH_TAG = "tertium/refresh"  # the runs that share its value recheck a hosted model only once
DRIVER_TAG = "tertium/driver"  # on the runs of `tertium run`
WITHHELD = "The error may quote an item, so `item_text = false` keeps it out of this log. Use `tertium status`."


class Interrupted(dg.DagsterError):
    """Dagster's retry policy would start an interrupted step again. It leaves errors of its own class alone."""


def audit_resource(audit: Audit) -> dg.ResourceDefinition:
    @dg.resource
    def resource(context: dg.InitResourceContext) -> Iterator[Audit]:
        METER.budget = audit.budget
        with heartbeat(context.instance, context.run.run_id if context.run else None):
            yield audit

    return resource


def refresh_of(run: dg.DagsterRun) -> str:
    return run.tags.get(REFRESH_TAG) or run.tags.get("dagster/backfill") or run.run_id


@contextmanager
def attempt(plan: Plan, step: Step) -> Iterator[str]:
    """Yield the step's fingerprint. Record any error for `tertium status`, and allow retries for a transient one."""
    fingerprint = ""
    try:
        # Dagster's blocking checks reach only as far as their own run, and a backfill is many runs.
        if needed := next(iter(plan.waits_for([step])), None):
            state = plan.state(needed).name
            remedy = "Materialize it with all its upstream assets, or use `tertium run`."
            raise InputError(f"{step} needs {needed}, which is {state}.\n{remedy}")
        plan.output.create()
        # Taken before the work, so that an input that changes meanwhile leaves the partition stale.
        yield (fingerprint := plan.fingerprint(step))
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        raise Interrupted from None
    except Exception as error:
        message = str(error) if isinstance(error, TertiumError) else f"{type(error).__name__}: {first_line(error)}"
        plan.output.record_failure(step, fingerprint, message)
        is_transient = isinstance(error, TertiumError | OSError) and not isinstance(error, InputError)
        if plan.audit.report.item_text:
            raise dg.Failure(message, allow_retries=is_transient) from error
        failure = dg.Failure(WITHHELD, allow_retries=is_transient)
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # Dagster logs the context even where Python hides it


def failure_message(output: Output, step: Step, logged: str | None) -> str | None:
    """A failed step's error for the terminal, given what Dagster's log has of it."""
    return (output.last_failure(step) or logged) if logged == WITHHELD else logged
