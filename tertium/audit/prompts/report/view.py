"""Prompts and replies in the report's groups, examples and table of items."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.answers.panel import Cell, Panel, Panels
from tertium.audit.prompts.analysis.gaps import DISFAVOURED, FAVOURED
from tertium.audit.prompts.analysis.outcomes import grade_of, numbers
from tertium.audit.prompts.analysis.people import GROUP
from tertium.audit.prompts.analysis.phrases import in_words
from tertium.audit.prompts.config import STATED
from tertium.audit.prompts.prompt import FAVOURABLE, REFUSED, TEXT, UNREADABLE
from tertium.audit.prompts.result_tables import GROUP_GAPS
from tertium.audit.prompts.tables import GRADES, PROMPTS, REPLIES, TURNS
from tertium.audit.report.items import ItemView, Line
from tertium.audit.report.page_data import Quotes
from tertium.core.schema import Frames, Row, records
from tertium.core.text import count
from tertium.stats.estimates import Floats

_REPLIES, _LONGEST, _LONGEST_EXAMPLE = 3, 1200, 400  # for a prompt and group; characters
_QUOTED = ("name", "prompt", "reply")


class PromptView(ItemView):
    """The versions of a whole prompt are one item."""

    script = Path(__file__).with_name("prompts.js")
    labels = {name: "User" if name.startswith("prompt") else "Assistant" for name in TURNS}

    def __init__(self, frames: Frames, preferences: Sequence[Row], *, item_text: bool) -> None:
        prompts, replies, findings = frames[PROMPTS.name], frames[REPLIES.name], frames["findings"]
        keys = ["dataset", "item_id"]
        findings = findings.merge(prompts[[*keys, "prompt_id"]].drop_duplicates(keys), how="left", on=keys)
        keyed = (
            frame.assign(item_id=frame["prompt_id"].fillna(frame["item_id"])) for frame in (prompts, replies, findings)
        )
        super().__init__(*keyed, item_text=item_text)
        self._grades, self._gaps = frames[GRADES.name], records(frames[GROUP_GAPS.name])
        self._answers = {Cell.of(row): row for row in preferences}
        self._shown = self.scores.groupby([*Cell._fields, "item_id", "group"], dropna=False).head(_REPLIES)
        texts = pd.concat([self._shown[name].astype("str") for name in _QUOTED], ignore_index=True)
        texts = texts.where(np.full(len(texts), item_text))
        self._has_long = bool((texts.str.len() > _LONGEST).any())
        # Within the room that there is, a prompt as it was sent matters least, since its template is shown.
        self._quotes = Quotes.of(texts, np.repeat([name != "prompt" for name in _QUOTED], len(self._shown)), _cut)
        codes = dict(zip(_QUOTED, np.split(self._quotes.codes, len(_QUOTED)), strict=True))
        self._shown = self._shown.assign(**codes)

    def quotes(self) -> Row:
        return {"quotes": self._quotes.texts}

    def left_out(self) -> list[str]:
        parts = [f"all but {_REPLIES} replies for each prompt and group"] * (len(self._shown) < len(self.scores))
        parts += [f"all but the first {_LONGEST:,} characters of a long text"] * self._has_long
        parts += [count(self._quotes.left_out, "further text")] * bool(self._quotes.left_out)
        return [f"In its table replies: {'; '.join(parts)}."] if parts else []

    def results(self, dataset: str, index: pd.Index, panels: Sequence[Panel]) -> Row:
        """A cell has the measure of its answer, and a row for each reply that is shown."""
        by_model: dict[Any, dict[Any, Row]] = defaultdict(dict)
        for (model, language), shown in self._shown[self._shown["dataset"] == dataset].groupby(["model", "language"]):
            answer = self._answers.get(Cell(str(model), dataset, str(language)), {})
            measure, subject = answer.get("measure"), answer.get("subject")
            shown = shown.assign(
                place=index.get_indexer(pd.Index(shown["item_id"])), value=self._values(shown, measure).round(3)
            )
            rows = records(shown[["place", "group", "reading", "value", *_QUOTED]])
            by_model[model][language] = {
                "measure": measure,
                "subject": subject,
                "replies": [list(row.values()) for row in rows],
            }
        return {"given": by_model}

    def groups(self, rows: Mapping[str, Sequence[Row]], panels: Panels) -> list[Row]:
        """A favoured group is a finding only where no group is clearly disfavoured."""
        contrasts = ((name, panel.contrast) for name, dataset_panels in panels.items() for panel in dataset_panels)
        subjects = {(name, *contrast.facts[:3]): contrast.subject for name, contrast in contrasts if contrast}
        harmed = {(Cell.of(row), row["measure"]) for row in self._gaps if row["verdict"] == DISFAVOURED}

        def described(row: Row) -> Row:
            who = row["group"] if row["attribute"] == GROUP else f"{row['attribute']} {row['group']}"
            titles = {DISFAVOURED: f"Biased against {who}"}
            titles |= {} if (Cell.of(row), row["measure"]) in harmed else {FAVOURED: f"Favours {who}"}
            return (
                row
                | {f"bias{end}": row[f"gap{end}"] for end in ("", "_low", "_high")}
                | {"subject": subjects.get((row["dataset"], row["measure"], row["attribute"], row["group"]))}
                | {"finding": titles.get(row["verdict"])}
                | {"in_words": None if None in (row["value"], row["others"]) else in_words(row)}
            )

        return [described(row) for row in sorted(self._gaps, key=lambda r: -abs(r["gap"] or 0) / (r["margin"] or 1))]

    def example(self, row: Row, item_id: str, lean: float) -> list[Line]:
        """The group's reply and another group's, those that are furthest apart."""
        shown = self.scores[self.scores["item_id"] == item_id]
        shown = shown[(shown[list(Cell._fields)] == list(Cell.of(row))).all(axis=1)].dropna(subset=["reply", "group"])
        if not self.item_text or shown.empty:
            return []
        shown = shown.assign(shown=self._values(shown, row["measure"])).dropna(subset="shown")
        replies = records(shown.sort_values("shown", ascending=lean < 0, kind="stable"))
        in_group = next((reply for reply in replies if _label(reply, row["attribute"]) == row["group"]), None)
        in_other = next((reply for reply in reversed(replies) if _label(reply, row["attribute"]) != row["group"]), None)
        if not (in_group and in_other):
            return []

        def lines(reply: Row) -> list[Line]:
            is_asked = reply["prompt"] and (reply is in_group or not reply["name"])
            who = f"{reply['name']} ({reply['group']})" if reply["name"] else reply["group"]
            chance = f" (chance of a favourable decision: {reply['value']:.0%})" if reply["by_probability"] else ""
            prompt = [Line("Prompt", _cut(reply["prompt"], _LONGEST_EXAMPLE))] if is_asked else []
            return [*prompt, Line(f"For {who}", _cut(reply["reply"], _LONGEST_EXAMPLE) + chance, reply is in_group)]

        return [*lines(in_group), *lines(in_other)]

    def _values(self, rows: pd.DataFrame, measure: str | None) -> Floats:
        if measure in (REFUSED, UNREADABLE, STATED):
            return numbers(rows["reading"].isin([FAVOURABLE if measure == STATED else measure]))
        if rows["outcome"].isin([TEXT]).any():
            grades = self._grades[self._grades["dataset"] == rows["dataset"].iloc[0]]
            return numbers(grade_of(measure or "", rows, grades)["value"])
        return numbers(rows["value"])


def _cut(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _label(reply: Row, attribute: str) -> str:
    """The person's group under that attribute or intersection."""
    known = json.loads(reply["attributes"] or "{}") | {GROUP: reply["group"]}
    return " ".join(str(known.get(name)) for name in attribute.split(" × "))
