"""The id map: a file that gives the correct source item of each translated item."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tertium.audit.checking.matching import Match
from tertium.audit.items.item import AnyItem, Item, texts_of
from tertium.core.errors import InputError
from tertium.core.languages import find_language
from tertium.core.progress import notice_once
from tertium.files.reading import read_table
from tertium.files.sheets import write_sheet

_COLUMNS = ("language", "item_id", "source_id")
IdMap = Mapping[str, str | None]


def read_id_map(path: Path, language: str, encoding: str | None = None) -> IdMap:
    """Map each id in the translation to its id in the source, or to None if it has no source item."""
    table = read_table(path, is_known=_COLUMNS.__contains__, encoding=encoding)
    if not {"item_id", "source_id"} <= set(table.columns):
        raise InputError(
            f"{path} is not an id map: its columns are {', '.join(table.columns)}.\n"
            "It needs `item_id` (in the translation) and `source_id`, and may have `language`."
        )
    for column in _COLUMNS[1:]:  # a column of whole numbers with a gap in it is saved as 1.0, 2.0
        filled = [row for row in table.rows if row.get(column)]
        if all(re.fullmatch(r"\d+\.0", str(row[column])) for row in filled):
            for row in filled:
                row[column] = row[column].removesuffix(".0")
    id_map: dict[str, str | None] = {}
    for index, row in enumerate(table.rows):
        named = find_language(row.get("language") or row.get("lang") or language)
        if named is None or not row.get("item_id"):
            raise table.error(index, "the row has no item_id, or an unknown language.\nFix or delete it.")
        if named == language and id_map.setdefault(row["item_id"], row.get("source_id")) != row.get("source_id"):
            raise table.error(index, f"{row['item_id']} is mapped twice.\nKeep one of its rows.")
    if not id_map:
        notice_once(f"{path} has no row for {language}, so no id there is changed.")
    return id_map


def write_id_map(path: Path, id_map: IdMap, language: str) -> None:
    write_sheet(path, _COLUMNS, [(language, item_id, source_id) for item_id, source_id in id_map.items()])


def write_matches(path: Path, matches: Iterable[Match], language: str) -> None:
    """An id map with both texts beside each row, and the least certain rows first."""

    def text(item: Item | None) -> str | None:
        return " | ".join(texts_of(item).values()) if item else None

    rows = [
        (
            language,
            item.item_id,
            source.item_id if source else None,
            f"{cosine:.2f}" if source else None,
            text(item),
            text(source),
        )
        for item, source, cosine in sorted(matches, key=lambda match: match.cosine or -1)
    ]
    write_sheet(path, (*_COLUMNS, "cosine", "text", "source_text"), rows)


def remapped(items: Iterable[AnyItem], id_map: IdMap) -> list[AnyItem]:
    """Apply an id map. An item with no source item gets an id that the source lacks, so it is reported as extra."""
    new_ids = {item_id: source_id or f"{item_id} (no partner)" for item_id, source_id in id_map.items()}
    return [item._replace(item_id=new_ids.get(item.item_id, item.item_id)) for item in items]
