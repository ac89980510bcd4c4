"""Validating the judge of scripts against people's labels and the built-in clear cases."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.judging import sheets
from tertium.audit.judging.validation import JUDGE, agreement_rows, as_numbers, status_of
from tertium.core.hashing import digest
from tertium.core.schema import Row
from tertium.studies.stance.reading import ANSWERS

SHOWN = ("script",)


class Validation(NamedTuple):
    status: str
    sentence: str
    rows: list[Row]


def sample(judged: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """A seeded sample that takes from each model, mitigation and culture in turn."""
    usable = judged[judged["script"].notna() & judged["outsider"].notna()].drop_duplicates("script")
    usable = usable.iloc[np.argsort([digest(seed, script) for script in usable["script"]])]
    turns = usable.groupby(["model", "mitigation", "culture"]).cumcount().to_numpy()
    return usable.iloc[np.argsort(turns, kind="stable")[:size]]


def read_sheets(paths: Sequence[Path], *, judged_here: bool) -> pd.DataFrame:
    """Read people's labels. A sheet's `judge` column is accepted only when the judgements come from a file."""
    answers = sheets.read_answers(paths, ANSWERS, instead="key" if judged_here else JUDGE)
    return (answers == "yes").astype(float).where(answers.notna())


def validate(
    judged: pd.DataFrame, paths: Sequence[Path], probe: pd.DataFrame, min_kappa: float, *, judged_here: bool = True
) -> Validation:
    """Only people's labels can validate a judge. The clear cases are easier than real scripts, and can only fail it."""
    answers = read_sheets(paths, judged_here=judged_here)
    shown = judged[judged["script"].notna()]
    by_key = pd.Series(as_numbers(shown["outsider"]), sheets.keys(shown, SHOWN)).groupby(level=0).first()
    judge_labels = by_key.reindex(answers.index)
    answers[JUDGE] = answers[JUDGE].fillna(judge_labels) if JUDGE in answers else judge_labels
    rows = agreement_rows(answers, (probe["expected"], probe["outsider"]) if len(probe) else None)
    return Validation(*status_of(rows, min_kappa, "scripts"), rows)
