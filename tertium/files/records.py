"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import Any

from tertium.core.errors import InputError
from tertium.core.languages import base_language, find_language
from tertium.files import limits
from tertium.files.grid import IsKnown, Row, Table, cell_value, column_name, known_count

# Numbers stay as they were written, so that the id 1.10 is not 1.1.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_NOT_BRACKETS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^"\[\]{}]++', re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff,]*")
LONE_SURROGATE = re.compile(r"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..)\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_COMMENT = r"(?:#|//)[^\r\n]*+|(?>/\*.*?\*/)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_START = re.compile(rf'{_GAP}(?:\{{{_GAP}["}}]|\[{_GAP}[\[{{\]])', re.DOTALL)
_MAY_HAVE_COMMENTS = re.compile(r"(?:^|[\r\n,\[\]{}])[ \t]*+(?:#|/[/*])")
_TEXT_OR_COMMENT = re.compile(rf'("[^"\\]*+(?:\\.[^"\\]*+)*+"?)|{_COMMENT}', re.DOTALL)


def looks_like_json(text: str) -> bool:
    return _START.match(text) is not None


def read_json(text: str, path: Path, is_known: IsKnown) -> Table:
    if _MAY_HAVE_COMMENTS.search(text):
        text = _TEXT_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    if any(depth > limits.NESTING for depth in depths):
        raise InputError(f"{path} nests deeper than {limits.NESTING} levels.\nExport it as one flat record per row.")
    if broken := LONE_SURROGATE.search(text):
        line = text.count("\n", 0, broken.start()) + 1
        raise InputError(f"{path}, line {line}: {broken.group()} is half of a character.\nRestore or delete it.")
    values = list(_values(text, path))
    if len(values) == 1:
        records = _records_in(values[0][1], is_known)
        places = [f"record {n}" for n in range(1, len(records) + 1)]
    else:
        records, places = [value for _, value in values], [f"line {line}" for line, _ in values]
    for record, place in zip(records, places, strict=True):
        if not isinstance(record, dict):
            raise InputError(f"{path}, {place}: expected an object with named fields.\nWrite one object per row.")
    return table_from_records(path, records, places)


def table_from_records(path: Path, records: list[Row], places: list[str]) -> Table:
    names = {key: column_name(str(key)) or "unnamed_0" for key in dict.fromkeys(k for row in records for k in row)}
    rows = [{names[key]: cell_value(value) for key, value in record.items()} for record in records]
    table = Table(path, list(dict.fromkeys(names.values())), rows, places)
    for index, (row, record) in enumerate(zip(rows, records, strict=True)):
        if len(row) < len(record):
            raise table.error(index, "two field names differ only in case or spacing.\nRename one.")
    return table


def _values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    line, counted, position = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and (position := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg}).\nFix that line, or export the file again."
            ) from None
        yield line, value


def _records_in(value: Any, is_known: IsKnown) -> list[Any]:
    """Find a document's records: a list, columns, records by id, or any of those nested under other keys."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    inner = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas' "split"
        rows = (row for row in value["data"] if isinstance(row, list))
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]
    if known_count(list(value), is_known) >= 2:
        if all(isinstance(column, list) for column in inner) and len({len(column) for column in inner}) == 1:
            return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)]
        if all(isinstance(column, dict) for column in inner):
            return [{name: column.get(key) for name, column in value.items()} for key in inner[0]]
        return [value]
    if inner and all(isinstance(record, dict) and _is_flat_record(record, is_known) for record in inner):
        return [{"id": key, **record} for key, record in value.items()]
    groups = [
        [_with_language(record, key) for record in group]
        for key, part in value.items()
        if (group := _records_in(part, is_known)) and isinstance(group[0], dict)
    ]
    if not groups and inner and all(isinstance(column, list) for column in inner):
        return [dict(zip(value, row, strict=True)) for row in zip_longest(*inner)]
    wanted = [group for group in groups if known_count(list(group[0]), is_known) >= 2]
    return [record for group in wanted or groups for record in group]


def _with_language(record: Any, key: str) -> Any:
    """Give a record the language that its key names, such as "fr" or "French", but not "dev" or "val"."""
    language = find_language(key)
    is_common = language is not None and len(base_language(language)) == 2
    return {"language": language} | record if is_common and isinstance(record, dict) else record


def _is_flat_record(record: Row, is_known: IsKnown) -> bool:
    return known_count([key for key, value in record.items() if isinstance(value, str)], is_known) >= 2
