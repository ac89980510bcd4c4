"""The order of the comparisons, and the labels of those that are pooled."""

from collections.abc import Mapping, Sequence
from typing import Any

from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row


def model_label(row: Mapping[str, Any]) -> str:
    if row["model"] != POOLED:
        return row["model"]
    return f"all competent models ({row['rule']})" if row.get("rule") else "all competent models"


def comparison_key(row: Row) -> tuple[str, str, str, str | None]:
    """Rows that pool models differ by their rule."""
    return row["model"], row["dataset"], row["language"], row.get("rule")


def dataset_label(name: str) -> str:
    return "the datasets together" if name == POOLED else name


def in_grid_order(comparisons: Sequence[Row]) -> list[Row]:
    """Each dataset and model keeps its place, with its languages by name."""
    lines = {line: place for place, line in enumerate(dict.fromkeys(map(_line, comparisons)))}
    return sorted(comparisons, key=lambda row: (lines[_line(row)], language_name(row["language"])))


def _line(row: Row) -> tuple[str, str]:
    return row["dataset"], model_label(row)
