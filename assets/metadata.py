"""What the UI shows of an asset: its files, its columns, and for the report the answers."""

from typing import Any

import dagster as dg

from tertium.audit.answers.scorecard import Answers
from tertium.audit.answers.sentences import is_unread
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.schema import POOLED, Schema
from tertium.engine.plan import Plan
from tertium.engine.provenance import PROVENANCE
from tertium.engine.stage import Stage
from tertium.registry import TABLES
from tertium.store.files import Location

from ..resources.partitions_io import Finished
from ..warehouse.answers import answers_markdown

Metadata = dict[str, Any]


def column_metadata(stage: Stage, plan: Plan) -> Metadata:
    """The columns of the asset's tables. The warehouse has those that this audit fills."""
    if stage.name == "report":
        return {}
    if stage.name == "warehouse":
        filled = [FINDINGS, GATES, PROVENANCE, *(table for planned in plan.stages.values() for table in planned.tables)]
        tables = [table for table in TABLES if table in filled or table.name == "publications"]
        return {f"table {table.name}": _columns(table) for table in tables}
    main, *others = stage.tables
    return {"dagster/column_schema": _columns(main)} | {f"table {table.name}": _columns(table) for table in others}


def partition_metadata(plan: Plan, finished: Finished) -> Metadata:
    if finished.step.asset == "warehouse":
        return {"path": _path(plan.output.warehouse), "to query it": 'tertium sql "show tables"'}
    partition, item_text = finished.partition, plan.audit.report.item_text
    return {
        "path": _path(plan.output.path(finished.step)),
        "dagster/row_count": len(partition.table),
        "fingerprint": finished.fingerprint,
    } | {f"blocked: {name}": why if item_text else "It failed a check." for name, why in partition.blocked.items()}


def report_metadata(plan: Plan, answers: Answers) -> Metadata:
    """Dagster plots each number over time. A model that cannot read a language has no figure there."""
    output = plan.output
    files = {"path": output.report, "model card": output.model_card, "summary": output.summary}
    biases = {
        f"bias: {row['model']} / {row['dataset']} / {row['language']}": float(row["bias"])
        for rows in answers.values()
        for row in rows["preferences"]
        if row["bias"] is not None and not is_unread(row) and row["verdict"] != "insufficient_data"
        if POOLED not in (row["model"], row["dataset"])
    }
    shown = {"answers": dg.MetadataValue.md(answers_markdown(plan, answers))}
    return shown | {name: _path(file) for name, file in files.items()} | biases


def _path(file: Location) -> dg.MetadataValue:
    return dg.MetadataValue.path(str(file))


def _columns(table: Schema) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(name, str(column.type), column.comment) for name, column in table.columns.items()]
    )
