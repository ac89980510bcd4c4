"""Building the warehouse beside the old one and putting it in its place, so that readers never see half of it."""

from collections.abc import Iterable
from pathlib import Path

import duckdb
import pyarrow as pa

from tertium.core.errors import first_line
from tertium.core.schema import Schema, View
from tertium.store.files import Location, replacing

_OLDEST_READER = "v1.0.0"  # the DuckDB that must be able to open it


def publish(target: Location, contents: Iterable[tuple[Schema, pa.Table]], views: Iterable[View]) -> None:
    with replacing(target) as draft:
        try:
            with duckdb.connect(draft, config={"storage_compatibility_version": _OLDEST_READER}) as database:
                database.begin()
                for schema, rows in contents:
                    database.from_arrow(rows).create(schema.name)
                    _comment(database, "TABLE", schema)
                for view in views:
                    columns = ", ".join(f'"{name}"' for name in view.columns)
                    database.execute(f"CREATE VIEW {view.name} AS SELECT {columns} {view.source}")
                    _comment(database, "VIEW", view)
                database.commit().execute("CHECKPOINT")
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise OSError(first_line(error)) from None
        finally:
            Path(f"{draft}.wal").unlink(missing_ok=True)


def _comment(database: duckdb.DuckDBPyConnection, what: str, schema: Schema) -> None:
    """Users' text travels as Arrow data. Only the schema's own names and comments are written into SQL."""
    comments = [f"COMMENT ON {what} {schema.name} IS {_literal(schema.comment)}"]
    comments += [
        f'COMMENT ON COLUMN {schema.name}."{name}" IS {_literal(column.comment)}'
        for name, column in schema.columns.items()
    ]
    database.execute("; ".join(comments))


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
