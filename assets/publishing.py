"""When it is too early to publish."""

import dagster as dg

from tertium.audit.kind import SCORES_JOB
from tertium.engine.plan import Plan
from tertium.store.output import Step

from ..resources.audit import DRIVER_TAG
from ..resources.sensing import SENSOR
from .starting import REQUESTS


def is_result(plan: Plan, step: Step) -> bool:
    return plan.stages[step.asset].job == SCORES_JOB or bool(plan.stages[step.asset].study)


def has_nothing_to_publish(plan: Plan) -> bool:
    """A failure is worth publishing, since the report then says what failed."""
    return all(plan.state(step).name in ("stale", "missing") for step in plan.steps() if is_result(plan, step))


def refuse_early_publication(context: dg.AssetExecutionContext, plan: Plan) -> None:
    """A backfill that starts at `requests` reaches the publishing steps before the sensor has made the scores."""
    if DRIVER_TAG in context.run.tags:  # `tertium run` has tried every step by now, and says itself what is missing
        return
    identifier = context.run.tags.get("dagster/backfill")
    backfill = context.instance.get_backfill(identifier) if identifier else None
    if backfill and dg.AssetKey(REQUESTS) in (backfill.asset_selection or ()):
        states = (plan.state(step).name for step in plan.steps() if plan.stages[step.asset].job == SCORES_JOB)
        if "stale" in states or has_nothing_to_publish(plan):
            message = f"The scores are not made yet.\nWait for `{SENSOR}`, which makes them and then publishes."
            raise dg.Failure(message, allow_retries=False)
    if has_nothing_to_publish(plan):
        message = f"There are no current scores to publish.\nMaterialize `{REQUESTS}`, or launch `start_refresh`."
        raise dg.Failure(message, allow_retries=False)
