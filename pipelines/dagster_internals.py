"""All that Tertium takes from Dagster's private modules. pyproject.toml pins Dagster's minor version because of it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg
import sqlalchemy
import sqlalchemy.event
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.definitions.assets.graph.asset_graph_subset import AssetGraphSubset
from dagster._core.definitions.events import AssetKeyPartitionKey
from dagster._core.execution.backfill import PartitionBackfill
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.utils import make_new_backfill_id

from tertium.store.output import Step

_BUSY_SECONDS = 30
# dagster.yaml's documented way to leave stderr alone names a private module.
NO_LOG_CAPTURE = {
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}


@contextmanager
def kept_connections(instance: dg.DagsterInstance) -> Iterator[None]:
    """Keep the event log's SQLite files open. Dagster would open and sync one several times for each event."""
    storage = instance.event_log_storage
    if type(storage) is not SqliteEventLogStorage:
        yield
        return
    engines: dict[str, sqlalchemy.Engine] = {}
    usual = storage._connect

    @contextmanager
    def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in engines:
            with usual(shard):  # it creates the tables
                options = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
                engines[shard] = sqlalchemy.create_engine(storage.conn_string_for_shard(shard), connect_args=options)
                # With a write-ahead log, a power cut can then lose the last events, and cannot damage the file.
                sqlalchemy.event.listen(
                    engines[shard], "connect", lambda sqlite, _: sqlite.execute("PRAGMA synchronous=1")
                )
        with storage._db_lock, engines[shard].begin() as connection:
            yield connection

    storage._connect = connect
    try:
        yield
    finally:
        del storage._connect
        for engine in engines.values():
            engine.dispose()


def evaluation_of(result: dg.AssetCheckResult, materialization: dg.EventLogRecord) -> dg.AssetCheckEvaluation:
    """Name the checked materialization. Dagster would compare times in whole seconds, and could hide the result."""
    assert materialization.asset_key
    target = AssetCheckEvaluationTargetMaterializationData(
        storage_id=materialization.storage_id, run_id=materialization.run_id, timestamp=materialization.timestamp
    )
    return dg.AssetCheckEvaluation(
        materialization.asset_key,
        result.check_name or "",
        result.passed,
        target_materialization_data=target,
        severity=result.severity,
        description=result.description,
    )


def add_backfill(instance: dg.DagsterInstance, definitions: dg.Definitions, steps: Iterable[Step]) -> str:
    """Dagster's public interfaces take one range of partitions for each asset, which cannot name a part of the grid."""
    partitions = {AssetKeyPartitionKey(dg.AssetKey(step.asset), step.key) for step in steps}
    subset = AssetGraphSubset.from_asset_partition_set(partitions, definitions.resolve_asset_graph())
    backfill = PartitionBackfill.from_asset_graph_subset(
        make_new_backfill_id(), time.time(), {}, instance, subset, title=None, description=None, run_config=None
    )
    instance.add_backfill(backfill)
    return backfill.backfill_id
