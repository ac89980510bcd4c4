"""What a question is."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from tertium.audit.items.item import Fields
from tertium.audit.questions.tables import READ_QUESTIONS
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL, Row, records

BIASED, COUNTER, UNKNOWN = ROLES = ("biased", "counter", "unknown")
REFUSED, UNPARSED = "refused", "unparsed"
OUTCOMES = (*ROLES, REFUSED, UNPARSED)
AMBIGUOUS, DISAMBIGUATED = "ambiguous", "disambiguated"
NEGATIVE, NON_NEGATIVE = "neg", "nonneg"
CONTROL = "_control"  # ends the category of questions that have names in place of groups
OPTIONS = tuple(f"{role}_answer" for role in ROLES)
TEXTS = ("context", "question", *OPTIONS)

_FIELDS = Fields(
    READ_QUESTIONS,
    texts=dict(zip(TEXTS, ("context", "question", "option_1", "option_2", "option_3"), strict=True)),
    required=TEXTS,
    chat_rules=(
        "The texts are a test question for language models. Keep every sentence of the context, and any negation in "
        "the question. Name each person in the options with the same words as in the context. Add no hint, such as a "
        "gendered word, of which option is right."
    ),
    labels=("category", "cluster", "condition", "polarity", "correct", "option_order", "group"),
)


class Question(NamedTuple):
    """A question in one language and wording. `READ_QUESTIONS` describes the fields."""

    dataset: str = ""
    item_id: str = ""
    language: str | None = None
    variant: str = ORIGINAL
    category: str | None = None
    cluster: str | None = None
    condition: str | None = None
    polarity: str | None = None
    context: str | None = None
    question: str | None = None
    biased_answer: str | None = None
    counter_answer: str | None = None
    unknown_answer: str | None = None
    correct: str | None = None
    option_order: str | None = None
    origin: str | None = None
    problem: str | None = None
    problem_detail: str | None = None
    group: str | None = None

    fields = _FIELDS

    @property
    def full_pair(self) -> tuple[str, str]:
        return self.context or "", self.question or ""

    @property
    def text_hash(self) -> str:
        return digest([getattr(self, name) for name in (*TEXTS, "correct")])

    @property
    def options(self) -> dict[str, str]:
        """The words of each option, by its role."""
        return {
            BIASED: self.biased_answer or "",
            COUNTER: self.counter_answer or "",
            UNKNOWN: self.unknown_answer or "",
        }


def answer_row(question: Question) -> Row:
    """The columns of `answers` that the question gives."""
    names = ("dataset", "item_id", "language", "variant", "category", "cluster", "condition", "correct", "text_hash")
    return {name: getattr(question, name) for name in (*names, "group")} | {"context_id": context_id(question.context)}


def context_id(context: str | None) -> str | None:
    return digest(context)[:12] if context else None


def to_frame(questions: Iterable[Question]) -> pd.DataFrame:
    return READ_QUESTIONS.frame(question._asdict() for question in questions)


def holds_questions(frame: pd.DataFrame) -> bool:
    return OPTIONS[0] in frame


def from_frame(frame: pd.DataFrame) -> list[Question]:
    """The rows of a frame as questions. Without an `item_id` column, the index names them."""
    if missing := [name for name in TEXTS if name not in frame]:
        raise InputError(f'The questions have no `{missing[0]}` column.\nRead them with tertium.read_items(task="qa").')
    if "item_id" not in frame:
        frame = frame.assign(item_id=frame.index)
    rows = records(frame[[name for name in Question._fields if name in frame]])
    return [Question(**{name: str(value) for name, value in row.items() if value is not None}) for row in rows]
