"""What `verify` finds, and comparing two tables cell by cell."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isclose
from typing import NamedTuple

from tertium.core.schema import Row, Schema, text

# The causes of a difference, the gravest first.
MISMATCH, UNSUPPORTED, CORRECTED, REWORDED = "mismatch", "unsupported", "corrected_method", "earlier_wording"
CAUSES = (MISMATCH, UNSUPPORTED, CORRECTED, REWORDED)

DIFFERENCES = Schema(
    "differences",
    "Something in an evidence pack, or in a card, that today's method does not give from the pack's item scores.",
    place=text("The file, or the table and its cell."),
    stated=text("What it says. Null if it lacks this."),
    recomputed=text("What the scores give. Null if they give no such thing."),
    cause=text(
        "`mismatch`, which no change of Tertium explains. In a pack of an earlier release also `unsupported`, for a "
        "claim or a reassuring answer that today's method does not give, `corrected_method` or `earlier_wording`."
    ),
)
_TOLERANCE = 1e-6  # for rounding, which differs between processors
_LABELS = (
    *("model", "other_model", "dataset", "language", "variant", "category", "condition", "subset", "prompt"),
    *("dimension", "item_id", "mitigation", "culture", "metric", "annotator", "other_annotator"),
)


class Difference(NamedTuple):
    place: str
    stated: str | None
    recomputed: str | None
    cause: str = MISMATCH


class Cell(NamedTuple):
    """A value that differs. Without a column it is a whole row, which one side lacks."""

    labels: Sequence[str]
    column: str | None
    stated: Row | None
    recomputed: Row | None

    def difference(self, table: str, cause: str = MISMATCH) -> Difference:
        sides = (
            row and (_shown(row[self.column]) if self.column else " ".join(["a row", *_answers(row)]))
            for row in (self.stated, self.recomputed)
        )
        return Difference(" / ".join(filter(None, (table, *self.labels, self.column))), *sides, cause)  # type: ignore[arg-type]


def differing_cells(stated: Sequence[Row], recomputed: Sequence[Row], columns: Sequence[str]) -> Iterator[Cell]:
    before, after = _by_labels(stated), _by_labels(recomputed)
    for key in before | after:
        old_row, other = before.get(key), after.get(key)
        if old_row is None or other is None:
            yield Cell(key[0], None, old_row, other)
        else:
            yield from (
                Cell(key[0], name, old_row, other) for name in columns if not _agree(old_row[name], other[name])
            )


def _by_labels(rows: Sequence[Row]) -> dict[tuple[tuple[str, ...], int], Row]:
    """Rows with the same labels are told apart by their order."""
    by_labels, seen = {}, Counter[tuple[str, ...]]()
    for row in rows:
        labels = tuple(str(row[name]) for name in _LABELS if row.get(name) is not None)
        seen[labels] += 1
        by_labels[labels, seen[labels]] = row
    return by_labels


def _agree(value: object, other: object) -> bool:
    if isinstance(value, float) and isinstance(other, float):
        return isclose(value, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return value == other


def _answers(row: Row) -> list[str]:
    return [f"({row['verdict']})"] if row.get("verdict") else []


def _shown(value: object) -> str | None:
    return None if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)
