"""What the checks decided, as part of a partition."""

import json
from collections.abc import Iterable

from tertium import tables
from tertium.items.item import ORIGINAL
from tertium.quality.gate import Outcome
from tertium.store.partition import VALIDATIONS, Partition
from tertium.tables import Row


def with_outcome(partition: Partition, outcome: Outcome) -> Partition:
    partition.blocked = blocked_datasets(outcome.gates) | partition.blocked
    results = [{"result": json.dumps(validation.result)} for validation in outcome.validations]
    return (
        partition.beside(tables.FINDINGS, outcome.findings)
        .beside(tables.GATES, outcome.gates)
        .beside(VALIDATIONS, results)
    )


def blocked_datasets(gates: Iterable[Row]) -> dict[str, str]:
    """The first reason for each blocked dataset. A blocked rewording takes only itself out."""
    blocking = [gate for gate in gates if gate["outcome"] == "blocked" and gate["variant"] == ORIGINAL]
    return {gate["dataset"]: gate["detail"] for gate in reversed(blocking)}
