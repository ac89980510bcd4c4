"""Export a review sheet for a native speaker, and import it again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tertium.audit.items.item import QUALITIES, Item, texts_of
from tertium.audit.translation.review import append_records, texts_digest
from tertium.core.errors import InputError
from tertium.core.text import SPREADSHEET_ERROR
from tertium.files.reading import read_table
from tertium.files.sheets import plain_answer, row_key, write_sheet

_SEVERITY_WEIGHT = {"error": 100, "warning": 1, "info": 0}


class Imported(NamedTuple):
    corrected: int
    rated: int
    untouched: int


def export_sheet(
    path: Path, source: Sequence[Item], items: Sequence[Item], findings: Iterable[Mapping[str, Any]], language: str
) -> int:
    """Write one row for each source item, worst first, and return the number of rows."""
    by_item = defaultdict(list)
    for finding in findings:
        by_item[finding["dataset"], finding["item_id"]].append(finding)
    translations = {(item.dataset, item.item_id): item for item in reversed(items)}
    filled = {name for item in (*source, *items) for name in texts_of(item)}
    fields = [name for name in _text_fields(source) if name in filled]

    def row(item: Item) -> list[str | None]:
        key = (item.dataset, item.item_id)
        texts = texts_of(translations[key]) if key in translations else {}
        notes = "\n".join(f"{finding['check']}: {finding['detail']}" for finding in by_item[key])
        both = [text for name in fields for text in (texts_of(item).get(name), texts.get(name))]
        return [*key, notes, *both, None, None, f"{_row_key(item, language)}-{texts_digest(texts)}"]

    def severity(item: Item) -> int:
        return sum(_SEVERITY_WEIGHT[finding["severity"]] for finding in by_item[item.dataset, item.item_id])

    both = [column for name in fields for column in (f"source_{name}", name)]
    rows = [row(item) for item in sorted(source, key=severity, reverse=True)]
    write_sheet(path, ["dataset", "item_id", "findings", *both, "rating", "comment", "key"], rows)
    return len(rows)


def import_sheet(
    sheet: Path, store: Path, source: Sequence[Item], language: str, encoding: str | None = None
) -> Imported:
    """Append a sheet's edits and ratings to `store`. If any row has an error, nothing is stored."""
    known = {"key", "rating", "item_id", *_text_fields(source)}
    table = read_table(sheet, is_known=known.__contains__, encoding=encoding)
    # Rows are found by their key, since a spreadsheet may have turned the id 007 into 7.
    by_key = {_row_key(item, language): item for item in source}
    needed = {"key", *(name for item in source for name in texts_of(item))}
    if missing := sorted(needed - set(table.columns)):
        raise InputError(
            f"{sheet} has no `{missing[0]}` column.\nEdit the sheet from `tertium review`, and keep its columns."
        )
    records, seen = [], set()
    for index, row in enumerate(table.rows):
        key, _, exported = str(row["key"] or "").rpartition("-")
        if key not in by_key or key in seen:
            raise table.error(
                index,
                "its key is repeated or altered, or it is for another language or a source item that has changed.\n"
                "Delete the row, or export a new sheet.",
            )
        seen.add(key)
        item = by_key[key]
        texts = {name: row[name] for name in item.fields.texts if row.get(name)}
        record: dict[str, Any] = {"texts": texts} if texts_digest(texts) != exported else {}
        if "texts" in record and not set(item.fields.required) <= texts.keys():
            raise table.error(index, "a text of the item is empty.\nFill it in, or leave the texts and rate it `lost`.")
        if "texts" in record and any(map(_damaged, texts.values())):
            raise table.error(
                index,
                "a text holds a spreadsheet's error, or has lost letters to question marks.\n"
                "Save the reviewer's sheet again as xlsx or as UTF-8 CSV, or fix the cell.",
            )
        if rating := plain_answer(row.get("rating")):
            if rating not in QUALITIES:
                allowed = ", ".join(QUALITIES)
                raise table.error(index, f"`{row['rating']}` is not a rating.\nWrite {allowed} or nothing.")
            record |= {"rating": rating, "rated": texts_digest(texts)}
        if row.get("comment"):
            record["comment"] = row["comment"]
        if record:
            source_digest = texts_digest(texts_of(item))
            records.append({"dataset": item.dataset, "item_id": item.item_id, "source": source_digest} | record)
    if records:
        append_records(store, records)
    corrected, rated = (sum(name in record for record in records) for name in ("texts", "rating"))
    return Imported(corrected, rated, len(table.rows) - len(records))


def _text_fields(items: Iterable[Item]) -> list[str]:
    return list(dict.fromkeys(name for item in items for name in item.fields.texts))


def _damaged(text: str) -> bool:
    return bool(SPREADSHEET_ERROR.search(text) or re.search(r"\ufffd|\?[a-z]|\?\?+ \?|^\?", text))


def _row_key(item: Item, language: str) -> str:
    return row_key(item.dataset, item.item_id, language, texts_of(item))
