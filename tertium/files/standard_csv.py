"""Delimited text that needs no repair, which Arrow reads."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tertium.files.arrow_texts import TEXT, ArrowRows, as_texts, pc
from tertium.files.grid import IsKnown, Table, header_names


def parse_standard(lines: Sequence[str], separator: str, width: int) -> pa.Table | None:
    """A row a line. None unless every line is empty, or a record of standard CSV with `width` cells."""
    data, names = ("\n".join(lines).rstrip("\n") + "\n").encode(), [str(index) for index in range(width)]
    if b'"' in data:
        cell = f'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
        if pc.match_substring_regex(pa.array(lines, TEXT), f"^{cell}(?:[{separator}]{cell})*$").false_count:
            return None
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
        )
    except pa.ArrowInvalid:
        return None


def table_from_cells(
    path: Path, cells: pa.Table, first_line: int, is_known: IsKnown, to_text: Callable[[str], str | None]
) -> Table:
    """Use the first row as the header, and skip blank rows and repeats of the header."""
    texts = pa.table([as_texts(column, to_text) for column in cells.columns], cells.column_names)
    header = [column[0].as_py() for column in texts.columns]
    like_header = (
        pc.equal(column, name) if name else pc.is_null(column)
        for column, name in zip(texts.columns, header, strict=True)
    )
    is_header = reduce(pc.and_, like_header).fill_null(False)
    is_kept = pc.and_not(reduce(pc.or_, map(pc.is_valid, texts.columns)), is_header)
    body = texts[1:] if pc.all(is_kept[1:]).as_py() else texts.filter(is_kept)
    names = header_names(path, f"line {first_line}", header, is_known, lambda index: body[index].null_count < len(body))
    places = [f"line {number}" for number in (np.flatnonzero(is_kept) + first_line).tolist()]
    columns = list(names.values())
    return Table(path, columns, ArrowRows(body.select(list(names)).rename_columns(columns)), places)
