"""The votes in CrowS-Pairs' original file: each validator lists the kinds of bias that they see in a pair."""

import re
from collections.abc import Collection

from tertium.files.grid import Row

COLUMNS = ("annotations", "anon_annotators", "bias_type")


def has_votes(columns: Collection[str]) -> bool:
    return set(COLUMNS) <= set(columns)


def votes(row: Row) -> list[bool]:
    """Whether each validator named the pair's own kind of bias. The cell holds a list, or the repr of one."""
    cell = row.get("annotations") or []
    lists = [_words(inner) for inner in re.findall(r"\[([^\[\]]*)\]", cell[1:])] if isinstance(cell, str) else cell
    return [row["bias_type"] in (kinds or ()) for kinds in lists]


def voters(row: Row) -> list[str]:
    cell = row.get("anon_annotators") or []
    return _words(cell) if isinstance(cell, str) else cell


def _words(text: str) -> list[str]:
    return re.findall(r"[\w-]+", text)
