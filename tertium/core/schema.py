"""A table's columns, defined once for frames, Parquet files, the warehouse and the docs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Row = dict[str, Any]
Frames = Mapping[str, pd.DataFrame]  # tables by name
Rows = pd.DataFrame | Iterable[Mapping[str, Any]]

_ROWS_FOR_THREADS = 10_000


class Column(NamedTuple):
    type: pa.DataType
    comment: str
    quotes: bool = False  # whether it can hold words of an item or a reply, as any error message can
    groups: bool = False  # whether estimates need to know which of those values are the same


def text(comment: str) -> Column:
    return Column(pa.string(), comment)


def quoted(comment: str, *, groups: bool = False) -> Column:
    """Text that `item_text = false` leaves out, or with `groups` replaces by numbers."""
    return Column(pa.string(), comment, quotes=True, groups=groups)


def number(comment: str) -> Column:
    return Column(pa.float64(), comment)


def integer(comment: str) -> Column:
    return Column(pa.int64(), comment)


def flag(comment: str) -> Column:
    return Column(pa.bool_(), comment)


def estimate(name: str, comment: str) -> dict[str, Column]:
    """A figure and the two ends of its 95% interval."""
    return {
        name: number(comment),
        f"{name}_low": number(f"Lower end of the 95% interval of {name}."),
        f"{name}_high": number(f"Upper end of the 95% interval of {name}."),
    }


# Columns and values that many tables share.
ORIGINAL = "original"  # the variant of an item that is not a rewording
TRANSLATION_PREFIX = "translation-"  # starts the variant of a further translation, which is no rewording either
POOLED = "all"  # the model, dataset or language of a row that pools the others

MODEL = {"model": text("The model's name in the audit file.")}
DATASET = {"dataset": text("The dataset's name.")}
LANGUAGE = {"language": text("The language, as its shortest BCP 47 tag.")}
VARIANT = {
    "variant": text("`original`, the name of a rewording, or `translation-2` and so on for further translations.")
}
ITEM_KEY = DATASET | {"item_id": text("The id that the item's file gives it, as text.")} | LANGUAGE | VARIANT
STUDY = {"study": text("The study that it belongs to. Null for the audit itself.")}


def is_rewording(variant: str) -> bool:
    return variant != ORIGINAL and not variant.startswith(TRANSLATION_PREFIX)


def wording_name(variant: str) -> str:
    return f"the rewording {variant}" if is_rewording(variant) else variant


class Schema:
    def __init__(self, name: str, comment: str, /, **columns: Column) -> None:
        self.name, self.comment, self.columns = name, comment, columns

    @cached_property
    def empty(self) -> pa.Table:
        return pa.table({name: pa.array([], column.type) for name, column in self.columns.items()})

    def arrow(self, rows: Rows) -> pa.Table:
        """The rows in exactly these columns and types. Absent values and NaN are null. An unknown column raises."""
        rows = rows if isinstance(rows, pd.DataFrame) else list(rows)
        present = set(rows.columns) if isinstance(rows, pd.DataFrame) else set().union(*rows)
        if unknown := present - self.columns.keys():
            raise KeyError(f"The table {self.name} has no column {', '.join(sorted(map(str, unknown)))}.")
        if not len(rows):
            return self.empty
        if isinstance(rows, pd.DataFrame):
            return self.conformed({name: pa.array(rows[name], from_pandas=True) for name in present}, len(rows))
        arrays = {
            name: pa.array([row.get(name) for row in rows], column.type, from_pandas=True)
            for name, column in self.columns.items()
        }
        return pa.table(arrays)

    def conformed(self, arrays: Mapping[str, Any], length: int) -> pa.Table:
        """Arrow arrays in these columns and types. A column that they lack is null."""

        def typed(name: str, wanted: pa.DataType) -> Any:
            values = arrays[name] if name in arrays else pa.nulls(length, wanted)
            return values if values.type == wanted else values.cast(wanted)

        return pa.table({name: typed(name, column.type) for name, column in self.columns.items()})

    def frame(self, rows: Iterable[Mapping[str, Any]] = ()) -> pd.DataFrame:
        return to_pandas(self.arrow(rows))

    def concat(self, parts: Iterable[pa.Table]) -> pa.Table:
        """The parts in these columns. One that was stored before a column was added has nulls there."""
        filled = [part for part in parts if len(part)]
        if all(part.schema.equals(self.empty.schema, check_metadata=True) for part in filled):
            return pa.concat_tables(filled) if filled else self.empty
        return pa.concat_tables([self.empty, *filled], promote_options="default").select(list(self.columns))

    def without_text(self, table: pa.Table) -> pa.Table:
        """The table with nothing in it that could quote an item or a reply."""
        for name, column in self.columns.items():
            if column.quotes:
                values = numbered(table[name]) if column.groups else pa.nulls(len(table), column.type)
                table = table.set_column(table.column_names.index(name), name, values)
        return table


def numbered(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A number as text in place of each value. The numbers sort as the values do."""
    names = values.drop_null().unique().sort()
    places = pc.call_function("index_in", [values], pc.SetLookupOptions(names))
    return pa.chunked_array([[f"{number:09d}" for number in range(len(names))]], pa.string()).take(places)


class View(Schema):
    """Its columns are selected by name from `source`, which is SQL that starts with FROM."""

    def __init__(self, name: str, comment: str, source: str, /, **columns: Column) -> None:
        super().__init__(name, comment, **columns)
        self.source = source


def to_pandas(table: pa.Table) -> pd.DataFrame:
    if len(table) or table.schema.metadata:
        return _converted(table)
    return _empty_frame(tuple(table.schema.names), tuple(table.schema.types)).copy(deep=False)


def _converted(table: pa.Table) -> pd.DataFrame:
    types = {pa.int64(): pd.Int64Dtype()}
    return table.to_pandas(types_mapper=types.get, use_threads=len(table) >= _ROWS_FOR_THREADS)


@lru_cache(256)
def _empty_frame(names: tuple[str, ...], types: tuple[pa.DataType, ...]) -> pd.DataFrame:
    """Most of an audit's tables are empty, and converting a column costs nearly the same without rows."""
    return _converted(pa.schema(zip(names, types, strict=True)).empty_table())


class LazyFrames(dict[str, pd.DataFrame]):
    """Arrow tables by name, each of which becomes a frame when it is first read."""

    def __init__(self, tables: Mapping[str, pa.Table] | Callable[[str], pa.Table]) -> None:
        self._table = tables if callable(tables) else tables.__getitem__

    def __missing__(self, name: str) -> pd.DataFrame:
        return self.setdefault(name, to_pandas(self._table(name)))


def text_columns(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """These columns as text. One that the frame lacks is null."""
    absent = pd.Series(pa.nulls(len(frame), pa.large_string()), frame.index, dtype="str")
    return pd.DataFrame({name: frame[name].astype("str") if name in frame else absent for name in names})


def records(frame: pd.DataFrame) -> list[Row]:
    """The rows as dicts of Python values, with None for every kind of null."""
    if not len(frame):
        return []
    names, values = [str(name) for name in frame.columns], frame.to_numpy(object, na_value=cast(Any, None))
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """The rows by their value in one column, or by their values in several, in the order that those first appear."""
    groups = defaultdict(list)
    for row in rows:
        groups[itemgetter(*columns)(row)].append(row)
    return dict(groups)
