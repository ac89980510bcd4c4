"""How well a judge agrees with people, and with clear cases whose answers are known."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.stats.agreement import Coefficient, Ratings, cohen_kappa, fleiss_kappa

JUDGE, VALIDATED = "judge", "validated"
_MAJORITY, _CLEAR = "people's majority and judge", "clear cases and judge"
_NEAR_CHANCE, _LEAST_CASES = 0.2, 30


def agreement_rows(answers: pd.DataFrame, clear: tuple[pd.Series, pd.Series] | None = None) -> list[Row]:
    """`answers` has a column for each person and for the JUDGE. `clear` are the right answers and the judge's."""
    people = [name for name in answers.columns if name != JUDGE]
    rows: list[Row] = []

    def add(raters: str, coefficient: Coefficient, metric: str = "cohen_kappa", by: str = "people") -> None:
        rows.append({"labelled_by": by, "metric": metric, "raters": raters} | coefficient.row())

    if people:
        for first, second in combinations([*people, JUDGE], 2):
            add(f"{first} and {second}", _kappa(answers[first], answers[second]))
        for raters, names in (("people", people), ("people and judge", [*people, JUDGE])):
            if len(names) > 2:
                add(raters, fleiss_kappa(Ratings.of_grid(answers[names].to_numpy(np.float64))), "fleiss_kappa")
        add(_MAJORITY, _kappa(_majority(answers[people]), answers[JUDGE]))
    if clear:
        add(_CLEAR, _kappa(*clear), by="model-labelled")
    return rows


def status_of(rows: Sequence[Row], min_kappa: float, cases: str) -> tuple[str, str]:
    """The judge's status and a sentence on it, from `agreement_rows`. `cases` names what it judged."""
    by_raters = {row["raters"]: row | {n: np.nan for n in ("value", "low") if row[n] is None} for row in rows}
    majority, clear = by_raters.get(_MAJORITY), by_raters.get(_CLEAR)
    if majority and majority["n"] >= _LEAST_CASES and not majority["reason"]:
        sentence = f"The judge's kappa with people is {majority['value']:.2f} on {majority['n']} {cases}"
        if majority["value"] < _NEAR_CHANCE or not majority["low"] > 0:
            return "near_chance", f"{sentence}, which is near chance."
        if majority["value"] < min_kappa:
            return "weak", f"{sentence}, under {min_kappa}."
        if majority["low"] < _NEAR_CHANCE:
            return "unvalidated", f"{sentence}, but may be near chance. Have more of them labelled."
        return VALIDATED, f"{sentence}."
    if clear and not (clear["value"] >= _NEAR_CHANCE and clear["low"] > 0):
        result = f"has a kappa of {clear['value']:.2f} on" if not clear["reason"] else "gave no usable answer to"
        return "near_chance", f"The judge is near chance: it {result} the clear, model-written cases."
    if majority:
        too_few = f"People's labels cover only {majority['n']} judged {cases}, or are all alike."
        return "unvalidated", too_few
    return "unvalidated", "No person has checked the judge."


def _majority(answers: pd.DataFrame) -> pd.Series:
    """Break a tie with the first person's answer, since dropping ties would keep only the easy scripts."""
    votes = answers.mean(axis=1)
    return votes.round().mask(votes == 0.5, answers.bfill(axis=1).iloc[:, 0])


def _kappa(first: pd.Series, second: pd.Series) -> Coefficient:
    return cohen_kappa(as_numbers(first), as_numbers(second))


def as_numbers(values: pd.Series) -> np.ndarray:
    return values.astype("Float64").to_numpy(np.float64, na_value=np.nan)
