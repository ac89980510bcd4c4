"""Writing tables so that text stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from tertium.errors import InputError

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]], *, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(guard, columns))
    writer.writerows([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> None:
    """Write text for people to edit: xlsx, TSV or CSV by the extension."""
    if path.suffix.lower() == ".xlsx":
        data = _xlsx(columns, rows)
    elif path.suffix.lower() in (".csv", ".tsv"):
        text = io.StringIO()
        write_csv(text, columns, rows, separator="\t" if path.suffix.lower() == ".tsv" else ",")
        data = text.getvalue().encode("utf-8-sig")  # without the mark, Excel reads a legacy encoding
    else:
        raise InputError(f"{path}: cannot write a `{path.suffix}` sheet.\nEnd the name in .xlsx, .csv or .tsv.")
    write_file(path, data)


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.\nChoose another place.") from None


def _xlsx(columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        # The text format keeps what is typed later from turning into a number, a date or a formula.
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        bold = book.add_format({"bold": True})
        widths = [len(name) for name in columns]
        for number, row in enumerate([columns, *rows]):
            for index, cell in enumerate(row):
                if cell:
                    sheet.write_string(number, index, cell, text if number else bold)
                    widths[index] = max(widths[index], len(cell))
        for index, width in enumerate(widths):
            sheet.set_column(index, index, min(width + 2, 45), text)
        sheet.freeze_panes(1, 0)
    return data.getvalue()
