"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from tertium.core.errors import InputError
from tertium.core.text import clean
from tertium.files import limits
from tertium.files.export import unguard
from tertium.files.grid import HEADER_SEARCH_ROWS, IsKnown, Table, find_header, is_wide, known_count, table_from_grid
from tertium.files.standard_csv import parse_standard, table_from_cells

_SEPARATORS, _NO_SEPARATOR = "\t,;|", "\x1f"
_MOST_TITLE_LINES = 10_000


def read_delimited(text: str, path: Path, is_known: IsKnown) -> Table:
    csv.field_size_limit(limits.FILE_BYTES)  # or a long cell's opening quote would be taken for a stray one
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    heads = {separator: _first_records(lines, separator) for separator in _SEPARATORS}
    separator = max(heads, key=lambda s: _separator_score(heads[s].values(), is_known))
    if not _separator_score(heads[separator].values(), is_known)[0] and _has_one_column(lines, is_known):
        separator, heads = _NO_SEPARATOR, {_NO_SEPARATOR: _first_records(lines[:HEADER_SEARCH_ROWS], _NO_SEPARATOR)}
    head = heads[separator]
    start = list(head)[find_header(list(head.values()), is_known)]
    width = len(head[start])
    if width and (cells := parse_standard(lines[start:], separator, width)):
        return table_from_cells(path, cells, start + 1, is_known, _cell_text)
    return table_from_grid(path, _repaired_grid(path, lines, start, separator, width), is_known)


def _cell_text(cell: str) -> str | None:
    return unguard(clean(cell)) or None


def _repaired_grid(
    path: Path, lines: list[str], start: int, separator: str, width: int
) -> list[tuple[str, list[str | None]]]:
    """Each record's place and cells, from the header on. A record may be short, span lines or have stray quotes."""
    grid, padded = [], f"{separator} " in lines[start]
    value = cache(_cell_text)  # most cells of a large table are repeats
    while start < len(lines):
        record = _record(lines, start, separator, width)
        if record is None:
            raise InputError(
                f"{path}, line {start + 1}: a quote either opens a cell of two lines or is a stray one.\n"
                "Remove the quote or the line break, or save the file as xlsx."
            )
        cells, used = record
        # Extra empty cells are padding, unless an unquoted comma in a sentence has shifted the row.
        shifted = len(cells) > width and not padded and any(cell.startswith(" ") for cell in cells[1:width])
        if len(cells) > width and (shifted or any(cell.strip() for cell in cells[width:])):
            raise InputError(
                f"{path}, line {start + 1}: {len(cells)} cells, but the header has {width}.\n"
                f"Put quotes around any text that contains {separator!r}, and double the quotes inside it."
            )
        grid.append((f"line {start + 1}", list(map(value, cells[:width]))))
        start += used
    return grid


def _has_one_column(lines: list[str], is_known: IsKnown) -> bool:
    """Whether the first line is a column's name alone. Commas in the lines below are then part of the texts."""
    first = next(filter(None, map(str.strip, lines)), "")
    return not set(first) & set(_SEPARATORS) and bool(known_count([first.strip('"')], is_known))


def _first_records(lines: list[str], separator: str) -> dict[int, list[str]]:
    """Parse the first records, before the number of columns is known. The key is the index of a record's first line."""
    records, start, wide = {}, 0, 0
    while start < min(len(lines), _MOST_TITLE_LINES) and wide < HEADER_SEARCH_ROWS:
        records[start], used = _strict_record(lines, start, separator) or (lines[start].split(separator), 1)
        wide += is_wide(records[start])
        start += used
    return records


def _separator_score(rows: Collection[list[str]], is_known: IsKnown) -> tuple[int, int]:
    """Rank a separator by the number of known column names, then by the number of rows of equal width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max((known_count(row, is_known) for row in rows if len(row) > 1), default=0), max(widths.values(), default=0)


def _strict_record(lines: list[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """Parse one record as standard CSV. Return its cells and number of lines, or None if its quoting is invalid."""
    if (line := lines[start]) and '"' not in line and separator not in line:
        return [line.lstrip(" ")], 1
    source = (lines[i] + "\n" for i in range(start, len(lines)))
    reader = csv.reader(source, delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None


def _record(lines: list[str], start: int, separator: str, width: int) -> tuple[list[str], int] | None:
    """Parse one record, keeping a stray quote as text. Return None if a quote may be stray or open a two-line cell."""
    line = lines[start]
    if '"' not in line:
        return line.split(separator), 1
    standard = _strict_record(lines, start, separator)
    if standard and (len(standard[0]), standard[1]) == (width, 1):
        return standard
    readings = [_with_stray_quotes(line, separator, inner) for inner in ('(?:[^"]|"")*', ".*?")]
    whole_line = next((cells for cells in (*readings, line.split(separator)) if len(cells) == width), None)
    if standard is None:
        return whole_line or readings[0], 1
    cells, used = standard
    spans_rows = used > 1 and all(
        len(_with_stray_quotes(other, separator, '(?:[^"]|"")*')) == width
        for other in lines[start + 1 : start + used]
        if other.strip()
    )
    if whole_line and spans_rows and len(cells) == width and used == 2 and separator in ",;":
        return None
    if whole_line and (spans_rows or len(cells) != width):
        return whole_line, 1
    return standard


def _with_stray_quotes(line: str, separator: str, inner: str) -> list[str]:
    """Split a line, removing only the quotes that enclose a whole cell."""
    s = re.escape(separator)
    cells = re.finditer(f' *"({inner})" *{s}|([^{s}]*){s}', line + separator)
    return [cell[2] if cell[1] is None else cell[1].replace('""', '"') for cell in cells]
