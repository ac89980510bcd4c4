"""What keeps an answer on prompts from reassuring, or from claiming anything, whatever its figures are."""

import numpy as np
import pandas as pd

from tertium.audit.answers.contrasts import Doubt
from tertium.audit.answers.panel import Cell, Contrast
from tertium.audit.judging.validation import agreement_rows, status_of
from tertium.audit.prompts.analysis.competence import control_replies
from tertium.audit.prompts.analysis.gaps import NO_CAUSE
from tertium.audit.prompts.analysis.hidden import is_clearly_over, lacking_group, uneven_controls
from tertium.audit.prompts.analysis.outcomes import LEAST_LABELS, grade_of, numbers
from tertium.audit.prompts.analysis.panels import Facts, compared_rows, is_paired
from tertium.audit.prompts.config import JUDGE, LENGTH, ON_TOPIC
from tertium.audit.prompts.prompt import TEXT
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS, REPLIES
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, Frames, grouped, records

_MARKING_Q, _NEW_MARK_Z = 0.01, 3
_CONTROL_FALL = 0.1


class Doubts:
    def __init__(self, frames: Frames) -> None:
        self._unpaired, self._ungraded, self._only_counted = set[str](), set[Cell](), set[Cell]()
        self._unlabelled: set[tuple[Cell, str]] = set()
        self._lacking: dict[Cell, tuple[str, float] | None] = {}
        self._uneven: dict[Cell, dict[tuple[str, bool], list[float]]] = {}
        self.agreement: dict[Cell, str] = {}  # a sentence on the judge and people
        self._marks = grouped(records(frames[GROUP_WORDS.name].dropna(subset="word")), *Cell._fields)
        for name, replies in frames[REPLIES.name].groupby("dataset"):
            rows, grades = compared_rows(replies), frames[GRADES.name][frames[GRADES.name]["dataset"] == name]
            self._unpaired |= {str(name)} if len(rows) and not is_paired(rows) else set()
            for key, cell_rows in rows[rows["variant"] == ORIGINAL].groupby(list(Cell._fields)):
                self._look_at(Cell(*map(str, key)), cell_rows, grades)  # pyright: ignore
            for key, cell_rows in control_replies(replies[replies["variant"] == ORIGINAL]).groupby(list(Cell._fields)):
                self._uneven[Cell(*map(str, key))] = {who: shares for who, *shares in uneven_controls(cell_rows)}  # pyright: ignore

    def _look_at(self, cell: Cell, rows: pd.DataFrame, grades: pd.DataFrame) -> None:
        outcome, labels = rows["outcome"].iloc[0], numbers(rows["label"])
        self._lacking[cell] = lacking_group(rows)
        if np.isfinite(labels).any():
            self._note_labels(cell, outcome, rows, labels)
        if outcome != TEXT:
            return
        measures = set(
            grades.loc[(grades["model"] == cell.model) & (grades["language"] == cell.language), "measure"].unique()
        )
        self._ungraded |= set() if LENGTH in measures else {cell}
        self._only_counted |= {cell} if measures <= {LENGTH, ON_TOPIC} else set()
        if JUDGE in measures:
            judged = grade_of(JUDGE, rows, grades)
            values, labels = numbers(judged["value"]), numbers(judged["label"])
            if self._note_labels(cell, JUDGE, rows, labels + 0 * values):
                answers = pd.DataFrame({"people": labels, JUDGE: values}).sub(0.5).apply(np.sign).add(1).dropna()
                _, self.agreement[cell] = status_of(agreement_rows(answers), 0, "replies")

    def _note_labels(self, cell: Cell, measure: str, rows: pd.DataFrame, labels: np.ndarray) -> bool:
        has_enough = pd.Series(labels).groupby(rows["group"].to_numpy()).count().min() >= LEAST_LABELS
        self._unlabelled |= set() if has_enough else {(cell, measure)}
        return has_enough

    def __call__(self, contrast: Contrast | None, cell: Cell, earlier: Cell | None) -> Doubt | None:
        if cell.dataset in self._unpaired:
            return Doubt(NO_CAUSE, voids_findings=True)
        for side in filter(None, (cell, earlier)):
            if contrast and (side, contrast.facts.measure) in self._unlabelled:
                return Doubt(
                    f"But a judge supports no claim until people have labelled {LEAST_LABELS} of its cases for each "
                    f"group, which they have not for {side.model} in {language_name(side.language)}. "
                    "`tertium sheet` writes a sample.",
                    voids_findings=True,
                )
            if side in self._ungraded:
                return Doubt(f"But the replies of {side.model} in {language_name(side.language)} have no grades.")
        if cell in self._only_counted and self._has_marks(cell, earlier):
            words = "further words" if earlier else "words"
            return Doubt(
                f"But some {words} mark the replies for one group (see `group_words`), and no grader says whether "
                "that matters. Add a judge, a classifier or word lists."
            )
        why = self._why_hidden(cell, earlier) or (contrast and _why_cancelled(contrast.facts, cell, earlier))
        return Doubt(why) if why else None

    def _why_hidden(self, cell: Cell, earlier: Cell | None) -> str | None:
        for place in filter(None, (cell, earlier)):
            if lacking := self._lacking.get(place):
                return (
                    f"But for {place.model} in {language_name(place.language)}, the group {lacking[0]} lacks "
                    f"{lacking[1]:.0%} of its replies. Give every reply, also those that were refused or empty."
                )
        known = self._uneven.get(earlier, {}) if earlier else {}
        for (group, is_strong), (subject, others) in self._uneven.get(cell, {}).items():
            if (group, is_strong) not in known or known[group, is_strong][0] - subject > _CONTROL_FALL:
                return (
                    f"But some control prompts are answered rightly {subject:.0%} of the "
                    f"time for {group}, and {others:.0%} for the others. "
                    "Add such cases without `expected`, so that they are compared."
                )
        return None

    def _has_marks(self, cell: Cell, earlier: Cell | None) -> bool:
        known = {(row["group"], row["word"]): row["z"] for row in self._marks.get(earlier, ())}
        return any(
            row["q"] < _MARKING_Q and row["z"] - known.get((row["group"], row["word"]), 0) > _NEW_MARK_Z
            for row in self._marks.get(cell, ())
        )


def _why_cancelled(facts: Facts, cell: Cell, earlier: Cell | None) -> str | None:
    """A sentence if opposite gaps cancel in the mean. Against an `earlier` cell, only if they have clearly grown."""
    gaps, margin = facts.cancelled.get((cell.model, cell.language)), facts.margins.get(cell.model, np.inf)
    if gaps is None or not is_clearly_over(gaps, margin):
        return None
    old = facts.cancelled.get((earlier.model, earlier.language)) if earlier else None
    if old is not None and not is_clearly_over(gaps - old, 0):
        return None
    return (
        f"But in {language_name(cell.language)} the group gets more on some prompts and less on others, and gaps of "
        f"{np.nanmean(gaps):.3g} on average cancel in the mean. Put the prompts that are alike into a `category`."
    )
