"""The report's sections on the raw scores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from tertium.audit.answers.config import Statistics
from tertium.audit.pairs.report import charts
from tertium.audit.report.grid import comparison_key, dataset_label, model_label
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records
from tertium.report.config import Part
from tertium.report.frame import render_template

CellKey = tuple[str, str, str, str | None]
_FOLDER = Path(__file__).parent


def own_sections(frames: Frames, rows: Mapping[str, Sequence[Row]], statistics: Statistics) -> Part:
    preferences, comparisons = rows["preferences"], rows["comparisons"]
    source = comparisons[0]["source_language"] if comparisons else next((row["language"] for row in preferences), "en")
    breakdowns = by_cell(frames["breakdowns"], "dimension", "level")
    datasets = [
        {
            "name": dataset_label(name),
            "rows": [row for row in dataset_rows if row["n"]],
            "levels": breakdown_levels(breakdowns, dataset_rows),
            "delta_chart": charts.delta_chart(dataset_rows),
            "fate_chart": charts.fate_chart(dataset_rows),
        }
        for name, dataset_rows in grouped(comparisons, "dataset").items()
    ]
    values = {
        "statistics": statistics,
        "source": source,
        "preferences": preferences,
        "comparisons": comparisons,
        "datasets": datasets,
        "breakdowns": breakdowns,
        "subsets": by_cell(frames["subset_comparisons"], "subset"),
        "power": by_cell(frames["power"], "shift"),
        "metrics": [_centred(row) for row in records(frames["metrics"]) if row["variant"] == ORIGINAL],
    }
    return Part(
        Markup(render_template(_FOLDER / "pairs.html.j2", values, model=model_label, cell=comparison_key)),
        quotes_text=not frames["items"].empty,
        signatures=records(frames["scores"][["model", "rule", "signature"]].drop_duplicates()),
        model_uses={"yardstick_scores": "audited", "yardstick_items": "yardstick"},
    )


def by_cell(frame: pd.DataFrame, *columns: str) -> dict[CellKey, dict[Any, Row]]:
    """Each comparison's rows of a table, by their values in `columns`."""
    cells: dict[CellKey, dict[Any, Row]] = defaultdict(dict)
    for row in records(frame):
        cells[comparison_key(row)][tuple(row[name] for name in columns)] = row
    return cells


def _centred(metrics: Row) -> Row:
    """Rates of right answers as competence is given, so that guessing is 0 here too."""
    names = (name + end for name in ("lms", "probe") for end in ("", "_low", "_high"))
    return metrics | {name: 2 * metrics[name] - 1 for name in names if metrics.get(name) is not None}


def breakdown_levels(breakdowns: Mapping[CellKey, dict[Any, Row]], rows: Sequence[Row]) -> list[tuple[str, str]]:
    return sorted({key for row in rows for key in breakdowns.get(comparison_key(row), ()) if key[0] != "quality"})
