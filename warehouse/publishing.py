"""Building the warehouse beside the old one and putting it in its place, so that readers never see half of it."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from tertium.core.errors import first_line
from tertium.core.schema import Schema, View
from tertium.store.files import Location, replacing

_OLDEST_READER = "v1.0.0"  # the DuckDB that must be able to open it


def publish(target: Location, contents: Iterable[tuple[Schema, pa.Table]], views: Iterable[View]) -> None:
    tables = dict(contents)
    with replacing(target) as draft:
        try:
            Path(draft).write_bytes(_empty_warehouse(tuple(tables), tuple(views)))
            with _connected(draft) as database:
                database.begin()
                for schema, rows in tables.items():
                    if len(rows):
                        database.from_arrow(rows.select(list(schema.columns))).insert_into(schema.name)
                database.commit().execute("CHECKPOINT")
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise OSError(first_line(error)) from None
        finally:
            Path(f"{draft}.wal").unlink(missing_ok=True)


def _connected(path: str | Path) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(path, config={"storage_compatibility_version": _OLDEST_READER})


@cache
def _empty_warehouse(tables: tuple[Schema, ...], views: tuple[View, ...]) -> bytes:
    """Made once in a process, since DuckDB takes longer over the columns' comments than over most audits' rows."""
    with TemporaryDirectory() as folder:
        with _connected(path := Path(folder) / "empty.duckdb") as database:
            database.begin()
            for schema in tables:
                database.from_arrow(schema.arrow(())).create(schema.name)
                _comment(database, "TABLE", schema)
            for view in views:
                columns = ", ".join(f'"{name}"' for name in view.columns)
                database.execute(f"CREATE VIEW {view.name} AS SELECT {columns} {view.source}")
                _comment(database, "VIEW", view)
            database.commit().execute("CHECKPOINT")
        return path.read_bytes()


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
