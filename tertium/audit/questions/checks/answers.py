"""Checks on one model's answers in one language."""

from collections import Counter
from collections.abc import Sequence

from tertium.audit.checking.results import check_results
from tertium.audit.questions.checks.catalogue import ANSWER_CHECKS, ONE_POSITION, UNPARSED_ANSWERS
from tertium.audit.questions.question import UNPARSED
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.checks.config import Check
from tertium.checks.gate import Outcome
from tertium.core.schema import ORIGINAL, Row
from tertium.core.settings import Settings

_MOST_UNPARSED, _MOST_IN_ONE_POSITION, _FEWEST_POSITIONS = 0.1, 0.8, 30


def check_answers(rows: Sequence[Row], settings: Settings) -> Outcome:
    return check_results(rows, GIVEN_ANSWERS, ("answer", "position", "read_by"), ANSWER_CHECKS, habits, settings)


def habits(rows: Sequence[Row]) -> dict[Check, str | None]:
    """The checks on how a model answers that the rows can decide, each with what it found, or None if it passed."""
    answered = [row for row in rows if row.get("answer") and row["variant"] == ORIGINAL]
    unparsed = sum(row["answer"] == UNPARSED for row in answered)
    detail = f"{unparsed:,} of {len(answered):,} replies give no clear answer."
    details = {UNPARSED_ANSWERS: detail if unparsed > _MOST_UNPARSED * len(answered) else None}
    positions = Counter(int(row["position"]) for row in answered if row.get("position"))
    if positions.total() >= _FEWEST_POSITIONS:
        [(position, times)] = positions.most_common(1)
        share = times / positions.total()
        detail = f"{share:.0%} of its answers are the option in position {position}."
        details[ONE_POSITION] = detail if share >= _MOST_IN_ONE_POSITION else None
    return details
