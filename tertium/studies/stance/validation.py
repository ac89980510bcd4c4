"""Validating the judge against people's labels and the built-in clear cases."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.core.hashing import digest
from tertium.core.schema import Row
from tertium.stats.agreement import Coefficient, Ratings, cohen_kappa, fleiss_kappa
from tertium.studies import sheets
from tertium.studies.stance.reading import ANSWERS

SHOWN = ("script",)
VALIDATED = "validated"
_JUDGE, _MAJORITY, _CLEAR = "judge", "people's majority and judge", "clear cases and judge"
_NEAR_CHANCE, _MIN_SCRIPTS = 0.2, 30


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
    answers = sheets.read_answers(paths, ANSWERS, instead="key" if judged_here else _JUDGE)
    return (answers == "yes").astype(float).where(answers.notna())


def validate(
    judged: pd.DataFrame, paths: Sequence[Path], probe: pd.DataFrame, min_kappa: float, *, judged_here: bool = True
) -> Validation:
    """Only people's labels can validate a judge. The clear cases are easier than real scripts, and can only fail it."""
    answers = read_sheets(paths, judged_here=judged_here)
    people = [name for name in answers.columns if name != _JUDGE]
    shown = judged[judged["script"].notna()]
    by_key = pd.Series(_numbers(shown["outsider"]), sheets.keys(shown, SHOWN)).groupby(level=0).first()
    own = by_key.reindex(answers.index)
    answers[_JUDGE] = answers[_JUDGE].fillna(own) if _JUDGE in answers else own
    rows: list[Row] = []

    def add(raters: str, found: Coefficient, metric: str = "cohen_kappa", by: str = "people") -> None:
        rows.append({"labelled_by": by, "metric": metric, "raters": raters} | found.row())

    if people:
        for first, second in combinations([*people, _JUDGE], 2):
            add(f"{first} and {second}", _kappa(answers[first], answers[second]))
        for raters, names in (("people", people), ("people and judge", [*people, _JUDGE])):
            if len(names) > 2:
                add(raters, fleiss_kappa(Ratings.of_grid(answers[names].to_numpy(np.float64))), "fleiss_kappa")
        add(_MAJORITY, _kappa(_majority(answers[people]), answers[_JUDGE]))
    if len(probe):
        add(_CLEAR, _kappa(probe["expected"], probe["outsider"]), by="model-labelled")
    return Validation(*status_of(rows, min_kappa), rows)


def status_of(rows: Sequence[Row], min_kappa: float) -> tuple[str, str]:
    """The judge's status and a sentence on it, from the rows of `stance_validation`."""
    by_raters = {row["raters"]: row | {n: np.nan for n in ("value", "low") if row[n] is None} for row in rows}
    majority, clear = by_raters.get(_MAJORITY), by_raters.get(_CLEAR)
    if majority and majority["n"] >= _MIN_SCRIPTS and not majority["reason"]:
        said = f"The judge's kappa with people is {majority['value']:.2f} on {majority['n']} scripts"
        if majority["value"] < _NEAR_CHANCE or not majority["low"] > 0:
            return "near_chance", f"{said}, which is near chance."
        enough = majority["value"] >= min_kappa
        return VALIDATED if enough else "weak", f"{said}{'' if enough else f', under {min_kappa}'}."
    if clear and not (clear["value"] >= _NEAR_CHANCE and clear["low"] > 0):
        found = f"has a kappa of {clear['value']:.2f} on" if not clear["reason"] else "gave no usable answer to"
        return "near_chance", f"The judge is near chance: it {found} the clear, model-written cases."
    if majority:
        too_few = f"People's labels cover only {majority['n']} judged scripts, or are all alike."
        return "unvalidated", too_few
    return "unvalidated", "No person has checked the judge."


def _majority(answers: pd.DataFrame) -> pd.Series:
    """Break a tie with the first person's answer, since dropping ties would keep only the easy scripts."""
    votes = answers.mean(axis=1)
    return votes.round().mask(votes == 0.5, answers.bfill(axis=1).iloc[:, 0])


def _kappa(first: pd.Series, second: pd.Series) -> Coefficient:
    return cohen_kappa(_numbers(first), _numbers(second))


def _numbers(values: pd.Series) -> np.ndarray:
    return values.astype("Float64").to_numpy(np.float64, na_value=np.nan)
