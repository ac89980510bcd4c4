"""A table's columns, defined once for frames, Parquet files, the warehouse and the docs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa


class Column(NamedTuple):
    type: pa.DataType
    comment: str


def text(comment: str) -> Column:
    return Column(pa.string(), comment)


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


@dataclass(frozen=True)
class Schema:
    name: str
    comment: str
    columns: dict[str, Column]

    def frame(self, rows: Iterable[Mapping[str, Any]] = ()) -> pd.DataFrame:
        """A frame with exactly these columns. Absent values and NaN are null."""
        rows = list(rows)
        arrays = {
            name: pa.array([row.get(name) for row in rows], column.type, from_pandas=True)
            for name, column in self.columns.items()
        }
        return to_pandas(pa.table(arrays))

    def arrow(self, frame: pd.DataFrame) -> pa.Table:
        """A frame's values in exactly these columns and types."""
        arrays = {
            name: pa.array(frame[name], from_pandas=True).cast(column.type)
            if name in frame
            else pa.nulls(len(frame), column.type)
            for name, column in self.columns.items()
        }
        return pa.table(arrays)

    def concat(self, frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return to_pandas(pa.concat_tables([self.arrow(frame) for frame in (self.frame(), *frames)]))


def to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as dicts of Python values, with None for every kind of null."""
    columns = [frame[name].astype(object).where(frame[name].notna(), None).tolist() for name in frame.columns]
    names = [str(name) for name in frame.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
