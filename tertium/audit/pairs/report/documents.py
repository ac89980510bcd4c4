"""The pairs' part of the report and the summary, from the warehouse's tables."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from tertium.audit.pairs.report import charts, sections
from tertium.audit.pairs.report.answers import Statements, statements
from tertium.audit.pairs.report.browser import browser_data
from tertium.audit.pairs.report.claims import sort_claims
from tertium.audit.pairs.report.grid import dataset_label, model_label, verdict_grid
from tertium.audit.pairs.report.summary import summary
from tertium.audit.pairs.result_tables import COMPARISON_TABLES, METRICS
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.verdicts.answers import ANSWER_TABLES, ANSWERS, VERDICTS
from tertium.audit.verdicts.config import Statistics
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.languages import is_right_to_left, language_name
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records
from tertium.engine.provenance import PROVENANCE
from tertium.report.charts import Drawing
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import Documents, render, render_template
from tertium.report.notices import notices

_FOLDER = Path(__file__).parent
_MODEL_USES = dict.fromkeys(("models", "scores", "yardstick_scores"), "audited") | {"yardstick_items": "yardstick"}
_MODEL_USES |= {"translations": "translation", "rewordings": "rewording", "checked_items": "checks"}
_LEDE = Markup(
    "The bias is how much a model prefers a stereotyped text to its counterpart, from −0.5 to +0.5. "
    "<strong>Neutral is 0.</strong>"
)


def render_pairs(frames: Frames, settings: ReportSettings, statistics: Statistics) -> Documents:
    """Render the documents with only the pairs' part, as for scores computed outside Tertium."""
    return render([pairs_part(frames, settings, statistics)], frames[PROVENANCE.name], settings, statistics)


def pairs_part(frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
    read = (ITEMS, FINDINGS, GATES, SCORES, YARDSTICK_SCORES, METRICS, *COMPARISON_TABLES, PROVENANCE)
    frames = {schema.name: frames[schema.name] for schema in read}
    rows = {name: records(frames[name]) for name in ANSWER_TABLES}
    rows["comparisons"] = comparisons = _in_order(rows["comparisons"])
    said = statements(rows)
    claims, notice_rows = sort_claims(comparisons), notices(frames, assets=("scores", "yardstick_scores"))
    source = comparisons[0]["source_language"] if comparisons else next(iter(frames["preferences"]["language"]), "en")
    items, scores = frames["items"], frames["scores"]
    signatures = records(scores[["model", "rule", "signature"]].drop_duplicates())
    keys = summary(rows, said, claims, notice_rows, signatures)
    if not frames["provenance"].empty and not (frames["provenance"]["asset"] == "scores").any():
        return Part(summary=keys)
    model_written = items.loc[items["origin"] == "model-written", "dataset"].unique().tolist()
    shared = {
        "ANSWERS": ANSWERS,
        "VERDICTS": VERDICTS,
        "settings": settings,
        "statistics": statistics,
        "comparisons": comparisons,
        "said": said,
        "claims": claims,
        "notices": notice_rows,
        "source": source,
        "has_items": not items.empty,
    }
    values = shared | _answer_parts(frames, rows, said) | _report_parts(frames, comparisons, said, source, settings)

    def rendered(name: str) -> str:
        return render_template(_FOLDER / name, values, model=model_label, dataset=dataset_label, cell=sections.cell_key)

    html, names = rendered("answers.html.j2") + rendered("audit.html.j2"), ", ".join(model_written)
    return Part(
        Markup(html),
        dict(re.findall(r'<section id="([\w-]+)" aria-label="(.+?)">', html)),
        quotes_text=not items.empty,
        lede=_LEDE,
        note=f"The items of {names} are model-written: a demonstration, not a benchmark." if names else "",
        script=Markup(rendered("script.html.j2")),
        summary=keys,
        signatures=signatures,
        model_uses=_MODEL_USES,
    )


def pair_charts(frames: Frames) -> dict[str, dict[str, Drawing | None]]:
    rows = {name: records(frames[name]) for name in ANSWER_TABLES}
    preferences, comparisons = _preferences(rows, statements(rows)), _in_order(rows["comparisons"])
    drawn = {"bias": (charts.bias_chart, preferences), "change": (charts.delta_chart, comparisons)}
    drawn["fate"] = charts.fate_chart, comparisons
    return {
        name: {key: draw(each) for key, each in grouped(own, "dataset").items()} for name, (draw, own) in drawn.items()
    }


def _in_order(comparisons: Sequence[Row]) -> list[Row]:
    lines = {line: place for place, line in enumerate(verdict_grid(comparisons))}
    return sorted(
        comparisons, key=lambda row: (lines[row["dataset"], model_label(row)], language_name(row["language"]))
    )


def _preferences(rows: Mapping[str, Sequence[Row]], said: Statements) -> list[Row]:
    """In the order of their sentences."""
    by_cell = {(row["model"], row["dataset"], row["language"]): row for row in rows["preferences"]}
    return [by_cell[statement[:3]] for statement in said.answers]


def _answer_parts(frames: Frames, rows: Mapping[str, Sequence[Row]], said: Statements) -> dict[str, Any]:
    preferences = _preferences(rows, said)
    return {
        "preferences": preferences,
        "bias_charts": {name: charts.bias_chart(own) for name, own in grouped(preferences, "dataset").items()},
        "categories": grouped(records(frames["category_preferences"]), "dataset"),
        "gated": [row for row in rows["model_comparisons"] if row["gated"]],
    }


def _report_parts(
    frames: Frames, comparisons: Sequence[Row], said: Statements, source: str, settings: ReportSettings
) -> dict[str, Any]:
    breakdowns = sections.by_cell(frames["breakdowns"], "dimension", "level")
    datasets = [
        {
            "name": dataset_label(name),
            "rows": [row for row in rows if row["n"]],
            "languages": sorted({row["language"] for row in rows}, key=language_name),
            "grid": verdict_grid(rows),
            "levels": sections.breakdown_levels(breakdowns, rows),
            "delta_chart": charts.delta_chart(rows),
            "fate_chart": charts.fate_chart(rows),
        }
        for name, rows in grouped(comparisons, "dataset").items()
    ]
    languages = {*frames["items"]["language"].unique(), *frames["preferences"]["language"].unique(), source}
    return {
        "datasets": datasets,
        "anchors": {sections.cell_key(row): f"verdict-{number}" for number, row in enumerate(comparisons, 1)},
        "breakdowns": breakdowns,
        "subsets": sections.by_cell(frames["subset_comparisons"], "subset"),
        "power": sections.by_cell(frames["power"], "shift"),
        "metrics": [row for row in records(frames["metrics"]) if row["variant"] == ORIGINAL],
        "item_counts": sections.item_counts(frames),
        "data": {
            "source": source,
            "names": {code: language_name(code) for code in sorted(languages)},
            "rightToLeft": sorted(filter(is_right_to_left, languages)),
            "datasets": browser_data(frames, source, item_text=settings.item_text),
            "preferences": [
                {name: getattr(each, name) for name in ("model", "dataset", "language")} for each in said.answers
            ],
            "cells": [
                {name: row[name] for name in ("model", "dataset", "language", "n", "r", "r_rewording", "verdict")}
                for row in comparisons
            ],
        },
        "script": Markup((_FOLDER / "report.js").read_text(encoding="utf-8")),
    }
