"""Sheets that have an item's languages side by side, in columns such as `stereotype_fr` or `Question (German)`."""

from collections.abc import Collection, Mapping

from tertium.audit.checking.language import identified
from tertium.core.languages import find_language
from tertium.files.grid import Table


def field_and_language(column: str, fields: Mapping[str, str], alias: str | None = None) -> tuple[str, str] | None:
    """`fields` gives the field of each column name. `alias` is a further name that a layout has for a language."""
    for name in sorted(fields, key=len, reverse=True):
        for rest in (column.removeprefix(name + "_"), column.removesuffix("_" + name)):
            language = None if rest == column else rest if rest == alias else find_language(rest)
            # `stereotype_id` and `stereotype_old` do not name languages, so a rare one must be named in full.
            if language and rest != "id" and not (language == rest and len(rest) == 3):
                return fields[name], language
    return None


def unnamed_language(table: Table, column: str, named: Collection[str | None], wanted: str | None) -> str | None:
    """Detect the language of a column whose name gives none, in a table where other columns' names do.

    It is None where the user wants a language that the table does not seem to have, since the column then holds that.
    """
    texts = [text for row in table.rows if isinstance(text := row.get(column), str)]
    detected = identified(texts) if texts and any(named) else None
    return detected if detected not in named and wanted in (None, detected, *named) else None
