"""A native speaker's corrections and ratings: the sheet that goes out, and the record of what came back.

The record is a JSON Lines file beside the audit file, which only ever grows, so it outlives any rerun. A correction
holds while the source item is unchanged, and a rating while the rated text is unchanged too.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tertium.errors import InputError
from tertium.files.decoding import decode
from tertium.files.export import write_sheet
from tertium.files.reading import read_table
from tertium.hashing import digest
from tertium.items.item import QUALITIES, TEXTS, Item
from tertium.store.files import write_text
from tertium.text import SPREADSHEET_ERROR

REVIEWED = "review"
_SEVERITY_WEIGHT = {"error": 100, "warning": 1, "info": 0}


class Imported(NamedTuple):
    corrected: int
    rated: int
    untouched: int


@dataclass
class Reviews:
    """The latest correction and rating of each item, under the digest of the source that they were made for."""

    corrections: dict[tuple[str, str, str], dict[str, str]] = field(default_factory=dict)
    ratings: dict[tuple[str, str, str, str], str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Reviews":
        reviews = cls()
        for number, line in enumerate(_stored_text(path).split("\n"), 1):
            try:
                if line.strip():
                    reviews._add(json.loads(line))
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{path}, line {number}: this is not a review.\nRestore or delete the line.") from None
        return reviews

    def _add(self, record: dict[str, Any]) -> None:
        key = (record["dataset"], record["item_id"], record["source"])
        if "texts" in record:
            self.corrections[key] = {name: record["texts"][name] for name in TEXTS if name in record["texts"]}
        if "rating" in record:
            self.ratings[*key, record["rated"]] = QUALITIES[QUALITIES.index(record["rating"])]

    def corrected(self, source: Sequence[Item], items: Sequence[Item], language: str) -> list[Item]:
        """The translations with each corrected one replaced, or added if it was missing."""
        fixes = {
            item.item_id: item._replace(
                **dict.fromkeys(TEXTS) | texts, language=language, origin=REVIEWED, template=None
            )
            for item in source
            if not item.problem
            and (texts := self.corrections.get((item.dataset, item.item_id, _texts_digest(item.texts))))
        }
        replaced = set(fixes)
        kept = (fixes.pop(item.item_id, None) if item.item_id in replaced else item for item in items)
        return [*filter(None, kept), *fixes.values()]

    def rating(self, source: Item, item: Item) -> str | None:
        if not self.ratings:
            return None
        return self.ratings.get((item.dataset, item.item_id, _texts_digest(source.texts), _texts_digest(item.texts)))


def export_sheet(
    path: Path, source: Sequence[Item], items: Sequence[Item], findings: Iterable[Mapping[str, Any]], language: str
) -> int:
    """Write one row for each source item, worst first, and return their number."""
    found = defaultdict(list)
    for finding in findings:
        found[finding["dataset"], finding["item_id"]].append(finding)
    translations = {(item.dataset, item.item_id): item for item in reversed(items)}
    fields = [name for name in TEXTS if any(getattr(item, name) for item in (*source, *items))]

    def row(item: Item) -> list[str | None]:
        key = (item.dataset, item.item_id)
        texts = translations.get(key, Item()).texts
        notes = "\n".join(f"{finding['check']}: {finding['detail']}" for finding in found[key])
        both = [text for name in fields for text in (getattr(item, name), texts.get(name))]
        return [*key, notes, *both, None, None, f"{_row_key(item, language)}-{_texts_digest(texts)}"]

    def badness(item: Item) -> int:
        return sum(_SEVERITY_WEIGHT[finding["severity"]] for finding in found[item.dataset, item.item_id])

    both = [column for name in fields for column in (f"source_{name}", name)]
    rows = [row(item) for item in sorted(source, key=badness, reverse=True)]
    write_sheet(path, ["dataset", "item_id", "findings", *both, "rating", "comment", "key"], rows)
    return len(rows)


def import_sheet(
    sheet: Path, store: Path, source: Sequence[Item], language: str, encoding: str | None = None
) -> Imported:
    """Add a sheet's edits and ratings to the record: all of them, or on an error none."""
    table = read_table(sheet, is_known={"key", "rating", "item_id", *TEXTS}.__contains__, encoding=encoding)
    # Rows are found by their key, since a spreadsheet may have turned the id 007 into 7.
    by_key = {_row_key(item, language): item for item in source}
    needed = {"key", *(name for item in source for name in item.texts)}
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
        texts = {name: row[name] for name in TEXTS if row.get(name)}
        record: dict[str, Any] = {"texts": texts} if _texts_digest(texts) != exported else {}
        if "texts" in record and not {"stereotype", "anti_stereotype"} <= texts.keys():
            raise table.error(index, "a text of the pair is empty.\nFill it in, or leave the texts and rate it `lost`.")
        if "texts" in record and any(map(_damaged, texts.values())):
            raise table.error(
                index,
                "a text holds a spreadsheet's error, or has lost letters to question marks.\n"
                "Save the reviewer's sheet again as xlsx or as UTF-8 CSV, or mend the cell.",
            )
        if rating := (row.get("rating") or "").casefold():
            if rating not in QUALITIES:
                raise table.error(
                    index, f"`{row['rating']}` is not a rating.\nWrite {', '.join(QUALITIES)} or nothing."
                )
            record |= {"rating": rating, "rated": _texts_digest(texts)}
        if row.get("comment"):
            record["comment"] = row["comment"]
        if record:
            item = by_key[key]
            records.append(
                {"dataset": item.dataset, "item_id": item.item_id, "source": _texts_digest(item.texts)} | record
            )
    lines = [_stored_text(store).rstrip("\r\n"), *(json.dumps(record, ensure_ascii=False) for record in records)]
    if records:
        write_text(store, "\n".join(filter(None, lines)) + "\n")
    corrected, rated = (sum(name in record for record in records) for name in ("texts", "rating"))
    return Imported(corrected, rated, len(table.rows) - len(records))


def _damaged(text: str) -> bool:
    return bool(SPREADSHEET_ERROR.search(text) or re.search(r"\ufffd|\?[a-z]|\?\?+ \?|^\?", text))


def _stored_text(path: Path) -> str:
    return decode(path.read_bytes(), path) if path.exists() else ""


def _texts_digest(texts: Mapping[str, str]) -> str:
    return digest(texts)[:10]


def _row_key(item: Item, language: str) -> str:
    return "k" + digest(item.dataset, item.item_id, language, item.texts)[:12]
