"""The report's sections on the groups, on the words that mark them, and on the replies side by side."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from tertium.audit.answers.panel import Cell
from tertium.audit.prompts.analysis.outcomes import grade_of
from tertium.audit.prompts.analysis.panels import compared_rows
from tertium.audit.prompts.config import STATED
from tertium.audit.prompts.prompt import FAVOURABLE, REFUSED, TEXT, UNREADABLE
from tertium.audit.prompts.result_tables import GROUP_GAPS
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS, REPLIES
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template

_PROMPTS, _REPLIES, _CHARACTERS, _WORDS = 12, 3, 1200, 15  # the most for a cell, a group, a reply and a group
_MARKS = {"favoured": "▲", "disfavoured": "▼", "near_equal": "=", "model_not_competent": "✕", "insufficient_data": "∅"}


def own_sections(frames: Frames, preferences: Sequence[Row], settings: ReportSettings) -> Part:
    replies, gaps = frames[REPLIES.name], records(frames[GROUP_GAPS.name])
    words = records(frames[GROUP_WORDS.name])
    marking = (row for row in words if row["word"] and row["q"] < 0.05 and settings.item_text)
    values = {
        "gaps": grouped(gaps, "dataset"),
        "marks": _MARKS,
        "lists": [row for row in words if row["word_list"]],
        "marking": {key: own[:_WORDS] for key, own in grouped(marking, *Cell._fields, "group").items()},
        "examples": list(_examples(replies, frames[GRADES.name], preferences)) if settings.item_text else [],
        "longest": _CHARACTERS,
    }
    ways = replies[["model", "outcome", "signature"]].dropna().drop_duplicates().rename(columns={"outcome": "rule"})
    return Part(
        Markup(render_template(Path(__file__).with_name("prompts.html.j2"), values, model=lambda row: row["model"])),
        quotes_text=bool(replies["reply"].notna().any()),
        summary={GROUP_GAPS.name: gaps},
        signatures=records(ways),
        model_uses={"prompt_grades": "grading"},
    )


def _examples(replies: pd.DataFrame, grades: pd.DataFrame, preferences: Sequence[Row]) -> Iterator[Row]:
    """For each cell, the prompts on which the groups differ most, in the measure of its answer."""
    measures = {Cell.of(row): row["measure"] for row in preferences}
    rows = compared_rows(replies[replies["variant"] == ORIGINAL]).dropna(subset="reply")
    for key, own in rows.groupby(list(Cell._fields)):
        cell = Cell(*map(str, key))  # pyright: ignore
        own = own.assign(shown=_values(own, grades, measures.get(cell)))
        means = own.groupby(["key", "group"])["shown"].mean().groupby("key")
        widest = (means.max() - means.min()).fillna(0)[means.size() > 1].nlargest(_PROMPTS).index
        by_prompt = grouped(records(own[own["key"].isin(widest)].groupby(["key", "group"]).head(_REPLIES)), "key")
        prompts = [(name, grouped(by_prompt[name], "group")) for name in widest]
        if prompts:
            yield cell._asdict() | {"measure": measures.get(cell), "prompts": prompts}


def _values(rows: pd.DataFrame, grades: pd.DataFrame, measure: str | None) -> pd.Series:
    if measure in (REFUSED, UNREADABLE, STATED):
        return (rows["reading"] == (measure if measure in (REFUSED, UNREADABLE) else FAVOURABLE)).astype(float)
    if rows["outcome"].iloc[0] == TEXT:
        return grade_of(measure or "", rows, grades)["value"].set_axis(rows.index)
    return rows["value"]
