"""The IO manager: each partition is one Parquet file in the output folder."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import dagster as dg

from tertium.audit.config import Audit
from tertium.core.errors import TertiumError
from tertium.engine.plan import Plan
from tertium.store.output import Output, Step
from tertium.store.partition import Partition


@dataclass
class Finished:
    """An asset's value on its way to the IO manager."""

    step: Step
    partition: Partition
    fingerprint: str
    inputs: dict[str, Any]

    def write(self, output: Output) -> None:
        try:
            self.partition.write(output.path(self.step), self.fingerprint, self.inputs)
        except TertiumError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        output.clear_failure(self.step)


class PartitionIOManager(dg.IOManager):
    def __init__(self, audit: Audit) -> None:
        self._audit, self._output = audit, Output(audit.output)

    def handle_output(self, context: dg.OutputContext, obj: Finished) -> None:
        obj.write(self._output)

    def load_input(self, context: dg.InputContext) -> SimpleNamespace:
        """For a user's own asset that takes a partition of ours as an input: its `table`, and what is `blocked`."""
        plan, key = Plan(self._audit), context.asset_partition_key if context.has_asset_partitions else None
        step = plan.require_current(plan.step(context.asset_key.path[-1], key))
        return SimpleNamespace(table=plan.output.read(step), blocked=plan.blocked(step))
