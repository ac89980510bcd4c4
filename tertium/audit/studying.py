"""A study's stage as a step of the plan."""

from dataclasses import replace

from tertium.audit.models import Models
from tertium.audit.plan import Plan
from tertium.store.output import Step
from tertium.store.partition import Partition
from tertium.studies.registry import STAGES
from tertium.studies.stage import Made, Task


def study_task(plan: Plan, step: Step, models: Models) -> Task:
    # A partition of the audit holds several datasets, and marks the rows of a blocked one itself.
    usable = [
        other
        for other in plan.upstream(step)
        if plan.state(other).is_current and not (other.asset in STAGES and plan.blocked(other))
    ]
    return Task(plan.audit, step.key or "", models, plan.locate, plan.output, usable)


def make_stage(plan: Plan, step: Step, models: Models) -> Partition:
    """What comes after a blocked partition is empty, and blocked for the same reason."""
    stage = STAGES[step.asset]
    blocked = {name: why for other in plan.upstream(step) for name, why in plan.blocked(other).items()}
    if blocked and not stage.gathers:
        return replace(stage.partition(Made()), blocked=blocked)
    return stage.partition(stage.make(study_task(plan, step, models)))
