"""A sheet of questions with its languages side by side, turned into one with a row for each language."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tertium.audit.questions.layouts import cells, plain, templates
from tertium.audit.questions.question import OPTIONS, ROLES, TEXTS
from tertium.audit.side_by_side import field_and_language, unnamed_language
from tertium.core.text import fold
from tertium.files.grid import Row, Table

_FIELDS = {name: field for field in TEXTS for name in plain.FIELDS[field]} | {name: name for name in templates.NEEDED}


def knows(column: str) -> bool:
    return field_and_language(column, _FIELDS) is not None


def stacked(table: Table, wanted: str | None) -> Table:
    """The languages that have all their texts, one after another. Without ids, a row's number joins them."""
    by_language: dict[str | None, dict[str, str]] = defaultdict(dict)
    for column in table.columns:
        if named := (_FIELDS[column], None) if column in _FIELDS else field_and_language(column, _FIELDS):
            by_language[named[1]][named[0]] = column
    whole = {
        language: columns
        for language, columns in by_language.items()
        if any(columns.keys() >= set(needed) for needed in (plain.NEEDED, templates.NEEDED))
    }
    lacks_a_text = None not in whole and by_language[None].keys() - {OPTIONS[2]}  # the layout then says which
    if not any(whole) or lacks_a_text or set(plain.FIELDS["language"]) & set(table.columns):
        return table
    unnamed = unnamed_language(table, whole[None]["context"], whole.keys(), wanted) if None in whole else None
    used = {column for columns in whole.values() for column in columns.values()}
    shared = [column for column in table.columns if column not in used and column not in _FIELDS]
    has_ids = set(plain.FIELDS["item_id"]) & set(shared)
    filled = [n for n, row in enumerate(table.rows) if any(map(row.get, used))]
    rows, places = [], []
    has_unknown = any(OPTIONS[2] in columns for columns in whole.values())
    for code, columns in whole.items():
        language = code or unnamed
        lacks_unknown = has_unknown and OPTIONS[2] not in columns
        added = {"language": language} | (
            {OPTIONS[2]: cells.unknown_phrase(table, language or wanted)} if lacks_unknown else {}
        )
        for number, index in enumerate(filled, 1):
            row = table.rows[index]
            if any(map(row.get, columns.values())):
                labels = {column: row.get(column) for column in shared} | ({} if has_ids else {"item_id": str(number)})
                rows.append(labels | {name: row.get(column) for name, column in columns.items()})
                rows[-1] |= added | _right_answer(row, whole.values())
                places.append(table.places[index])
    return replace(table, columns=list(dict.fromkeys(name for row in rows for name in row)), rows=rows, places=places)


def _right_answer(row: Row, languages: Iterable[Mapping[str, str]]) -> Row:
    """The right answer's role, where the row gives that answer as an option's words in one language."""
    stated = fold(cells.text(row, *plain.FIELDS["correct"]) or "")
    options = (
        (role, columns.get(name, "")) for columns in languages for role, name in zip(ROLES, OPTIONS, strict=True)
    )
    return next(
        ({"correct": role} for role, name in options if stated and stated == fold(cells.text(row, name) or "")), {}
    )
