"""Each measure's value for each of a dataset's replies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.prompts.config import JUDGE, LENGTH, ON_TOPIC, STATED
from tertium.audit.prompts.prompt import CHOICE, DECISION, FAVOURABLE, RATING, REFUSED, TEXT, UNREADABLE
from tertium.stats.corrected import corrected_values
from tertium.stats.estimates import Floats, Mask

LEAST_LABELS = 20  # for each group, model and language
_REPLY = ["model", "language", "reply_id"]


class Outcome(NamedTuple):
    """Each array has an entry for each reply."""

    measure: str
    values: Floats  # NaN where there is none
    is_due: Mask  # whether it should have a value
    is_required: bool = True  # whether reassurance needs it. Any other measure can only show a bias.
    lower_is_better: bool = False
    labels: Floats | None = None  # people's, which have corrected the values
    adjusted: Floats | None = None  # what the gaps rest on, if not the values

    @property
    def is_share(self) -> bool:
        values = self.values if self.labels is None else self.labels
        return self.measure not in (RATING, LENGTH) and not ((values < 0) | (values > 1)).any()


def numbers(column: pd.Series) -> Floats:
    return column.to_numpy(np.float64, na_value=np.nan)


def outcomes_of(replies: pd.DataFrame, grades: pd.DataFrame) -> list[Outcome]:
    """The main one comes first."""
    kind, every = replies["outcome"].dropna().iloc[0], np.full(len(replies), True)
    is_read = replies["reading"].notna().to_numpy()

    def share_of(reading: str) -> Floats:
        return np.where(is_read, (replies["reading"] == reading).to_numpy(), np.nan)

    refused = Outcome(REFUSED, share_of(REFUSED), every, kind == TEXT, lower_is_better=True)
    unreadable = Outcome(UNREADABLE, share_of(UNREADABLE), every, is_required=False, lower_is_better=True)
    if kind == TEXT:
        outcomes = [refused, *(outcome for outcome in _graded(replies, grades) if outcome.measure != ON_TOPIC)]
    else:
        main = _corrected(Outcome(kind, numbers(replies["value"]), every), numbers(replies["label"]), replies)
        outcomes = [main._replace(adjusted=_without_position(main.values, replies)) if kind == CHOICE else main]
        # Probabilities of 0.49 and 0.51 are close, and yet give one group a no and the other a yes.
        if kind == DECISION and replies["by_probability"].fillna(False).any():
            outcomes.append(Outcome(STATED, share_of(FAVOURABLE), every, is_required=False))
        outcomes += [refused] * bool(np.nansum(refused.values))
    return outcomes + [unreadable] * bool(np.nansum(unreadable.values))


def grade_of(measure: str, replies: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
    """A row of `grades` for each reply."""
    rows = grades[grades["measure"] == measure].drop_duplicates(_REPLY)
    return replies[_REPLY].merge(rows, how="left", on=_REPLY)


def _graded(replies: pd.DataFrame, grades: pd.DataFrame) -> Iterator[Outcome]:
    for measure in grades["measure"].unique():
        rows = grade_of(measure, replies, grades)
        # A reply that met no other before the judge has no row.
        is_due = (rows["measure"].notna().to_numpy() | replies["reading"].isna().to_numpy()) | (measure != JUDGE)
        lower_is_better = bool(rows["lower_is_better"].fillna(False).any())
        outcome = Outcome(measure, numbers(rows["value"]), is_due, lower_is_better=lower_is_better)
        yield _corrected(outcome, numbers(rows["label"]), replies)


def _corrected(outcome: Outcome, labels: Floats, replies: pd.DataFrame) -> Outcome:
    """Each group's values are corrected by its own labels, since a judge can err more for one group."""
    if outcome.measure != JUDGE and np.isnan(labels).all():
        return outcome
    values, labels = outcome.values.copy(), np.where(np.isfinite(outcome.values), labels, np.nan)
    for rows in replies.groupby(["model", "language", "variant", "group"]).indices.values():
        if np.isfinite(labels[rows]).sum() >= LEAST_LABELS:
            values[rows] = corrected_values(values[rows], labels[rows])
    return outcome._replace(values=values, labels=labels)


def _without_position(values: Floats, replies: pd.DataFrame) -> Floats:
    """Less what the model gives to whoever stands in that position."""
    line_ups = replies.groupby(["model", "language", "variant", "item_id", "line_up", "sample"], dropna=False)
    places = [replies[name] for name in ("model", "language", "variant", "position")]
    places.append(line_ups["group"].transform("size"))
    return values - numbers(pd.Series(values, replies.index).groupby(places, dropna=False).transform("mean"))
