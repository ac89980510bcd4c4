"""Read-only queries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

import tertium
from tertium.core.errors import InputError, TertiumError, first_line
from tertium.store.files import Location

# A read-only database would still let COPY write other files.
_LOCKED = {"enable_external_access": "false", "autoinstall_known_extensions": "false", "lock_configuration": "true"}


def saved_queries() -> dict[str, str]:
    """The warehouse's own, and those in the folder of each kind and study."""
    paths = [*Path(__file__).parent.glob("queries/*.sql"), *Path(tertium.__file__).parent.glob("*/*/queries/*.sql")]
    return dict(sorted((path.stem, path.read_text(encoding="utf-8")) for path in paths))


def query(warehouse: Location, sql: str) -> pa.Table:
    """The result of SQL, or of the saved query of that name."""
    saved = saved_queries()
    with _connected(warehouse) as database:
        try:
            statements = database.extract_statements(saved.get(sql, sql))
            if len(statements) != 1 or statements[0].type not in (
                duckdb.StatementType.SELECT,
                duckdb.StatementType.EXPLAIN,
            ):
                raise InputError("The warehouse is read-only here, and takes one query at a time.\nGive one SELECT.")
            return database.sql(statements[0]).to_arrow_table()
        except duckdb.Error as error:
            cause = "\n".join(str(error).strip().splitlines()[:6])
            raise InputError(
                f"{cause}\n`show tables` lists the tables. The saved queries are: {', '.join(saved)}."
            ) from None


def every_table(warehouse: Location) -> dict[str, pa.Table]:
    """All of one publication, even if another is published meanwhile."""
    with _connected(warehouse) as database:
        names = [name for (name,) in database.sql("SELECT table_name FROM duckdb_tables()").fetchall()]
        return {name: database.table(name).to_arrow_table() for name in names}


@contextmanager
def table_reader(warehouse: Location) -> Iterator[Callable[[str], pa.Table | None]]:
    """Read tables and views by name, or None if there is none. Opening the file takes longer than most reads."""
    with _connected(warehouse) as database:
        names = {name for (name,) in database.sql("SHOW TABLES").fetchall()}

        def read(name: str) -> pa.Table | None:
            try:
                return database.sql(f'FROM "{name}"').to_arrow_table() if name in names else None
            except duckdb.Error as error:
                raise InputError(
                    f"{name} cannot be read from {warehouse}: {first_line(error)}\n"
                    "If the file is damaged, delete it and run again."
                ) from None

        yield read


@contextmanager
def _connected(warehouse: Location) -> Iterator[duckdb.DuckDBPyConnection]:
    if not warehouse.exists():
        raise InputError(f"There is no warehouse at {warehouse}.\nMake it with `tertium run`.")
    with TemporaryDirectory() as folder:
        path = warehouse if isinstance(warehouse, Path) else Path(folder) / warehouse.name
        if not isinstance(warehouse, Path):
            warehouse.fs.get_file(warehouse.path, str(path))
        try:
            database = duckdb.connect(path, read_only=True, config={**_LOCKED})
        except duckdb.Error as error:
            raise TertiumError(
                f"{warehouse} cannot be opened: {first_line(error)}\n"
                "Close any program that has it open for writing. If it is damaged, delete it and run again."
            ) from None
        with database:
            yield database
