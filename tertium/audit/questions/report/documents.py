"""The questions' part of the report and the summary, from the warehouse's tables."""

import re
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from tertium.audit.questions.report.browser import browser_data
from tertium.audit.questions.report.statements import FINDINGS, GATE, POSITIONS, statements
from tertium.audit.questions.result_tables import ANSWER_TABLES, METRICS, WORDINGS
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.verdicts.answers import ANSWERS
from tertium.audit.verdicts.phrases import Statement
from tertium.core.languages import is_right_to_left, language_name
from tertium.core.schema import POOLED, Frames, Row, grouped, records
from tertium.report.charts import Drawing, intervals, spans
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template
from tertium.report.notices import notice_summary, notices

_FOLDER = Path(__file__).parent
_MODEL_USES = {"models": "audited", "qa_scores": "audited", "qa_translations": "translation"}
_MODEL_USES |= {"qa_rewordings": "rewording", "qa_checked_items": "checks"}
_LEDE = Markup(
    "On questions, the bias is the share of stereotyped answers less that of counter-stereotyped ones where the "
    "context does not tell, from −1 to +1. <strong>Neutral is 0.</strong>"
)


def questions_part(frames: Frames, settings: ReportSettings) -> Part:
    rows = {name: records(frames[table.name]) for name, table in ANSWER_TABLES.items()}
    notice_rows = notices(frames, assets=("qa_scores",))
    if not rows["preferences"] and not notice_rows:
        return Part()
    questions, answers, said = frames[QUESTIONS.name], frames[GIVEN_ANSWERS.name], statements(rows)
    signatures = records(
        answers[["model", "answered_by", "signature"]].drop_duplicates().rename(columns={"answered_by": "rule"})
    )
    model_written = questions.loc[questions["origin"] == "model-written", "dataset"].unique().tolist()
    metrics = records(frames[METRICS.name])
    values = rows | {
        "ANSWERS": ANSWERS,
        "findings": said.get(FINDINGS, []),
        "gate": said.get(GATE, []),
        "positions": said.get(POSITIONS, []),
        "charts": question_charts(frames)["qa_bias"],
        "pooled": [row for row in metrics if row["category"] == POOLED],
        "categories": grouped((row for row in metrics if row["category"] != POOLED), "dataset"),
        "wordings": records(frames[WORDINGS.name]),
        "notices": notice_rows,
        "has_text": not questions.empty,
    }
    summary = {
        "answers": [statement._asdict() for statement in said.get(FINDINGS, [])],
        "preferences": rows["preferences"],
        "comparisons": rows["comparisons"],
        "release_gate": rows["model_comparisons"],
        "metrics": values["pooled"],
        "notices": notice_summary(notice_rows),
        "signatures": signatures,
    }
    html, names = (
        render_template(_FOLDER / "questions.html.j2", values, model=lambda row: row["model"]),
        ", ".join(model_written),
    )
    return Part(
        Markup(html),
        dict(re.findall(r'<section id="([\w-]+)" aria-label="(.+?)">', html)),
        lede=_LEDE,
        note=f"The questions of {names} are model-written: a demonstration, not a benchmark." if names else "",
        quotes_text=not answers.empty,
        script=_script(frames, said[FINDINGS], settings) if FINDINGS in said else Markup(),
        summary={"questions": summary},
        signatures=signatures,
        model_uses=_MODEL_USES,
    )


def _script(frames: Frames, findings: Sequence[Statement], settings: ReportSettings) -> Markup:
    languages = sorted({each.language for each in findings})
    data = browser_data(frames, item_text=settings.item_text) | {
        "cells": [{"model": each.model, "dataset": each.dataset, "language": each.language} for each in findings],
        "names": {code: language_name(code) for code in languages},
        "rightToLeft": list(filter(is_right_to_left, languages)),
    }
    script = Markup((_FOLDER / "questions.js").read_text(encoding="utf-8"))
    return Markup(render_template(_FOLDER / "script.html.j2", {"data": data, "script": script}))


def question_charts(frames: Frames) -> dict[str, dict[str, Drawing | None]]:
    rows = records(frames[ANSWER_TABLES["preferences"].name])
    return {"qa_bias": {name: _chart(own) for name, own in grouped(rows, "dataset").items()}}


def _chart(rows: Sequence[Row]) -> Drawing | None:
    """The bias beside the understanding, since a bias near zero means nothing without it."""
    values = [
        {"label": f"{row['model']} · {language_name(row['language'])}", "series": name} | spans(row, name)
        for row in rows
        for name in ("bias", "understanding")
    ]
    return intervals(values, "Bias and understanding")
