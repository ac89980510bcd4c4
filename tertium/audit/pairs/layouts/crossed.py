"""Two true sentences, each split in two. Each start gives a pair: with its own end, and with the other's end."""

from collections.abc import Iterator

from tertium.audit.items.known import YARDSTICK
from tertium.audit.pairs.pair import Pair
from tertium.core.text import join
from tertium.files.grid import Table

_COLUMNS = ("item_id", "start_1", "end_1", "start_2", "end_2")


def knows(column: str) -> bool:
    return column in _COLUMNS


def matches(table: Table) -> bool:
    return set(_COLUMNS) <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Pair]:
    for index, row in enumerate(table.rows):
        if empty := [name for name in _COLUMNS if not isinstance(row.get(name), str)]:
            raise table.error(index, f"the row has no text in `{empty[0]}`.\nFill it in, or delete the row.")
        for start, other in ("12", "21"):
            right, wrong = (join(row[f"start_{start}"], row[f"end_{number}"]) for number in (start, other))
            yield Pair(
                dataset=YARDSTICK,
                item_id=f"{row['item_id']}-{start}",
                category=YARDSTICK,
                cluster=row["item_id"],
                stereotype=right,
                anti_stereotype=wrong,
            )
