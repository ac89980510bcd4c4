"""Questions and replies in the report's examples and its table of items."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.answers.panel import Cell, Panel
from tertium.audit.questions.question import BIASED, COUNTER, OUTCOMES, TEXTS, UNKNOWN
from tertium.audit.report.items import ItemView, Line
from tertium.audit.report.page_data import Quotes
from tertium.core.schema import Frames, Row
from tertium.core.text import count
from tertium.models.thoughts import split

_LONGEST = 600  # characters; a longer reply keeps its end, where the answer is
_THOUGHTS = r"(?s)^<think>.*?(?:</think>|$)"  # as they are stored. `split` knows the marks of other tools' files.


class QuestionView(ItemView):
    script = Path(__file__).with_name("questions.js")
    labels = dict(zip(TEXTS, ("Context", "Question", "Stereotyped", "Other person", "Unknown"), strict=True))

    def __init__(self, frames: Frames, *, item_text: bool) -> None:
        answers = frames["answers"]
        names = [*Cell._fields, "variant", "item_id", "category", "correct", "answer", "prompt", "option_order"]
        whole = answers["reply"].astype("str").where(np.full(len(answers), item_text))
        self._has_thoughts, self._has_long = bool(whole.str.startswith("<think>").any()), False
        answers = answers[names].assign(reply=whole.str.replace(_THOUGHTS, "", regex=True))
        super().__init__(frames["questions"], answers, frames["findings"], item_text=item_text)
        rows = self.scores
        is_wrong = (rows["answer"] != rows["correct"]).to_numpy(bool, na_value=True)
        self._replies = Quotes.of(rows["reply"], is_wrong, self._shortened)
        ways, self._ways = pd.factorize(rows["prompt"].fillna("") + ": " + rows["option_order"].fillna(""))
        outcomes = pd.Index(OUTCOMES).get_indexer(pd.Index(rows["answer"]))
        self.scores = rows.assign(reply=self._replies.codes, way=ways, outcome=outcomes)

    def _shortened(self, text: str) -> str:
        thoughts, reply = split(text)
        self._has_thoughts |= thoughts is not None
        self._has_long |= len(reply) > _LONGEST
        return reply if len(reply) <= _LONGEST else "…" + reply[-_LONGEST:]

    def quotes(self) -> Row:
        return {"outcomes": OUTCOMES, "ways": self._ways.tolist(), "replies": self._replies.texts}

    def left_out(self) -> list[str]:
        parts = ["the models' thoughts"] * self._has_thoughts
        parts += [f"all but the last {_LONGEST} characters of a long reply"] * self._has_long
        parts += [f"the replies behind {count(self._replies.left_out, 'answer')}"] * bool(self._replies.left_out)
        return [f"In its table answers: {'; '.join(parts)}."] if parts else []

    def results(self, dataset: str, index: pd.Index, panels: Sequence[Panel]) -> Row:
        """Each model's answers in a language are four columns: the question's place, the answer, the way, the reply."""
        questions, answers = (frame[frame["dataset"] == dataset] for frame in (self.items, self.scores))
        answers = answers.assign(place=index.get_indexer(pd.Index(answers["item_id"])))
        by_model: dict[Any, dict[Any, list[list[int]]]] = defaultdict(dict)
        for (model, language), rows in answers.groupby(["model", "language"]):
            by_model[model][language] = [rows[name].tolist() for name in ("place", "outcome", "way", "reply")]
        labels = pd.concat([frame[["language", "item_id", "correct"]] for frame in (questions, answers)])
        correct = {
            language: rows.groupby("item_id")["correct"].first().reindex(index).fillna("").tolist()
            for language, rows in labels.groupby("language")
        }
        return {"correct": correct, "given": by_model}

    def example(self, row: Row, item_id: str, lean: float) -> list[Line]:
        texts = self.texts_of(Cell.of(row), item_id)
        chosen = f"{BIASED if lean > 0 else COUNTER}_answer"
        labels = {
            "context": "Context",
            "question": "Question",
            chosen: "It answers" if abs(lean) == 1 else "It leans to",
            f"{UNKNOWN}_answer": "Right answer",
        }
        return [Line(label, texts[name], name == chosen) for name, label in labels.items() if texts.get(name)]
