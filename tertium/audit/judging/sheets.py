"""Blind sheets, and their answers. A row's key is a digest of its texts, so answers still match after a rerun."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tertium.audit.config import Audit
from tertium.core.errors import InputError, suggest
from tertium.engine.plan import Plan
from tertium.engine.task import Task
from tertium.files.fields import read_fields
from tertium.files.sheets import plain_answer, row_key, write_sheet
from tertium.models.loaded import LoadedModels

_PEOPLE = re.compile(r"answer(_.+)?|(person|annotator|rater|human)_?\d+")
_USUAL = [f"{name}_{number}" for name in ("answer", "person") for number in (1, 2, 3)]


@dataclass(frozen=True)
class Sheet:
    """A blind sample for people to label."""

    stage: str  # `sample` gets this stage's task, and so reads what it reads
    sample: Callable[[Task, Audit], pd.DataFrame]
    shown: Sequence[str]  # the columns that people see
    question: str
    key: str = "validation"  # of the audit file, which names the sheets that were filled in


def keys(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    return [row_key(*texts) for texts in zip(*(rows[name] for name in shown), strict=True)]


def export_sample(plan: Plan[Audit], sheet: Sheet, dataset: str | None, path: Path) -> int:
    """Write the sheet, and return its number of rows. They are sorted by key, which hides where each came from."""
    steps = plan.steps(sheet.stage)
    names = [step.key for step in steps if step.key]
    if len(names) > 1 or (names and dataset):
        if dataset not in names:
            raise InputError(f"Say which source with --dataset.\n{suggest(dataset or '', names)}")
        steps = [steps[names.index(dataset)]]
    rows, shown = sheet.sample(Task(plan, steps[0], LoadedModels(plan.output.cache)), plan.audit), sheet.shown
    blind = rows[list(shown)].assign(key=keys(rows, shown)).drop_duplicates("key").sort_values("key")
    if blind.empty:
        for step in plan.upstream(steps[0]):
            plan.require_current(step)
        raise InputError("There is nothing to label.\nLook at the findings.")
    lines = [[*texts, sheet.question, None, key] for *texts, key in blind.itertuples(index=False)]
    write_sheet(path, [*shown, "question", "answer", "key"], lines)
    return len(lines)


def read_answers(paths: Sequence[Path], meanings: Mapping[str, str | None], *, instead: str = "key") -> pd.DataFrame:
    """Read sheets into a frame with one row per key and one column per person (`answer`, or such as `answer_ann`).

    A sheet without keys may have the column that `instead` names, with the answers to compare people's with.
    """
    answers: dict[str, dict[str, str]] = {}
    for number, path in enumerate(paths, 1):
        fields = read_fields(path, {"key": ("key",), instead: (instead,)}, also=["answer", "question", *_USUAL])
        people = [column for column in fields.table.columns if _PEOPLE.fullmatch(column)]
        if not people or not fields.column_of:
            raise InputError(f"{path} lacks its `answer` or its `key` column.\nUse the sheet from `tertium sheet`.")
        keyed = "key" in fields
        rows = fields.filled("key") if keyed else [f"{number}-{row}" for row in range(len(fields.table.rows))]
        for column in people if keyed else [*people, instead]:
            person = column if not keyed and column == instead else f"{path.stem} {column}".removesuffix(" answer")
            by_key = answers.setdefault(f"{person} {number}" if person in answers and person != instead else person, {})
            for row, (key, answer) in enumerate(zip(rows, fields.column(column), strict=True)):
                word = plain_answer(answer)
                if word and word not in meanings:
                    choices = ", ".join(dict.fromkeys(filter(None, meanings.values())))
                    raise fields.table.error(row, f"`{answer}` is not an answer.\nWrite {choices} or nothing.")
                if (meaning := meanings.get(word)) and by_key.setdefault(key, meaning) != meaning:
                    raise fields.table.error(row, "this row is there twice, with two answers.\nDelete one.")
    return pd.DataFrame({person: by_key for person, by_key in answers.items() if by_key}, dtype=object)
