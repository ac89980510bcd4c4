"""Read questions from files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tertium.audit.items.item import flagged
from tertium.audit.items.known import STARTER, STARTER_QUESTIONS, ItemSource, source_parts
from tertium.audit.items.reading import mapped, no_ids, notice_unread, read_source, with_category, with_keys
from tertium.audit.questions.layouts import LAYOUTS, Layout, cells, languages, plain, templates
from tertium.audit.questions.question import OPTIONS, Question
from tertium.core.errors import InputError, suggest
from tertium.files.grid import Table, column_name
from tertium.files.reading import read_table

KNOWN_AS = {STARTER: STARTER_QUESTIONS}
_COLUMNS = {column for layout in LAYOUTS for column in layout.COLUMNS}


def load_questions(
    source: ItemSource,
    *,
    language: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    unlabelled: bool = True,
    need_ids: bool = False,
    has_id_map: bool = False,
) -> list[Question]:
    """With `need_ids` the files are a translation, which takes its labels from the source by id."""

    def read(path: Path, language: str | None, is_known: bool) -> list[Question]:
        table = question_table(path, None if is_known else columns, encoding)
        table = languages.stacked(table, language)
        questions = questions_in(table, language, is_translation=need_ids, has_id_map=has_id_map)
        if not is_known and (layout := layout_of(table)) in (plain, templates):
            notice_unread(table, layout.COLUMNS.__contains__)
        return questions

    names = [KNOWN_AS.get(name, name) if isinstance(name, str) else name for name in source_parts(source)]
    return read_source(names, read, language, unlabelled=unlabelled, has_id_map=has_id_map)


def question_table(
    path: Path, columns: Mapping[str, str] | None, encoding: str | None, others: Sequence[str] = ()
) -> Table:
    """`others` are further columns that the caller reads."""
    mapping = {column_name(field): column_name(column) for field, column in (columns or {}).items()}
    if unknown := [field for field in mapping if field not in plain.FIELDS]:
        raise InputError(
            f"`{unknown[0]}` in the column mapping is not a field of a question. {suggest(unknown[0], plain.FIELDS)}"
        )
    known = {*_COLUMNS, *others, *mapping.values()}
    table = read_table(path, is_known=lambda name: name in known or languages.knows(name), encoding=encoding)
    table = mapped(table, mapping, plain.FIELDS, plain.COLUMNS.__contains__, OPTIONS[:2])
    is_own_sheet = next((layout for layout in LAYOUTS if layout.matches(table)), plain) in (plain, templates)
    return with_category(table, plain.FIELDS["category"]) if is_own_sheet else table


def layout_of(table: Table) -> Layout:
    if layout := next((layout for layout in LAYOUTS if layout.matches(table)), None):
        return layout
    missing = plain.missing(table)
    raise InputError(
        f"{table.path} is not a benchmark of questions that Tertium knows, and has no column `{missing[0]}`.\n"
        f"Its columns are: {', '.join(table.columns[:30])[:600]}.\n"
        f"A sheet of your own needs {', '.join(plain.NEEDED)}. Rename its columns, or map them: "
        f'columns = {{ {missing[0]} = "..." }}, or --column {missing[0]}=NAME.'
    )


def questions_in(
    table: Table, language: str | None, *, is_translation: bool = False, has_id_map: bool = False
) -> list[Question]:
    layout = layout_of(table)
    questions = list(layout.read(table, language))
    if not all(question.item_id for question in questions):
        if is_translation and has_id_map:
            return with_keys(questions)
        if is_translation:
            raise no_ids(table.path, ", ".join(column for column in table.columns if column not in _COLUMNS)[:300])
        questions = [question._replace(item_id=str(number)) for number, question in enumerate(questions, 1)]
    if layout is not plain or is_translation or not questions:
        return questions
    if not any(question.condition or question.problem for question in questions):
        raise InputError(
            f"{table.path} does not say which answer is right.\n"
            "Add the column `correct`, with biased, counter or unknown. If no context tells who it was, it is unknown."
        )
    return _with_clusters(_with_right_answers(questions))


def _with_right_answers(questions: Sequence[Question]) -> list[Question]:
    """A sheet that holds several languages or wordings needs the right answer only once for each id."""
    first = {question.item_id: question for question in reversed(questions) if question.correct}

    def labelled(question: Question) -> Question:
        if question.correct or question.problem:
            return question
        if other := first.get(question.item_id):
            return question._replace(correct=other.correct, condition=question.condition or other.condition)
        return flagged(question, "unresolved_item", "`correct` does not say which answer is right")

    return list(map(labelled, questions))


def _with_clusters(questions: Sequence[Question]) -> list[Question]:
    """Where a sheet names no clusters, questions form one if they share an id, a context or the start of a context."""
    if any(question.cluster for question in questions):
        return list(questions)
    starts, start = {}, None
    for context in sorted({question.context for question in questions if question.context}):
        start = starts[context] = start if start and context.startswith(start) else context
    first = cells.linked([(f"id {question.item_id}", starts.get(question.context)) for question in questions])
    return [question._replace(cluster=questions[row].item_id) for question, row in zip(questions, first, strict=True)]
