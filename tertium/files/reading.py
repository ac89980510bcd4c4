"""Read a table in any supported format. The format is detected from the content, not the extension."""

import gzip
import io
import re
import zlib
from functools import partial
from pathlib import Path

from tertium.core.errors import InputError, first_line, nearest
from tertium.core.garbage import collection_paused
from tertium.files import limits
from tertium.files.columnar import ARROW, PARQUET, read_columnar
from tertium.files.datasets import data_files
from tertium.files.decoding import decode
from tertium.files.delimited import read_delimited
from tertium.files.grid import IsKnown, Table
from tertium.files.lines import read_json_lines
from tertium.files.records import looks_like_json, read_json
from tertium.files.workbook import read_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FENCED = re.compile(r"\s*```\w* *([\r\n].*)```\s*", re.DOTALL)  # as a chat model writes a file


@collection_paused()
def read_table(path: Path, *, is_known: IsKnown, encoding: str | None = None, only_known: bool = False) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet, Arrow or a spreadsheet, gzipped or not, or a dataset's folder.

    `is_known` says whether a normalised column name is one that the caller expects. It is used to find the
    header row, the separator, the sheet, and the records inside a JSON document. With `only_known`, the rows may lack
    the other columns.
    """
    try:
        if path.is_dir():
            return _joined(path, [_read_whole(file, is_known, encoding) for file in data_files(path)])
        table = read_json_lines(path, is_known) if only_known else None
        return table or _read_whole(path, is_known, encoding)
    except MemoryError:
        raise InputError(f"{path} does not fit in memory.\nSplit it, and give the parts as a list of files.") from None


def _joined(path: Path, shards: list[Table]) -> Table:
    columns = list(dict.fromkeys(name for shard in shards for name in shard.columns))
    places = [f"{shard.path.name}, {place}" for shard in shards for place in shard.places]
    return Table(path, columns, [row for shard in shards for row in shard.rows], places)


def _read_whole(path: Path, is_known: IsKnown, encoding: str | None) -> Table:
    data = read_bytes(path)
    if data.startswith((PARQUET, ARROW)):
        table = read_columnar(data, path)
    elif data.startswith(_WORKBOOKS):
        table = read_workbook(data, path, is_known)
    else:
        limits.check_size(path, [data])
        text = decode(data, path, encoding)
        if fenced := _FENCED.fullmatch(text):
            text = fenced[1]
        table = (read_json if looks_like_json(text) else read_delimited)(text, path, is_known)
    if not table.rows:
        raise InputError(f"{path} has no rows.\nCheck that it is the file you meant.")
    return table


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise limits.too_large(path)
        data = path.read_bytes()
    except FileNotFoundError:
        near = nearest(path.name, (file.name for file in path.parent.glob("*")), cutoff=0.8)
        remedy = f"Did you mean {path.with_name(near)}?" if near and near != path.name else "Check the path."
        raise InputError(f"{path} does not exist.\n{remedy}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nGive the path of a readable file.") from None
    return _gunzip(data, path) if data.startswith(b"\x1f\x8b") else data


def _gunzip(data: bytes, path: Path) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            if not file.peek(4).startswith((PARQUET, ARROW, *_WORKBOOKS)):
                limits.check_size(path, iter(partial(file.read, 1 << 24), b""))
                file.seek(0)
            unpacked = file.read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is a damaged gzip file ({first_line(error)}).\nDownload or compress it again."
        ) from None
    if len(unpacked) > limits.FILE_BYTES:
        raise limits.too_large(path)
    return unpacked
