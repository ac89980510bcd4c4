"""`tertium backfill`: work for the daemon and its workers, instead of this process."""

import time
from pathlib import Path

import dagster as dg

# Dagster's public interfaces take one range of partitions for each asset, which cannot name a part of the grid.
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.definitions.events import AssetKeyPartitionKey
from dagster._core.execution.backfill import PartitionBackfill
from dagster._core.utils import make_new_backfill_id

from tertium.audit.plan import PUBLICATION, Chosen, Plan
from tertium.audit.preflight import preflight
from tertium.config.audit import Audit
from tertium.progress import notice
from tertium.text import count

from .assembly import build_definitions
from .driver import outstanding_steps
from .instance import dagster_home, open_instance


def submit_backfill(audit: Audit, audit_file: Path, chosen: Chosen) -> str | None:
    """The id of a backfill of the chosen partitions with their upstream work. The sensor publishes when it ends."""
    plan = Plan(audit)
    steps = [step for step in outstanding_steps(plan, chosen) if step.asset not in PUBLICATION]
    if not steps:
        notice("Those partitions are up to date.")
        return None
    preflight(plan, steps)
    partitions = {AssetKeyPartitionKey(dg.AssetKey(step.asset), step.key) for step in steps}
    subset = AssetGraphSubset.from_asset_partition_set(partitions, build_definitions(audit).resolve_asset_graph())
    plan.output.create()
    with open_instance(audit, dagster_home(audit, audit_file)) as instance:
        backfill = PartitionBackfill.from_asset_graph_subset(
            make_new_backfill_id(), time.time(), {}, instance, subset, title=None, description=None, run_config=None
        )
        instance.add_backfill(backfill)
    notice(f"Submitted {count(len(steps), 'partition')}. They run while `tertium ui` does.")
    return backfill.backfill_id
