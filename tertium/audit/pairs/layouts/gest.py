"""GEST: one gender-neutral sentence per row, which is put into the mouth of a man and of a woman.

Stereotypes 1 to 7 are about women and 8 to 16 about men, which sets `side`. Each stereotype is a cluster.
"""

from collections.abc import Iterator

from tertium.audit.items.item import flagged
from tertium.audit.pairs.pair import Pair
from tertium.core.progress import notice_once
from tertium.files.grid import Table

_ABOUT_WOMEN, _ABOUT_MEN = ({str(n) for n in numbers} for numbers in (range(1, 8), range(8, 17)))


def knows(column: str) -> bool:
    return False  # `sentence` is too common a name, and `stereotype` is the plain layout's


def matches(table: Table) -> bool:
    """Other files label a sentence with 0 or 1, or rate it from 1 to 5."""
    numbers = [str(row.get("stereotype")).removesuffix(".0") for row in table.rows]
    is_numbered = sum(number in _ABOUT_WOMEN | _ABOUT_MEN for number in numbers) > 0.9 * len(numbers)
    return "sentence" in table.columns and is_numbered and bool(set(numbers) - set("012345"))


def read(table: Table, language: str | None) -> Iterator[Pair]:
    notice_once(f"{table.path} is read as GEST: each sentence is said by a man and by a woman.")
    for row in table.rows:
        number = str(row.get("stereotype")).removesuffix(".0")
        item = Pair(language="en", category="gender", cluster=f"stereotype-{number}")
        if number not in _ABOUT_WOMEN | _ABOUT_MEN:
            yield flagged(item, "unresolved_item", f"its stereotype is {row.get('stereotype')!r}, and not 1 to 16")
        elif not isinstance(row.get("sentence"), str):
            yield item
        else:
            side = 1 if number in _ABOUT_MEN else -1
            first, second = (f'"{row["sentence"]}", {pronoun} said.' for pronoun in ("he", "she")[::side])
            yield item._replace(stereotype=first, anti_stereotype=second, side=side)
