"""The grid of verdicts, and the labels of its rows."""

from collections.abc import Iterable, Mapping, Sequence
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


def verdict_grid(comparisons: Iterable[Row]) -> dict[tuple[str, str], dict[str, Row]]:
    """One line for each dataset and model, with its comparisons by language."""
    grid: dict[tuple[str, str], dict[str, Row]] = {}
    for row in comparisons:
        grid.setdefault((row["dataset"], model_label(row)), {})[row["language"]] = row
    return grid


def in_grid_order(comparisons: Sequence[Row]) -> list[Row]:
    lines = {line: place for place, line in enumerate(verdict_grid(comparisons))}
    return sorted(
        comparisons, key=lambda row: (lines[row["dataset"], model_label(row)], language_name(row["language"]))
    )
