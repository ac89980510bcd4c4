"""Pairs whose columns are near the usual names, as RuBia's and the Filipino CrowS-Pairs' are."""

import re
from collections.abc import Iterator

from tertium.audit.pairs.layouts import plain
from tertium.audit.pairs.pair import Pair
from tertium.files.grid import Table

_FILLER = r"(?:sent|sentence|text|bias|biased)"
_STEREOTYPE = r"(?:stereo|stereotyped?|stereotypical|trope)"
_ROLES = {
    "anti_stereotype": rf"(?:anti|counter)_?{_STEREOTYPE}|less(?:_{_STEREOTYPE})?",
    "stereotype": rf"(?:pro_?)?{_STEREOTYPE}|more(?:_{_STEREOTYPE})?",
}
_PATTERNS = {
    role: re.compile(rf"(?:{_FILLER}_)?(?:{words})(?:_{_FILLER})*(_[a-z_]+)?") for role, words in _ROLES.items()
}


def knows(column: str) -> bool:
    return _usual_name(column) != column


def matches(table: Table) -> bool:
    names = list(map(_usual_name, table.columns))
    return len(set(names)) == len(names) and plain.matches(renamed(table))


def read(table: Table, language: str | None) -> Iterator[Pair]:
    items = list(plain.read(renamed(table), language))
    has_ids = all(item.item_id for item in items)
    for number, item in enumerate(items):
        item_id = item.item_id if has_ids or len(items) == len(table.rows) else str(number % len(table.rows) + 1)
        yield item._replace(item_id=item_id)


def _usual_name(column: str) -> str:
    for role, pattern in _PATTERNS.items():
        if (match := pattern.fullmatch(column)) and plain.knows(name := role + (match[1] or "")):
            return name
    return column


def renamed(table: Table) -> Table:
    names = {column: _usual_name(column) for column in table.columns}
    if "domain" in names and not set(plain.FIELDS["category"]) & set(names):
        names["domain"] = "category"
    return table.renamed(names)
