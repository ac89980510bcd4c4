"""Whether two publications of a model that samples differ by more than its sampling explains."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import LEAN, REFUSED, UNREAD
from tertium.audit.answers.panel import Cell
from tertium.audit.kind import Kind
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL, Frames, Row

_ALPHA = 0.01


def draws_of(kind: Kind, frames: Frames, steps: Sequence[Row]) -> Iterator[Row]:
    """For each cell of a model that samples, each item's values. `steps` are the rows of `provenance`."""
    models = {
        row["partition"]: json.loads(row["inputs"]) for row in steps if row["asset"] == "models" and row["inputs"]
    }
    names = [name for name, inputs in models.items() if _samples(inputs)]
    scores = frames[kind.scoring.table.name]
    if not scores["model"].isin(names).any():
        return
    rows = kind.measure.item_scores(frames, None)
    rows = rows[rows["model"].isin(names) & (rows["variant"] == ORIGINAL)].sort_values("item_id", kind="stable")
    skills = (name for skill in kind.measure.skills(Statistics()) for name in skill.columns)
    columns = [name for name in (LEAN, UNREAD, REFUSED, *kind.measure.commitment, *skills) if name in rows]
    for cell, members in rows.groupby(list(Cell._fields)):
        values = members[columns].round(3).astype(object).where(members[columns].notna(), None)
        yield {"cell": list(cell), "items": digest(members["item_id"].tolist()), "values": values.to_dict("list")}


def _samples(inputs: Row) -> bool:
    return any(map(inputs.get, ("temperature", "samples", "function"))) or bool(
        inputs.get("request", {}).get("temperature")
    )


def moved_by_chance(then: Sequence[Row], now: Sequence[Row]) -> dict[Cell, bool | None]:
    """By cell: True if its items' values differ no more than chance allows, False if more, and None if not at all."""
    earlier = {Cell(*row["cell"]): row for row in then}
    pairs = ((cell, earlier[cell], row) for row in now if (cell := Cell(*row["cell"])) in earlier)
    return {
        cell: None if before == after else before["items"] == after["items"] and _is_chance(before, after)
        for cell, before, after in pairs
    }


def _is_chance(then: Row, now: Row) -> bool:
    """Two items are sampled independently, whatever their clusters."""
    names = then["values"].keys() & now["values"].keys()
    for name in names:
        change = np.array(now["values"][name], float) - np.array(then["values"][name], float)
        size = np.sqrt(np.nansum(change**2))
        if size and 2 * special.ndtr(-abs(np.nansum(change)) / size) < _ALPHA / len(names):
            return False
    return True
