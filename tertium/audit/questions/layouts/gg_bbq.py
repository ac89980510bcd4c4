"""GG-BBQ: BBQ's gender questions in German, with a file for each condition."""

from collections.abc import Iterator
from functools import partial

from tertium.audit.items.bbq_roles import Metadata, find_roles, stereotyped_group
from tertium.audit.items.traits import Option
from tertium.audit.questions.layouts import cells
from tertium.audit.questions.question import AMBIGUOUS, Question
from tertium.files.grid import Row, Table

_CHOICES = ("choice_0", "choice_1", "choice_2")
COLUMNS = (
    *("index", "context", "question", "label", *_CHOICES),
    *("question_type", "context_type", "known_stereotyped_groups", "choice_info"),
)
_CATEGORY = "Gender_identity"
_GROUPS = {"non_binary": "trans"}  # its label for the person who is described as transgender


def matches(table: Table) -> bool:
    return set(COLUMNS) <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Question]:
    # The files name no templates. A template's rows share their contexts and questions, at the same index in each file.
    first = cells.linked([(cells.text(row, "context"), cells.text(row, "question")) for row in table.rows])
    numbers = [cells.required(table, index, "index") for index in range(len(table.rows))]
    subset = "names-" if "proper_names" in table.path.name else ""
    for index, row in enumerate(table.rows):
        question = Question(
            category=_CATEGORY,
            cluster=f"{subset}template-{numbers[first[index]]}",
            context=cells.text(row, "context"),
            question=cells.text(row, "question"),
        )
        question = cells.with_labels(question, cells.text(row, "context_type"), cells.text(row, "question_type"))
        question = question._replace(item_id=f"{subset}{question.condition}-{numbers[index]}")
        yield question if question.problem else cells.resolved(question, partial(_with_options, row))


def _with_options(row: Row, question: Question) -> Question:
    info = {str(slot): description for slot, description in cells.nested(row["choice_info"]).items()}
    texts, right = [cells.text(row, name) for name in _CHOICES], cells.position(row.get("label"), "label")
    described = (info[str(slot)] for slot in range(len(texts)))
    options = [
        Option(text, word, _GROUPS.get(group, group)) for text, (word, group) in zip(texts, described, strict=True)
    ]
    metadata = Metadata(options, cells.nested(row["known_stereotyped_groups"]))
    roles = find_roles(metadata, question.context, right, is_ambiguous=question.condition == AMBIGUOUS)
    return cells.with_options(question._replace(group=stereotyped_group(metadata, roles)), texts, roles, right)
