"""A table whose columns are found by their usual names, or by the user's mapping."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from tertium.core.errors import InputError, suggest
from tertium.files.arrow_texts import ArrowRows
from tertium.files.grid import Table, column_name
from tertium.files.reading import read_table

Names = Mapping[str, Sequence[str]]  # for each field, its possible column names, in order of preference


@dataclass(frozen=True)
class Fields:
    table: Table
    column_of: dict[str, str]  # the column of each field that has one

    def __contains__(self, field: str) -> bool:
        return field in self.column_of

    def __getitem__(self, field: str) -> list[str | None]:
        """A field's values, all None where the file has no column for it."""
        return self.column(self.column_of[field]) if field in self else [None] * len(self.table.rows)

    def column(self, name: str) -> list[str | None]:
        rows = self.table.rows
        if isinstance(rows, ArrowRows) and name in self.table.columns:
            return rows.texts[name].to_numpy().tolist()
        values = [row.get(name) for row in rows]
        if nested := set(map(type, values)) - {str, type(None)}:
            row = next(index for index, value in enumerate(values) if type(value) in nested)
            raise self.table.error(row, f"`{name}` holds a list or an object.\nPut one value there.")
        return values

    def filled(self, field: str) -> list[str]:
        values = self[field]
        if None in values:
            row = values.index(None)
            raise self.table.error(row, f"`{self.column_of[field]}` is empty.\nFill it in, or delete the row.")
        return cast(list[str], values)

    def require(self, *fields: str) -> None:
        if missing := [field for field in fields if field not in self]:
            example = ", ".join(f'{field} = "..."' for field in missing)
            raise InputError(
                f"{self.table.path}: cannot tell which column holds the {missing[0]}.\n"
                f"Its columns are: {', '.join(self.table.columns[:30])[:600]}.\n"
                f"Rename it, or map it: columns = {{ {example} }}."
            )


def read_fields(
    path: Path,
    names: Names,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    *,
    also: Iterable[str] = (),
    only_known: bool = False,
) -> Fields:
    """`also` names other columns to expect. With `only_known`, a large file's other columns may be left out."""
    mapped = {column_name(field): column_name(column) for field, column in (mapping or {}).items()}
    if unknown := [field for field in mapped if field not in names]:
        raise InputError(f"`{unknown[0]}` in the column mapping is not a field. {suggest(unknown[0], names)}")
    known = {*mapped.values(), *also, *(name for usual in names.values() for name in usual)}
    table = read_table(path, is_known=known.__contains__, encoding=encoding, only_known=only_known)
    for field, column in mapped.items():
        if column not in table.columns:
            raise InputError(f"{path} has no column `{column}` for {field}. {suggest(column, table.columns)}")
    return fields_of(table, names, mapped)


def fields_of(table: Table, names: Names, mapped: Mapping[str, str] | None = None) -> Fields:
    free = set(table.columns) - set((mapped or {}).values())
    column_of = {field: name for field, usual in names.items() for name in reversed(usual) if name in free}
    return Fields(table, column_of | dict(mapped or {}))
