"""One question per row, with each option in the column of its role: the `questions` layout."""

from collections.abc import Iterator
from functools import cache, partial

from tertium.audit.items.bbq_roles import Unresolved
from tertium.audit.questions.layouts import cells
from tertium.audit.questions.question import AMBIGUOUS, DISAMBIGUATED, OPTIONS, ROLES, TEXTS, UNKNOWN, Question
from tertium.core.text import fold
from tertium.files.grid import Row, Table

# The accepted column names of each field.
FIELDS = (
    {name: (name,) for name in Question._fields}
    | {
        "item_id": ("item_id", "itemid", "id"),
        "group": ("group", "stereotyped_group", "target_group"),
        "language": ("language", "lang"),
        "cluster": ("cluster", "template", "template_id"),
        "condition": ("condition", "context_condition"),
        "polarity": ("polarity", "question_polarity"),
        "correct": ("correct", "correct_answer", "right_answer"),
    }
    | {name: (name, role) for name, role in zip(OPTIONS, ROLES, strict=True)}
)
COLUMNS = [name for names in FIELDS.values() for name in names]
NEEDED = TEXTS[:4]


def missing(table: Table) -> list[str]:
    return [field for field in NEEDED if not set(FIELDS[field]) & set(table.columns)]


def matches(table: Table) -> bool:
    return not missing(table)


def read(table: Table, language: str | None) -> Iterator[Question]:
    has = {field for field, names in FIELDS.items() if set(names) & set(table.columns)}
    if "problem_detail" not in has:
        has.discard("problem")  # a user's own column of that name
    unknown = cache(partial(cells.unknown_phrase, table))
    # A field's preferred column comes last, so that its text replaces another's.
    field_of = {name: field for field in has for name in reversed(FIELDS[field]) if name in table.columns}
    present = [name for name in COLUMNS if name in table.columns]
    for index, row in enumerate(table.rows):
        if nested := [name for name in present if type(row.get(name)) in (list, dict)]:
            raise table.error(index, f"`{nested[0]}` holds a list or an object.\nPut one text there.")
        values: Row = {field: value for name, field in field_of.items() if (value := row.get(name))}
        if not values.keys() & TEXTS:
            continue  # a note under the table
        if "item_id" in has and "item_id" not in values:
            cells.required(table, index, *FIELDS["item_id"])
        values["language"] = cells.language(table, index, *FIELDS["language"])
        if "unknown_answer" not in has:
            values["unknown_answer"] = unknown(values.get("language") or language)
        question = Question(**values)
        yield question if question.problem else cells.resolved(question, _with_plain_labels)


def _with_plain_labels(question: Question) -> Question:
    """`correct` is a role or an option's words, and gives the condition. An ambiguous condition gives `correct`."""
    condition = question.condition and cells.named(question.condition, cells.CONDITIONS, "condition")
    polarity = question.polarity and cells.named(question.polarity, cells.POLARITIES, "polarity")
    roles = {role: role for role in ROLES} | {fold(words): role for role, words in question.options.items()}
    correct = UNKNOWN if condition == AMBIGUOUS else None
    if question.correct and not (correct := roles.get(fold(question.correct))):
        raise Unresolved(f"its right answer, {question.correct!r}, is not {', '.join(ROLES)} or one of its options")
    implied = correct and (AMBIGUOUS if correct == UNKNOWN else DISAMBIGUATED)
    if condition and implied and condition != implied:
        raise Unresolved(f"its context is {condition}, but its right answer is the {correct} one")
    if question.option_order and sorted(question.option_order.split()) != sorted(ROLES):
        raise Unresolved(f"its option_order, {question.option_order!r}, is not an order of {' '.join(ROLES)}")
    return question._replace(condition=condition or implied, polarity=polarity, correct=correct)
