"""The table that says what produced each partition."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from tertium.core.schema import STUDY, Row, Schema, integer, quoted, text
from tertium.engine.task import Task
from tertium.models.secrets import without_secrets
from tertium.store.output import Step

PROVENANCE = Schema(
    "provenance",
    "What produced a partition, or why it is absent from the tables.",
    asset=text("The Dagster asset."),
    partition=text("Its partition key: a language, a model, `language|model`, or a study's own."),
    status=text("`done`, `partial`, `stale`, `blocked`, `failed` or `missing`."),
    reason=quoted("Why it is not done."),
    fingerprint=text("A digest of all its inputs."),
    rows=integer("Its number of rows."),
    created=text("When it was written, in UTC."),
    inputs=text("Its settings, file checksums and model revisions, as JSON."),
    versions=text("The versions of Tertium and the libraries that wrote it, as JSON."),
    **STUDY,
)


def provenance_rows(task: Task, steps: Iterable[Step]) -> Iterator[Row]:
    for step in steps:
        state, header = task.state(step), task.header(step)
        row: Row = {"asset": step.asset, "partition": step.key, "status": state.name, "reason": state.reason}
        row["study"] = task.stages[step.asset].study
        if header and state.is_current:
            row |= {"fingerprint": header.fingerprint, "rows": header.rows, "created": header.created}
            row |= {name: json.dumps(getattr(header, name), ensure_ascii=False) for name in ("inputs", "versions")}
        yield row


def with_secrets_hidden(steps: pa.Table) -> pa.Table:
    """A `provenance` table that an earlier release stored has an endpoint's secrets in `inputs`."""
    cells = steps["inputs"].to_pylist()
    hidden = [cell and json.dumps(without_secrets(json.loads(cell)), ensure_ascii=False) for cell in cells]
    return steps.set_column(steps.column_names.index("inputs"), "inputs", pa.array(hidden, pa.string()))
