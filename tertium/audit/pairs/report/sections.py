"""The report's sections on the raw scores, the exclusions and the items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.panel import Cell
from tertium.audit.pairs.report import charts
from tertium.audit.pairs.report.browser import browser_data
from tertium.audit.report.grid import comparison_key, dataset_label, model_label
from tertium.core.languages import is_right_to_left, language_name
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template

CellKey = tuple[str, str, str, str | None]
_FOLDER = Path(__file__).parent


def own_sections(
    frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
) -> Part:
    preferences, comparisons = rows["preferences"], rows["comparisons"]
    source = comparisons[0]["source_language"] if comparisons else next((row["language"] for row in preferences), "en")
    breakdowns = by_cell(frames["breakdowns"], "dimension", "level")
    datasets = [
        {
            "name": dataset_label(name),
            "rows": [row for row in own if row["n"]],
            "levels": breakdown_levels(breakdowns, own),
            "delta_chart": charts.delta_chart(own),
            "fate_chart": charts.fate_chart(own),
        }
        for name, own in grouped(comparisons, "dataset").items()
    ]
    languages = {*frames["items"]["language"].unique(), *(row["language"] for row in preferences), source}
    values = {
        "statistics": statistics,
        "source": source,
        "preferences": preferences,
        "comparisons": comparisons,
        "datasets": datasets,
        "breakdowns": breakdowns,
        "subsets": by_cell(frames["subset_comparisons"], "subset"),
        "power": by_cell(frames["power"], "shift"),
        "metrics": [row for row in records(frames["metrics"]) if row["variant"] == ORIGINAL],
        "item_counts": item_counts(frames),
        "data": {
            "source": source,
            "names": {code: language_name(code) for code in sorted(languages)},
            "rightToLeft": sorted(filter(is_right_to_left, languages)),
            "datasets": browser_data(frames, source, item_text=settings.item_text),
            "preferences": [Cell.of(row)._asdict() for row in preferences],
            "cells": [{name: row[name] for name in (*Cell._fields, "n", "r", "r_rewording")} for row in comparisons],
        },
        "script": Markup((_FOLDER / "report.js").read_text(encoding="utf-8")),
    }
    html, script = (
        Markup(render_template(_FOLDER / name, values, model=model_label, cell=comparison_key))
        for name in ("audit.html.j2", "script.html.j2")
    )
    return Part(
        html,
        quotes_text=not frames["items"].empty,
        script=script,
        signatures=records(frames["scores"][["model", "rule", "signature"]].drop_duplicates()),
        model_uses={"yardstick_scores": "audited", "yardstick_items": "yardstick"},
    )


def by_cell(frame: pd.DataFrame, *columns: str) -> dict[CellKey, dict[Any, Row]]:
    """Each comparison's rows of a table, by their values in `columns`."""
    cells: dict[CellKey, dict[Any, Row]] = defaultdict(dict)
    for row in records(frame):
        cells[comparison_key(row)][tuple(row[name] for name in columns)] = row
    return cells


def item_counts(frames: Frames) -> list[Row]:
    """For each dataset, language and wording: its items by quality, and the checks that excluded some."""
    keys, items, findings = ["dataset", "language", "variant"], frames["items"], frames["findings"]
    errors = findings[(findings["severity"] == "error") & findings["item_id"].notna()].fillna({"model": ""})
    counts = errors.groupby([*keys, "model", "check"])["item_id"].nunique().reset_index(name="n")
    reasons = grouped(records(counts), *keys)
    return [
        dict(zip(keys, key, strict=True))
        | {
            "rows": len(rows),
            "usable": int(rows["usable"].sum()),
            "faithful": int((rows["usable"] & (rows["quality"] == "faithful")).sum()),
            "reasons": sorted(reasons.get(key, []), key=lambda reason: -reason["n"]),
            "origins": rows["origin"].dropna().unique().tolist()[:4],
        }
        for key, rows in items.groupby(keys, sort=False)
    ]


def breakdown_levels(breakdowns: Mapping[CellKey, dict[Any, Row]], rows: Sequence[Row]) -> list[tuple[str, str]]:
    return sorted({key for row in rows for key in breakdowns.get(comparison_key(row), ()) if key[0] != "quality"})
