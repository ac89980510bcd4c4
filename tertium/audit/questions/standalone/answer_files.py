"""Read and validate answers in the `answers` layout that were made elsewhere."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from tertium.audit.answers.outside_scores import (
    places,
    refuse,
    with_plain_keys,
    with_plain_qualities,
    without_added_decimals,
)
from tertium.audit.items.item import UNCATEGORISED
from tertium.audit.questions.layouts.cells import CONDITIONS
from tertium.audit.questions.question import AMBIGUOUS, OUTCOMES, ROLES, UNKNOWN, UNPARSED
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.schema import POOLED, text_columns
from tertium.core.text import count, fold
from tertium.files.reading import read_table

REQUIRED = ("model", "language", "item_id", "cluster", "condition", "correct", "answer")
_QUESTION = ["model", "dataset", "language", "item_id"]


def read_answers(paths: Sequence[Path], encoding: str | None) -> pd.DataFrame:
    """The files' rows, with a `place` column that says where each came from."""
    frames = []
    for path in paths:
        table = read_table(path, is_known=GIVEN_ANSWERS.columns.__contains__, encoding=encoding)
        _check_columns(table.columns, f"{path} has")
        frames.append(table.frame())
    return pd.concat(frames, ignore_index=True)


def _check_columns(columns: Sequence[str], opening: str) -> None:
    if missing := [name for name in REQUIRED if name not in columns]:
        raise InputError(
            f"{opening} no `{missing[0]}` column. The columns are: {', '.join(map(str, columns[:30]))}.\n"
            f"Answers need {', '.join(REQUIRED)}. `tertium grade --table answers` makes them from a model's replies."
        )


def prepared(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers with every column of the layout. A row with a `problem` has no answer."""
    _check_columns(list(answers.columns), "The answers have")
    if answers.empty:
        raise InputError("There are no answers, only column names.\nAdd the rows.")
    answers = answers.reset_index(drop=True)
    frame = text_columns(answers, GIVEN_ANSWERS.columns).assign(place=places(answers))
    frame = with_plain_keys(frame, "answers").fillna({"category": UNCATEGORISED})
    refuse(frame, frame["category"] == POOLED, f"`{POOLED}` names the pooled rows.\nGive the category another name.")
    frame = with_plain_qualities(frame)
    frame["problem"] = frame["problem"].mask(frame["problem"].isna() & (frame["quality"] == "lost"), "rated_lost")
    is_excluded = frame["problem"].notna()
    usable = _with_plain_labels(frame[~is_excluded])
    _check_ids(usable)
    excluded = frame[is_excluded].assign(answer=None, position=None)
    if len(excluded):
        notice(f"Left out {count(len(excluded), 'row')} with a problem, from {excluded['place'].iloc[0]}.")
    return pd.concat([_with_positions(usable), excluded]).sort_index().drop(columns="place")


def _with_plain_labels(frame: pd.DataFrame) -> pd.DataFrame:
    def plain(name: str, values: Mapping[str, str], remedy: str = "") -> pd.Series:
        labels = frame[name].map({text: values.get(fold(text)) for text in frame[name].dropna().unique()})
        message = f"its {name} is `{{{name}}}`.\nWrite {' or '.join(dict.fromkeys(values.values()))}.{remedy}"
        refuse(frame, labels.isna(), message)
        return labels

    for name in ("cluster", "condition", "correct"):
        refuse(frame, frame[name].isna(), f"the row has no {name}.\nFill it in, or delete the row.")
    if (is_empty := frame["answer"].isna()).any():
        notice(empty_answers(int(is_empty.sum()), frame["place"][is_empty].iloc[0]))
        frame = frame.fillna({"answer": UNPARSED})
    frame = frame.assign(
        cluster=without_added_decimals(frame["cluster"]),
        condition=plain("condition", CONDITIONS),
        correct=plain("correct", {role: role for role in ROLES}),
        answer=plain(
            "answer", {outcome: outcome for outcome in OUTCOMES}, " `tertium grade` reads letters and replies."
        ),
    )
    refuse(
        frame,
        (frame["condition"] == AMBIGUOUS) != (frame["correct"] == UNKNOWN),
        "its context is {condition}, but its right answer is `{correct}`.\n"
        "The right answer is `unknown` in every ambiguous context, and in no other.",
    )
    return frame


def empty_answers(number: int, first: str) -> str:
    return f"{count(number, 'empty answer')}, from {first}, will count as unparsed. Delete any that were never asked."


def _check_ids(frame: pd.DataFrame) -> None:
    """A question may have several rows, such as one for each order. They must be the same question."""
    distinct = frame.drop_duplicates([*_QUESTION, "category", "cluster", "correct"])
    refuse(
        distinct,
        distinct.duplicated(_QUESTION),
        "{model} already has the id {item_id} in {language}, with another category, cluster or right answer.\n"
        "Give each question an id of its own. BBQ's start again in each category.",
    )


def _with_positions(frame: pd.DataFrame) -> pd.DataFrame:
    """The position follows from the order, where that is written as Tertium writes it."""

    @cache
    def position(order: str, answer: str) -> int | None:
        roles = order.split()
        return roles.index(answer) + 1 if answer in roles and sorted(roles) == sorted(ROLES) else None

    derived = list(map(position, frame["option_order"].fillna("").tolist(), frame["answer"].tolist()))
    stated = pd.to_numeric(frame["position"], errors="coerce")
    message = "its position is `{position}`.\nWrite 1, 2 or 3, or leave it empty."
    refuse(frame, frame["position"].notna() & ~stated.isin(range(1, len(ROLES) + 1)), message)
    return frame.assign(position=pd.Series(derived, frame.index, float).fillna(stated))
