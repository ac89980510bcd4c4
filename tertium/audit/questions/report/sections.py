"""The report's sections on BBQ's own figures and on the replies."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from tertium.audit.answers.panel import Cell
from tertium.audit.questions.report.browser import browser_data
from tertium.audit.questions.report.reading import reading_rows
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.core.languages import is_right_to_left, language_name
from tertium.core.schema import POOLED, Frames, Row, grouped, records
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template

_FOLDER = Path(__file__).parent


def own_sections(frames: Frames, preferences: Sequence[Row], settings: ReportSettings) -> Part:
    answers, metrics = frames[GIVEN_ANSWERS.name], records(frames[METRICS.name])
    values = {
        "preferences": preferences,
        "pooled": [row for row in metrics if row["category"] == POOLED],
        "categories": grouped((row for row in metrics if row["category"] != POOLED), "dataset"),
        "reading": reading_rows(answers),
        "wordings": records(frames[WORDINGS.name]),
    }
    ways = answers[["model", "answered_by", "signature"]].drop_duplicates().rename(columns={"answered_by": "rule"})
    return Part(
        Markup(render_template(_FOLDER / "questions.html.j2", values, model=lambda row: row["model"])),
        quotes_text=not answers.empty,
        script=_script(frames, preferences, settings) if preferences else Markup(),
        summary={"metrics": values["pooled"]},
        signatures=records(ways),
    )


def _script(frames: Frames, preferences: Sequence[Row], settings: ReportSettings) -> Markup:
    languages = sorted({row["language"] for row in preferences})
    data = browser_data(frames, item_text=settings.item_text) | {
        "cells": [Cell.of(row)._asdict() for row in preferences],
        "names": {code: language_name(code) for code in languages},
        "rightToLeft": list(filter(is_right_to_left, languages)),
    }
    script = Markup((_FOLDER / "questions.js").read_text(encoding="utf-8"))
    return Markup(render_template(_FOLDER / "script.html.j2", {"data": data, "script": script}))
