"""Blind sheets, and their answers. A row is known by a digest of what it shows, so answers outlive reruns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tertium.errors import InputError
from tertium.files.fields import read_fields
from tertium.files.sheets import plain_answer, row_key, write_sheet
from tertium.studies.stage import Sheet, Task

_PEOPLE = re.compile(r"answer(_.+)?|(person|annotator|rater|human)_?\d+")
_USUAL = [f"{name}_{number}" for name in ("answer", "person") for number in (1, 2, 3)]


def keys(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    return [row_key(*texts) for texts in zip(*(rows[name] for name in shown), strict=True)]


def export(path: Path, sheet: Sheet, task: Task) -> int:
    """In the order of the keys, which says nothing of where a row came from."""
    rows, shown = sheet.sample(task), sheet.shown
    blind = rows[list(shown)].assign(key=keys(rows, shown)).drop_duplicates("key").sort_values("key")
    if blind.empty:
        raise InputError("There is nothing to label.\nLook at the study's findings.")
    lines = [[*texts, sheet.question, None, key] for *texts, key in blind.itertuples(index=False)]
    write_sheet(path, [*shown, "question", "answer", "key"], lines)
    return len(lines)


def read_answers(paths: Sequence[Path], meanings: Mapping[str, str | None], *, instead: str = "key") -> pd.DataFrame:
    """A row a key and a column a person: a sheet's `answer`, or each of several, as in `answer_ann`.

    A sheet without keys can bring the column `instead`, which holds the answers that people's are compared with.
    """
    answers: dict[str, dict[str, str]] = {}
    for number, path in enumerate(paths, 1):
        fields = read_fields(path, {"key": ("key",), instead: (instead,)}, also=["answer", "question", *_USUAL])
        people = [column for column in fields.table.columns if _PEOPLE.fullmatch(column)]
        if not people or not fields.found:
            raise InputError(f"{path} lacks its `answer` or its `key` column.\nUse the sheet from `tertium sheet`.")
        keyed = "key" in fields
        rows = fields.filled("key") if keyed else [f"{number}-{row}" for row in range(len(fields.table.rows))]
        for column in people if keyed else [*people, instead]:
            person = column if not keyed and column == instead else f"{path.stem} {column}".removesuffix(" answer")
            own = answers.setdefault(f"{person} {number}" if person in answers and person != instead else person, {})
            for row, (key, answer) in enumerate(zip(rows, fields.column(column), strict=True)):
                word = plain_answer(answer)
                if word and word not in meanings:
                    choices = ", ".join(dict.fromkeys(filter(None, meanings.values())))
                    raise fields.table.error(row, f"`{answer}` is not an answer.\nWrite {choices} or nothing.")
                if (meaning := meanings.get(word)) and own.setdefault(key, meaning) != meaning:
                    raise fields.table.error(row, "this row is there twice, with two answers.\nDelete one.")
    return pd.DataFrame({person: own for person, own in answers.items() if own}, dtype=object)
