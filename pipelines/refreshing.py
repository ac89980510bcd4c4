"""The job that starts a refresh, and its schedule. The sensor then launches the work."""

from pathlib import Path

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.samples import forget_unfinished
from tertium.audit.stages.rechecking import has_changed, hosted_models
from tertium.core.errors import InputError, TertiumError
from tertium.core.hashing import digest
from tertium.engine.plan import Plan
from tertium.registry import KINDS, load_audit

from ..resources.sensing import SENSOR, require_sensor

REFRESH_JOB = "start_refresh"
RELOAD = (
    "The audit file's models, languages or steps have changed since Dagster loaded it.\n"
    "Press Reload definitions, and try again."
)
# A run reads the audit file anew, and gets its job's tags from the definitions that the UI and the sensor have.
_STEPS_TAG = "tertium/steps"


def refresh_job(loaded: Plan) -> dg.JobDefinition:
    @dg.op(required_resource_keys={"audit"})
    def tick(context: dg.OpExecutionContext) -> None:
        """Asks each hosted model a sample of its stored prompts again, to see whether it has changed."""
        audit, errors = context.resources.audit, []
        require_sensor(context.instance)
        if context.run.tags.get(_STEPS_TAG) not in (None, digest(loaded.steps())):
            raise dg.Failure(RELOAD, allow_retries=False)
        forget_unfinished(loaded.output)
        for model in hosted_models(audit):
            try:
                has_changed(audit, KINDS, model, context.run.run_id)
            except TertiumError as error:
                errors.append(f"The recheck of {model.name} failed: {error}")
        if errors:
            raise dg.Failure("\n".join(errors), allow_retries=False)
        plan = Plan(audit)
        due = sum(map(plan.is_due, plan.steps()))
        context.log.info(f"`{SENSOR}` launches the {due:,} steps that are due." if due else "Everything is up to date.")

    @dg.job(
        name=REFRESH_JOB,
        executor_def=dg.in_process_executor,
        tags={_STEPS_TAG: digest(loaded.steps())},
        description=(
            "Brings the whole audit up to date. It checks whether a model behind an API has changed. "
            f"The sensor `{SENSOR}` then launches runs for whatever is stale or missing, and publishes `report`."
        ),
    )
    def start_refresh() -> None:
        tick()

    return start_refresh


def refresh_schedules(audit: Audit, audit_file: Path | None, job: dg.JobDefinition) -> list[dg.ScheduleDefinition]:
    if audit.schedule is None:
        return []

    def refresh() -> dg.RunRequest | dg.SkipReason:
        plan = Plan(load_audit(audit_file) if audit_file else audit)
        if not any(map(plan.is_due, plan.steps())) and not hosted_models(plan.audit):
            return dg.SkipReason("Everything is up to date.")
        return dg.RunRequest()

    try:
        schedule = dg.schedule(
            job=job,
            cron_schedule=audit.schedule.cron,
            execution_timezone=audit.schedule.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
            description=(
                "Brings the bias audit up to date at the times in the audit file's `[schedule]`. Models run only on "
                "what has changed. A model behind an API is asked a sample again each time, which costs requests."
            ),
        )(refresh)
    except dg.DagsterInvalidDefinitionError:
        raise InputError(f"schedule.cron: `{audit.schedule.cron}` is not a cron line.\nCheck its ranges.") from None
    return [schedule]
