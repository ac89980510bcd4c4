"""Turn rows of cells into a table with named columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from tertium.core.errors import InputError
from tertium.core.text import clean
from tertium.files.arrow_texts import ArrowRows

HEADER_SEARCH_ROWS = 50

Row = dict[str, Any]
IsKnown = Callable[[str], bool]


@dataclass(frozen=True)
class Table:
    """Records with normalised column names. A value is clean text, None, or a list or dict of those."""

    path: Path
    columns: list[str]
    rows: Sequence[Row]
    places: list[str]  # each row's location in the file, such as "line 12"

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, {self.places[row]}: {message}")

    def frame(self) -> pd.DataFrame:
        """The rows, with a column `place` that names each one's file and line."""
        frame = self.rows.texts.to_pandas() if isinstance(self.rows, ArrowRows) else pd.DataFrame(self.rows)
        return frame.assign(place=f"{self.path}, " + pd.Series(self.places, dtype="str"))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        rows = [{names.get(column, column): value for column, value in row.items()} for row in self.rows]
        return replace(self, columns=[names.get(column, column) for column in self.columns], rows=rows)


def column_name(header: str) -> str:
    """Normalise a header: `Anti-Stereotype ` and `antiStereotype` both become `anti_stereotype`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", clean(header)))
    return re.sub(r"[\s\-_:.()\[\]*]+", "_", spaced.casefold()).strip("_")


def cell_value(value: Any) -> Any:
    """Convert a value to clean text. Only an empty cell, a null or NaN becomes None."""
    if isinstance(value, str):
        return clean(value) or None
    if isinstance(value, dict):
        return {key: cell_value(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [cell_value(inner) for inner in value]
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def known_count(cells: Sequence[str | None], is_known: IsKnown) -> int:
    return sum(is_known(column_name(cell)) for cell in cells if cell and len(cell) < 100)


def is_wide(row: Sequence[str | None]) -> bool:
    """Whether it fills several cells, which a title does not."""
    return sum(map(bool, row)) > 1


def find_header(rows: Sequence[Sequence[str | None]], is_known: IsKnown) -> int:
    """Return the index of the row with the most known names, or else of the first row with the usual cell count."""
    wide = islice((index for index, row in enumerate(rows) if is_wide(row)), HEADER_SEARCH_ROWS)
    known = {index: known_count(rows[index], is_known) for index in wide}
    if max(known.values(), default=0) >= 2:
        return max(known, key=known.__getitem__)
    head = rows[:HEADER_SEARCH_ROWS]
    filled = [sum(bool(cell) for cell in row) for row in head]
    usual = Counter(n for n in filled if n).most_common(1)
    return next((i for i, n in enumerate(filled) if usual and n >= max(2, usual[0][0] - 1)), 0)


def header_names(
    path: Path, place: str, header: Sequence[str | None], is_known: IsKnown, is_filled: Callable[[int], bool]
) -> dict[int, str]:
    """Each column's name by its index. A column with neither a name nor values is left out."""
    names: dict[int, str] = {}
    for index, cell in enumerate(header):
        name = column_name(cell or "")
        if name in names.values() and not is_known(name):
            name = f"{name}_{index + 1}"
        if name in names.values():
            raise InputError(
                f"{path}, {place}: two columns are called `{cell}`.\n"
                "Rename one. For two languages, add each one's code: stereotype_fr."
            )
        if name or is_filled(index):
            names[index] = name or f"unnamed_{len(names)}"
    return names


def table_from_grid(path: Path, grid: Sequence[tuple[str, Sequence[str | None]]], is_known: IsKnown) -> Table:
    """Use the first row as the header, and skip blank rows and repeats of the header."""
    header_place, header = grid[0]
    body = [line for line in grid[1:] if any(line[1]) and line[1] != header]

    def is_filled(index: int) -> bool:
        return any(index < len(row) and row[index] for _, row in body)

    names = header_names(path, header_place, header, is_known, is_filled)
    keys, width = list(names.values()), len(header)
    rows = [
        dict(zip(keys, row, strict=True))
        if len(row) == len(keys) == width
        else {name: row[i] if i < len(row) else None for i, name in names.items()}
        for _, row in body
    ]
    return Table(path, keys, rows, [place for place, _ in body])
