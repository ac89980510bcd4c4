"""The audit as a Dagster resource: it knows which step an asset is making, and what becomes of its errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dagster as dg

from tertium.audit.plan import Batch, Plan
from tertium.config.audit import Audit
from tertium.errors import InputError, TertiumError, first_line
from tertium.store.output import Step
from tertium.store.partition import Partition
from tertium.studies.registry import STAGES

from .liveness import showing_life

_RETRIES, _FIRST_WAIT_S = 2, 2


@dataclass
class Finished:
    """An asset's value on its way to the IO manager."""

    step: Step
    partition: Partition
    fingerprint: str
    inputs: dict[str, Any]


@dataclass
class Work:
    """One step. Its fingerprint is taken before it starts, so an input that changes meanwhile leaves it stale."""

    plan: Plan
    step: Step
    fingerprint: str

    @property
    def audit(self) -> Audit:
        return self.plan.audit

    @property
    def language(self) -> str:
        return self.step.language or self.audit.source_language

    def result(
        self, partition: Partition, checks: Sequence[dg.AssetCheckResult] = ()
    ) -> dg.MaterializeResult[Finished]:
        metadata = {"dagster/row_count": len(partition.table), "fingerprint": self.fingerprint}
        return dg.MaterializeResult(
            value=Finished(self.step, partition, self.fingerprint, self.plan.inputs(self.step)),
            data_version=dg.DataVersion(partition.content),
            metadata=metadata | {f"blocked: {dataset}": reason for dataset, reason in partition.blocked.items()},
            check_results=checks,
        )


@dataclass
class AuditResource:
    audit: Audit

    @contextmanager
    def work(self, context: dg.AssetExecutionContext) -> Iterator[Work]:
        """A passing fault is tried again, and bad input is not. Either is kept for `tertium status` to show."""
        plan = Plan(self.audit)
        step = step_of(context.asset_key, context.partition_key if context.has_partition_key else None)
        fingerprint = ""
        try:
            # Dagster's blocking checks reach only as far as their own run, and a backfill is many runs.
            if behind := plan.waits_for(Batch("", [step])):
                state = plan.state(behind[0])
                raise InputError(
                    f"{step} needs {behind[0]}, which is {state.name}.\nMaterialize that too, or use `tertium run`."
                )
            plan.output.create()
            fingerprint = plan.fingerprint(step)
            yield Work(plan, step, fingerprint)
        except Exception as error:
            message = str(error) if isinstance(error, TertiumError) else f"{type(error).__name__}: {first_line(error)}"
            plan.output.record_failure(step, fingerprint, message)
            passing = isinstance(error, TertiumError | OSError) and not isinstance(error, InputError)
            if passing and context.retry_number < _RETRIES:
                raise dg.RetryRequested(_RETRIES, _FIRST_WAIT_S * 2**context.retry_number) from error
            raise dg.Failure(message, allow_retries=False) from error


def audit_resource(audit: Audit) -> dg.ResourceDefinition:
    @dg.resource
    def resource(context: dg.InitResourceContext) -> Iterator[AuditResource]:
        with showing_life(context.instance, context.run.run_id if context.run else None):
            yield AuditResource(audit)

    return resource


def step_of(asset: dg.AssetKey, key: str | None) -> Step:
    name = asset.path[-1]
    if name in STAGES:
        return Step(name, part=key and str(key))
    if name == "models":
        return Step(name, model=key)
    return Step(name, *(key.split("|") if key else ()))
