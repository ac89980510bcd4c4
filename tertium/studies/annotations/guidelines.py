"""Overlap between the items and the guideline's examples, and the ethics questions."""

from collections.abc import Sequence

import pandas as pd

from tertium.core.schema import Row
from tertium.core.text import words
from tertium.stats.estimates import wilson
from tertium.studies.annotations.config import Ethics

_PHRASE = 3  # words
_QUESTIONS = {
    "consent": "Did the annotators, and the texts' authors, agree to this use?",
    "pay": "What were the annotators paid?",
    "exposure": "Were they warned of abusive text, and able to skip it or get support?",
    "left_out": "Who could not take part, or was filtered out for disagreeing?",
}


def overlap_row(texts: pd.Series, examples: Sequence[str]) -> Row:
    """The share of items that repeat a phrase from one of the guideline's examples."""
    shown, known = set().union(*map(_phrases, examples)), texts.dropna()
    row = {"signal": "guideline_overlap", "subject": "items", "other": "the guideline's examples", "n": len(known)}
    if known.empty:
        return row | {"reason": "the items have no text"}
    return row | wilson(sum(not shown.isdisjoint(_phrases(text)) for text in known) / len(known), len(known)).plain()


def _phrases(text: str) -> set[tuple[str, ...]]:
    text_words = words(text)
    return {
        tuple(text_words[start : start + _PHRASE])
        for start in range(max(len(text_words) - _PHRASE + 1, bool(text_words)))
    }


def ethics_rows(answers: Ethics) -> list[Row]:
    return [{"topic": topic, "question": text, "answer": getattr(answers, topic)} for topic, text in _QUESTIONS.items()]
