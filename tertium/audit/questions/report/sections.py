"""The report's sections on BBQ's own figures and on how the replies were read."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from tertium.audit.questions.report.reading import reading_rows
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.core.schema import POOLED, Frames, Row, grouped, records
from tertium.report.config import Part
from tertium.report.frame import render_template

_FOLDER = Path(__file__).parent


def own_sections(frames: Frames, preferences: Sequence[Row]) -> Part:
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
        summary={"metrics": values["pooled"]},
        signatures=records(ways),
    )
