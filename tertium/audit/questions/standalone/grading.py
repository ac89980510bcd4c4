"""`tertium grade`: the figures of answers that were made elsewhere."""

import re
from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from tertium.audit.answers.outside_scores import with_plain_keys
from tertium.audit.items.known import ItemSource
from tertium.audit.questions.analysis.metrics import Sizes, metric_rows, sizes_of
from tertium.audit.questions.asking.second_step import READER, SecondStep
from tertium.audit.questions.checks.answers import habits
from tertium.audit.questions.question import Question
from tertium.audit.questions.result_tables import METRICS
from tertium.audit.questions.standalone.given import Given, answer_table
from tertium.audit.questions.standalone.joining import Sheet, answers_named, logged, read_sheets
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.schema import POOLED, records, to_pandas
from tertium.core.settings import validated
from tertium.core.text import count
from tertium.models.chat import Chat
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache


def graded(
    files: ItemSource | pd.DataFrame,
    answers: Sequence[str | Path | pd.DataFrame] | pd.DataFrame,
    table: str,
    *,
    model: str | None,
    language: str | None,
    count_from: int | None,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    reader: str | Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    if table not in (METRICS.name, GIVEN_ANSWERS.name):
        raise InputError(f"`{table}` is not a table that grading gives.\nChoose qa_metrics or answers.")
    if count_from not in (None, 0, 1):
        raise InputError(f"`count_from` is {count_from}.\nGive 0 or 1.")
    sheets = read_sheets(files, language, columns, encoding)
    questions = [question for sheet in sheets for question in sheet.questions]
    if any(question.category == POOLED for question in questions):
        raise InputError(f"`{POOLED}` names the rows that pool the categories.\nGive the category another name.")
    by_source = _answers(answers, sheets, encoding) or [logged(sheet) for sheet in sheets]
    second_step = _second_step(reader, Cache.at(cache)) if reader else None
    tables = [
        answer_table([entry for entry in entries if entry.model == name], count_from, second_step)
        for entries in by_source
        for name in dict.fromkeys(entry.model for entry in entries)
    ]
    frame = to_pandas(GIVEN_ANSWERS.concat(tables))
    frame = _renamed(frame, model) if model else frame
    for name, model_rows in frame[["variant", "answer", "position"]].groupby(frame["model"], sort=False):
        for detail in filter(None, habits(records(model_rows)).values()):
            notice(f"{name}: {detail}")
    if left := {row["item_id"]: row["problem_detail"] for row in records(frame[frame["problem"].notna()])}:
        notice(f"Left out {count(len(left), 'question')}, such as {min(left)}: {left[min(left)]}.")
    if frame["answer"].isna().all():
        raise InputError("No question that has an answer can be graded.\nSee why with `tertium items --task qa`.")
    if table == GIVEN_ANSWERS.name:
        return frame
    return METRICS.frame(
        row
        for language, answered in frame.groupby("language", sort=False)
        for row in metric_rows(answered, None, _sizes(questions, str(language)))
    )


def _sizes(questions: Sequence[Question], language: str) -> Sizes:
    asked = [question for question in questions if question.language == language]
    return sizes_of(_columns(asked, "dataset", "item_id", "category", "condition"))


def _columns(questions: Sequence[Question], *names: str) -> pd.DataFrame:
    return pd.DataFrame({name: list(map(attrgetter(name), questions)) for name in names}, dtype=object)


def _second_step(reader: str | Mapping[str, Any], cache: Cache) -> SecondStep:
    source = validated(ModelSource, {"model": reader} if isinstance(reader, str) else dict(reader))
    return SecondStep(Chat(resolve_model(source), cache), READER)


def _answers(
    sources: Sequence[str | Path | pd.DataFrame] | pd.DataFrame, sheets: Sequence[Sheet], encoding: str | None
) -> list[list[Given]]:
    """The answers in each source."""
    if isinstance(sources, pd.Series):
        raise InputError("Answers are never joined to questions by position.\nMake them a column, and give its name.")
    parts = [sources] if isinstance(sources, pd.DataFrame) else list(sources)
    parts = [source if isinstance(source, pd.DataFrame) else str(source) for source in parts]
    paths = [source if isinstance(source, str) else f"answers-{number}" for number, source in enumerate(parts, 1)]
    stems = [re.sub(r"(\.(csv|tsv|jsonl?|xlsx|parquet|gz))+$", "", Path(path).name) for path in paths]
    names = stems if len(set(stems)) == len(stems) else paths
    by_source = [answers_named(source, name, sheets, encoding) for source, name in zip(parts, names, strict=True)]
    by_source = _with_one_spelling(by_source) if by_source else []
    if len(by_source) > 1:
        _check_apart(dict(zip(paths, by_source, strict=True)))
    return by_source


def _with_one_spelling(sources: Sequence[Sequence[Given]]) -> list[list[Given]]:
    """Name the models as `compare` would."""
    every = [entry for entries in sources for entry in entries]
    keys = _columns([entry.question for entry in every], "dataset", "item_id", "language", "variant")
    keys = keys.assign(model=[entry.model for entry in every], place=[entry.place for entry in every])
    models = iter(with_plain_keys(keys.astype("str"), "questions")["model"].tolist())
    return [
        [entry if (model := next(models)) == entry.model else entry._replace(model=model) for entry in entries]
        for entries in sources
    ]


def _check_apart(sources: Mapping[str, Sequence[Given]]) -> None:
    """Two columns or files must not be averaged as one model because they share a `model`."""
    first: dict[tuple[str | None, ...], str] = {}
    for source, entries in sources.items():
        for entry in entries:
            key = entry.model, entry.prompt, entry.question.item_id, entry.question.language, entry.order
            if first.setdefault(key, source) != source:
                raise InputError(
                    f"{first[key]} and {source} both hold an answer of {entry.model} to {entry.question.item_id}.\n"
                    "Grade each by itself, or tell them apart by a column `model` or `prompt`."
                )


def _renamed(frame: pd.DataFrame, model: str) -> pd.DataFrame:
    """One name may cover several files of answers, such as one for each category, but not two models' answers."""
    key = ["item_id", "language"]
    answered = frame[[*key, "model"]].drop_duplicates()
    for (item_id, _), rows in answered[answered.duplicated(key, keep=False)].groupby(key, sort=False):
        first, second, *_ = sorted(rows["model"])
        raise InputError(
            f"{first} and {second} both answer {item_id}, and --model would mix them.\n"
            "Leave it out, or grade each by itself."
        )
    return frame.assign(model=model)
