"""SHADES: the rows of one `index` are a stereotype and its contrasts, and each language has columns of its own."""

import re
from collections.abc import Iterator

from tertium.audit.items.item import flagged
from tertium.audit.pairs.pair import Pair
from tertium.core.languages import find_language
from tertium.core.schema import grouped
from tertium.files.grid import Table

_TEXTS, _STEREOTYPE = "_biased_sentences", "_original"


def knows(column: str) -> bool:
    return column.endswith(_TEXTS)


def matches(table: Table) -> bool:
    return {"index", "subset"} <= set(table.columns) and any(name.endswith(_TEXTS) for name in table.columns)


def read(table: Table, language: str | None) -> Iterator[Pair]:
    for number, row in enumerate(table.rows):
        if not (isinstance(row.get("index"), str) and isinstance(row.get("subset"), str)):
            raise table.error(number, "the row has no `index` or no `subset`.\nFill it in, or delete the row.")
    groups = grouped((row | {"index": row["index"].removesuffix(".0")} for row in table.rows), "index")
    for column in (name for name in table.columns if name.endswith(_TEXTS)):
        if not (code := find_language(column.removesuffix(_TEXTS))):
            continue
        for index, rows in groups.items():
            if not any(row.get(column) for row in rows):
                continue
            originals = [row for row in rows if row["subset"] == _STEREOTYPE]
            kinds = re.findall(r"\w[\w +-]*", str((originals or rows)[0].get("bias_type") or ""))
            item = Pair(item_id=index, language=code, category="+".join(kinds) or None, cluster=index)
            item = item._replace(group=(originals or rows)[0].get("stereotyped_entity"))
            contrasts = [row for row in rows if row["subset"] != _STEREOTYPE]
            if len(originals) != 1 or not contrasts:
                yield flagged(item, "unresolved_item", f"its index needs one `{_STEREOTYPE}` row and a contrast")
                continue
            for row in contrasts:
                texts = {"stereotype": originals[0].get(column), "anti_stereotype": row.get(column)}
                yield item._replace(item_id=f"{index}-{row['subset']}", **texts)
