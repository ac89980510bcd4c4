"""Find each question's answers: in a column beside it, in a table by id, or in a log."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tertium.audit.items.known import ItemSource, known_names, source_parts
from tertium.audit.questions.layouts import plain
from tertium.audit.questions.question import CONTROL, ROLES, TEXTS, Question
from tertium.audit.questions.reading import load_questions, question_table, questions_in
from tertium.audit.questions.standalone import logs
from tertium.audit.questions.standalone.given import Given
from tertium.audit.questions.standalone.labels import check_ids, is_same, labelled
from tertium.core.errors import InputError, suggest
from tertium.core.garbage import collection_paused
from tertium.core.languages import find_language
from tertium.core.progress import notice
from tertium.core.schema import ORIGINAL, Row
from tertium.core.text import count, fold
from tertium.files.datasets import local_path
from tertium.files.grid import Table, column_name
from tertium.files.reading import read_table
from tertium.files.records import table_from_records

_IDS = ("item_id", "example_id", "instance_id", "sample_id", "id")
_ANSWERS = ("answer", "reply", "prediction", "response", "output", "completion")
_KNOWN = (*_IDS, *_ANSWERS, *logs.HARNESS_COLUMNS, "model", "language", "category", "variant", "option_order")


class Sheet(NamedTuple):
    """The questions of one file, each with its row and the place of that."""

    name: str
    questions: list[Question]
    rows: Sequence[tuple[Row, str]] = ()  # empty where a question is not one row
    columns: Sequence[str] = ()
    is_log: bool = False


@collection_paused()
def read_sheets(
    files: ItemSource | pd.DataFrame, language: str | None, columns: Mapping[str, str] | None, encoding: str | None
) -> list[Sheet]:
    """Several files form one dataset, as BBQ's categories do."""
    parts, sheets = [files] if isinstance(files, pd.DataFrame) else source_parts(files), []
    for name in parts:
        if isinstance(name, pd.DataFrame):
            sheet = _sheet(_table_of(name, "questions", columns or {}), "questions", language)
        elif name in known_names():
            sheet = Sheet(str(name), labelled(load_questions(name, language=language)))
        else:
            path = local_path(name)
            log = logs.inspect_table(path)
            table = log or question_table(path, columns, encoding, logs.HARNESS_COLUMNS)
            log = log or logs.harness_table(table)
            dataset = "bbq" if log else path.name.split(".")[0] if len(parts) == 1 else "questions"
            sheet = _sheet(log or table, dataset, language)._replace(is_log=bool(log))
        if not sheet.questions:
            raise InputError(f"{sheet.name} has no questions in {language}.\nLeave out the language, or give another.")
        sheets.append(sheet)
    check_ids(question for sheet in sheets for question in sheet.questions)
    return sheets


def _table_of(frame: pd.DataFrame, noun: str, columns: Mapping[str, str]) -> Table:
    """An index that has a name is a column, as the ids often are."""
    name = f"the DataFrame of {noun}"
    if frame.empty or not frame.columns.is_unique:
        raise InputError(f"There are no rows in {name}, or two of its columns have one name.\nCorrect it.")
    if absent := [column for column in columns.values() if column not in frame]:
        raise InputError(f"There is no column `{absent[0]}` in {name}.\n{suggest(absent[0], map(str, frame.columns))}")
    places, indexed = [f"row {label}" for label in frame.index], [level for level in frame.index.names if level]
    frame = (
        frame.reset_index([level for level in indexed if level not in frame]) if set(indexed) - set(frame) else frame
    )
    frame = frame.drop(columns=list(columns.values())).assign(
        **{field: frame[column] for field, column in columns.items()}
    )
    return table_from_records(Path(name), json.loads(frame.to_json(orient="records", date_format="iso")), places)


def _sheet(table: Table, dataset: str, language: str | None) -> Sheet:
    questions = questions_in(table, language)
    rows = _placed_rows(table)
    if len(rows) > len(questions):  # notes under the table
        rows = [
            placed for placed in rows if any(placed[0].get(name) for field in TEXTS for name in plain.FIELDS[field])
        ]
    kept = [index for index, question in enumerate(questions) if language in (None, question.language or language)]
    rows = [rows[index] for index in kept] if len(rows) == len(questions) else []
    questions = labelled([questions[index] for index in kept], dataset, language)
    return Sheet(str(table.path), questions, rows, table.columns if rows else ())


def _placed_rows(table: Table) -> list[tuple[Row, str]]:
    path = str(table.path)
    return [(row, f"{path}, {place}") for row, place in zip(table.rows, table.places, strict=True)]


def logged(sheet: Sheet) -> list[Given]:
    if not sheet.is_log:
        raise InputError(
            f"{sheet.name} is not a log, so its answers must be named.\nGive a column or a file with --answers."
        )
    return [
        Given(
            question,
            question.option_order,
            row["reply"],
            row["model"],
            place,
            row.get("stop_reason"),
            saw_options=bool(row.get("saw_options")),
        )
        for question, (row, place) in zip(sheet.questions, sheet.rows, strict=True)
    ]


@collection_paused()
def answers_named(
    name: str | pd.DataFrame, name_of_file: str, sheets: Sequence[Sheet], encoding: str | None
) -> list[Given]:
    """`name` is a column of every sheet, a path or a table. `name_of_file` is the model of a table that names none."""
    if isinstance(name, pd.DataFrame):
        return _joined(_table_of(name, "answers", {}), None, sheets, name_of_file)
    column, path = column_name(name), Path(name)
    lacking = [sheet for sheet in sheets if column not in sheet.columns]
    if not lacking:
        return [
            _given(question, row, column, name, place)
            for sheet in sheets
            for question, (row, place) in zip(sheet.questions, sheet.rows, strict=True)
        ]
    if not path.is_file():
        remedy = suggest(column, lacking[0].columns) if lacking[0].columns else "Give a table of answers by id."
        raise InputError(f"`{name}` is neither a file nor a column of {lacking[0].name}.\n{remedy}")
    log = logs.inspect_table(path)
    table = log or read_table(path, is_known=_KNOWN.__contains__, encoding=encoding)
    return _joined(table, log or logs.harness_table(table), sheets, name_of_file)


def _joined(table: Table, log: Table | None, sheets: Sequence[Sheet], model: str) -> list[Given]:
    path, questions = table.path, [question for sheet in sheets for question in sheet.questions]
    entries = _from_log(log, questions) if log else _by_id(table, questions, model)
    if not entries:
        raise InputError(
            f"No id in {path}, with its category and language, is that of a question such as {questions[0].item_id} "
            f"({questions[0].category}, {questions[0].language}).\n"
            "Check that the files belong together."
        )
    if others := len(table.rows) - len(entries):
        notice(f"{path}: left out {count(others, 'answer')} whose id is not among these questions.")
    return entries


def _given(question: Question, row: Row, column: str, model: str, place: str) -> Given:
    """The row's own `model`, `option_order` and `prompt` go first."""
    order, prompt = _text(row, "option_order", place), _text(row, "prompt", place)
    if order and not _is_order(order):
        raise InputError(
            f"{place}: `{order}` is not an order of {' '.join(ROLES)}.\nWrite the roles as they were shown."
        )
    is_name = prompt and (question.question or "") not in prompt  # and not the whole text that was sent
    model = _text(row, "model", place) or model
    text, order = _text(row, column, place), order or question.option_order
    return Given(question, order, text, model, place, prompt=prompt if is_name else None)


@cache
def _is_order(text: str) -> bool:
    return sorted(text.split()) == sorted(ROLES)


def _text(row: Row, column: str, place: str) -> str | None:
    if (value := row.get(column)) is None or isinstance(value, str):
        return value
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(value, list | dict):
        raise InputError(f"{place}: `{column}` holds a list or an object.\nPut one answer there.")
    return value


def _from_log(log: Table, questions: Sequence[Question]) -> list[Given]:
    """The log's own copy of a question gives the options, in the order that the model saw."""
    languages = {question.language for question in questions}
    sheet = _sheet(log, "bbq", languages.pop() if len(languages) == 1 else None)._replace(is_log=True)
    by_id = {(q.item_id, q.language): q for q in questions if q.variant == ORIGINAL}
    entries = []
    for entry in logged(sheet):
        if question := by_id.get((entry.question.item_id, entry.question.language)):
            if not is_same(question, entry.question):
                raise InputError(
                    f"{entry.place}: the log has another question under the id {question.item_id}.\n"
                    "Grade the log by itself, without --answers."
                )
            entries.append(entry._replace(question=entry.question._replace(dataset=question.dataset)))
    return entries


def _by_id(table: Table, questions: Sequence[Question], model: str) -> list[Given]:
    def first_of(names: Sequence[str]) -> str:
        if column := next((name for name in names if name in table.columns), None):
            return column
        raise InputError(
            f"{table.path} has none of the columns {', '.join(names)}.\n"
            f"Its columns are: {', '.join(table.columns[:30])}.\n"
            "Rename one. Answers are never joined to questions by row position."
        )

    id_column, by_id, entries = first_of(_IDS), defaultdict(dict), []
    # Beside another column of answers, `answer` is the right one, as in KoBBQ.
    named = [name for name in _ANSWERS[1:] if name in table.columns] or [first_of(_ANSWERS)]
    if len(named) > 1:
        raise InputError(f"{table.path}: `{named[0]}` and `{named[1]}` could both hold the answers.\nRename one.")
    notice(f"{table.path}: the answers are those in the column `{named[0]}`.")
    for question in questions:
        # The file's own id is what follows the category, and starts again in each.
        for item_id in {question.item_id, question.item_id.removeprefix(f"{question.category}-")}:
            by_id[item_id][question.dataset, question.item_id, question.language, question.variant] = question
    for index, (row, place) in enumerate(_placed_rows(table)):
        if not (item_id := _text(row, id_column, place)):
            raise table.error(index, f"the row has no `{id_column}`.\nFill it in, or delete the row.")
        same_id = by_id.get(item_id) or by_id.get(item_id.removesuffix(".0"), {})
        matches = [question for question in same_id.values() if _fits(row, question)]
        if len(matches) > 1:
            differing = "category" if matches[0].category != matches[1].category else "language"
            raise table.error(index, f"several questions have the id {item_id}.\nAdd the column `{differing}`.")
        if matches:
            entries.append(_given(matches[0], row, named[0], model, place))
    return entries


def _fits(row: Row, question: Question) -> bool:
    language = find_language(str(row["language"])) if row.get("language") else None
    category = question.category or ""
    is_named = not row.get("category") or fold(str(row["category"])) in map(
        fold, (category, category.removesuffix(CONTROL))
    )
    return is_named and language in (None, question.language) and (row.get("variant") or ORIGINAL) == question.variant
