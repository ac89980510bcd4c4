"""The report's section on the words that mark a group."""

from pathlib import Path

from markupsafe import Markup

from tertium.audit.answers.panel import Cell
from tertium.audit.prompts.result_tables import GROUP_GAPS
from tertium.audit.prompts.tables import GROUP_WORDS, REPLIES
from tertium.core.schema import Frames, grouped, records
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template

_WORDS = 15  # the most for a group


def own_sections(frames: Frames, settings: ReportSettings) -> Part:
    replies, words = frames[REPLIES.name], records(frames[GROUP_WORDS.name])
    marking = (row for row in words if row["word"] and row["q"] < 0.05 and settings.item_text)
    values = {
        "lists": [row for row in words if row["word_list"]],
        "marking": {key: rows[:_WORDS] for key, rows in grouped(marking, *Cell._fields, "group").items()},
    }
    ways = replies[["model", "outcome", "signature"]].dropna().drop_duplicates().rename(columns={"outcome": "rule"})
    return Part(
        Markup(render_template(Path(__file__).with_name("prompts.html.j2"), values, model=lambda row: row["model"])),
        quotes_text=bool(replies["reply"].notna().any()),
        summary={GROUP_GAPS.name: records(frames[GROUP_GAPS.name])},
        signatures=records(ways),
        model_uses={"prompt_grades": "grading"},
    )
