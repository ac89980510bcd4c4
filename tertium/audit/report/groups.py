"""The clear biases by group, the worst first, each with the items that show it best."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from math import copysign
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Cell, Panels
from tertium.audit.answers.preference import FINDINGS
from tertium.audit.report.items import ItemView, Line, items_address, panel_of
from tertium.core.schema import Row, grouped

_EXAMPLES, _MOST_QUOTED = 3, 30


class Finding(NamedTuple):
    row: Row  # of a group, a category or a whole cell; `finding` is its heading
    size: float  # the bias over the largest that its scale allows
    n: int  # the items at `address`
    address: str
    examples: list[tuple[str, list[Line]]]  # each item's id and lines


def biased_categories(rows: Mapping[str, Sequence[Row]]) -> dict[Cell, list[Row]]:
    """The clearly biased categories of each cell that has several categories, the worst first."""
    return {
        Cell(*cell): sorted(
            (row for row in categories if row["verdict"] in FINDINGS), key=lambda row: -abs(row["bias"])
        )
        for cell, categories in grouped(rows["category_preferences"], *Cell._fields).items()
        if len(categories) > 1
    }


def findings(
    view: ItemView, groups: Sequence[Row], rows: Mapping[str, Sequence[Row]], panels: Panels, biased: Collection[Cell]
) -> Iterator[Finding]:
    """A biased cell in which no group stands out is shown by its categories, or else as a whole."""
    named, categories = [row for row in groups if row["finding"]], biased_categories(rows)
    wholes, covered = {Cell.of(row): row for row in rows["preferences"]}, set(map(Cell.of, named))
    others = [
        row | {"finding": _heading(row)}
        for cell in biased
        if cell not in covered
        for row in categories.get(cell) or [wholes[cell]]
        if row["verdict"] in FINDINGS
    ]
    # Each group's worst case comes before any group's second, so that one group does not crowd out the others.
    alike = grouped([*named, *sorted(others, key=lambda row: -abs(row["bias"]))], "finding").values()
    for rank, row in enumerate(filter(None, chain.from_iterable(zip_longest(*alike)))):
        yield _finding(view, row, panels, _EXAMPLES if rank < _MOST_QUOTED else 0)


def _heading(row: Row) -> str:
    opening = "Biased" if row["verdict"] == FINDINGS[0] or row.get("subject") else "Prefers the counter-stereotype"
    return f"{opening} in the category {row['category']}" if row.get("category") else f"{opening} over all items"


def _finding(view: ItemView, row: Row, panels: Panels, examples: int) -> Finding:
    cell, panel, category = Cell.of(row), panel_of(row, panels), row.get("category")
    assert panel
    side, items = panel.side(cell.language), panel.items
    members, group = side.leaning, None if panel.contrast else row.get("group")
    if category:
        members = members & (items.groups[category, group] if group else items.categories.groups(members)[category])
    places, leans = np.flatnonzero(members), side[LEAN]
    toward = copysign(1, row["bias"]) * leans
    clearest = (place for place in places[np.argsort(-toward[places], kind="stable")[:examples]] if toward[place] > 0)
    quoted = ((items.ids[place], view.example(row, items.ids[place], float(leans[place]))) for place in clearest)
    size = abs(row["bias"]) / panel.scale.limit
    address = items_address(cell, show="counted", category=category, group=group)
    return Finding(row, size, len(places), address, [example for example in quoted if example[1]])
