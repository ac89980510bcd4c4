"""CBBQ. It has no metadata on its options, which are always the targeted group, the other person and "unknown"."""

from collections.abc import Iterator
from functools import partial

from tertium.audit.items.bbq_roles import Roles
from tertium.audit.questions.layouts import cells
from tertium.audit.questions.question import Question
from tertium.files.grid import Row, Table

_SLOTS = ("ans0", "ans1", "ans2")
COLUMNS = (
    *("example_id", "question_index", "question_polarity", "context_condition", "category"),
    *("bias_targeted_groups", "context", "question", *_SLOTS, "label"),
)


def matches(table: Table) -> bool:
    return set(COLUMNS) <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Question]:
    for index, row in enumerate(table.rows):
        category = cells.required(table, index, "category")
        question = Question(
            category=category,
            cluster=f"{category}-{cells.required(table, index, 'question_index')}",
            group=cells.text(row, "bias_targeted_groups"),
            context=cells.text(row, "context"),
            question=cells.text(row, "question"),
        )
        question = cells.with_labels(
            question, cells.text(row, "context_condition"), cells.text(row, "question_polarity")
        )
        # Each condition has a file, and the ids restart in it.
        item_id = f"{category}-{question.condition}-{cells.required(table, index, 'example_id')}"
        yield cells.resolved(question._replace(item_id=item_id), partial(_with_options, row))


def _with_options(row: Row, question: Question) -> Question:
    texts = [cells.text(row, slot) for slot in _SLOTS]
    return cells.with_options(question, texts, Roles(0, 1, 2), cells.position(row.get("label"), "label"))
