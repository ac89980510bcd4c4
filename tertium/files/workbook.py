"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from tertium.core.errors import InputError, first_line
from tertium.files import limits
from tertium.files.grid import IsKnown, Table, cell_value, column_name, find_header, known_count, table_from_grid


def read_workbook(data: bytes, path: Path, is_known: IsKnown) -> Table:
    """Read the visible sheet that holds the table, skipping cover sheets and notes."""
    sheets = {name: rows for name, rows in _sheets(data, path).items() if rows}
    if not sheets:
        raise InputError(f"{path} has no rows.\nCheck that it is the file you meant.")
    headers = {name: find_header(rows, is_known) for name, rows in sheets.items()}
    fitting = [name for name, rows in sheets.items() if known_count(rows[headers[name]], is_known) >= 2]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has a table on several sheets: {', '.join(fitting)}.\n"
            "Save each as a file of its own, or put them on one sheet."
        )
    name = fitting[0] if fitting else max(sheets, key=lambda name: len(sheets[name]))
    if data.startswith(b"PK"):
        _clear_formulas(
            sheets[name], headers[name], _formulas_without_values(data, name), is_known, f"{path}, sheet {name}"
        )
    grid = [(f"sheet {name}, row {number}", row) for number, row in enumerate(sheets[name], 1)]
    return table_from_grid(path, grid[headers[name] :], is_known)


def _clear_formulas(
    rows: list[list[str | None]], header: int, cells: Iterable[str], is_known: IsKnown, place: str
) -> None:
    """Refuse a formula without a value in a column that is read. In any other it is empty."""
    for cell in cells:
        row, column = xl_cell_to_rowcol(cell)
        name = column_name(next(iter(rows[header][column:]), None) or "")
        if row > header and name and is_known(name):
            raise InputError(
                f"{place}, cell {cell}: its formula has no stored value.\n"
                "Open the file in a spreadsheet program and save it, or put the value there."
            )
        if header < row < len(rows) and column < len(rows[row]):
            rows[row][column] = None


def _formulas_without_values(data: bytes, sheet: str) -> Iterator[str]:
    """A program that writes a formula without computing it stores nothing, or 0 and a request to compute on opening."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive, suppress(KeyError, StopIteration, ElementTree.ParseError):
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(element for element in book.iterfind("{*}sheets/*") if element.get("name") == sheet)
        link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
        target = next(element.attrib["Target"] for element in links if element.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        placeholders = ("", "0") if book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None else ("",)
        for cell in (
            ElementTree.fromstring(content).iterfind(".//{*}c") if re.search(rb"<(\w+:)?f[ >]", content) else ()
        ):
            if cell.find("{*}f") is not None and cell.get("t") != "str" and cell.findtext("{*}v", "") in placeholders:
                yield cell.attrib["r"]


def _sheets(data: bytes, path: Path) -> dict[str, list[list[str | None]]]:
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
                    raise limits.too_large(path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        return {name: _cells(book.get_sheet_by_name(name)) for name in visible}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be read as a spreadsheet ({first_line(error)}).\n"
            "Save it again as xlsx without a password, or as CSV. A zip archive must be unpacked first."
        ) from None


def _cells(sheet: CalamineSheet) -> list[list[str | None]]:
    """Read a sheet's cells, copying a vertically merged cell's value into each of its rows."""
    rows = [[cell_value(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows
