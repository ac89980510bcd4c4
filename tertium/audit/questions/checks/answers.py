"""Checks on one model's answers in one language."""

from collections import Counter
from collections.abc import Sequence

from tertium.audit.questions.checks.catalogue import ANSWER_CHECKS, ONE_POSITION, UNPARSED_ANSWERS
from tertium.audit.questions.question import UNPARSED
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.checks.config import Check
from tertium.checks.gate import Gate, Outcome
from tertium.core.schema import ORIGINAL, Row, grouped
from tertium.core.settings import Settings

_MOST_UNPARSED, _MOST_IN_ONE_POSITION, _FEWEST_POSITIONS = 0.1, 0.8, 30


def check_answers(rows: Sequence[Row], settings: Settings) -> Outcome:
    """Turn problems into findings, and decide each dataset. A blocked dataset's rows are excluded."""
    outcome = Outcome()
    for (model, dataset, language), own in grouped(rows, "model", "dataset", "language").items():
        gate = Gate(ANSWER_CHECKS, settings, "scoring", dataset=dataset, language=language, model=model)
        given = [row for row in own if not row.get("problem")]
        broken = gate.user_expectations(GIVEN_ANSWERS.frame(given)) if given and settings.get("expectations") else {}
        for name, positions in broken.items():
            _exclude([given[position] for position in positions], name, f"it breaks the expectation {name}")
        problems = {
            (r["problem"], r["item_id"], r["variant"]): r.get("problem_detail") for r in own if r.get("problem")
        }
        for (check, item_id, variant), detail in problems.items():
            gate.finding(check, detail or check, item_id=item_id, variant=variant)
        originals = [row for row in own if row["variant"] == ORIGINAL]
        ids = list(dict.fromkeys(row["item_id"] for row in originals))
        for name in (*(check.name for check in ANSWER_CHECKS if check.blocks_above), *broken):
            gate.items(name, {i for check, i, variant in problems if (check, variant) == (name, ORIGINAL)}, ids)
        for check, detail in habits(own).items():
            gate.expect(check.name, not detail, detail or "")
        outcome.add(gate.outcome)
        if blocking := next((row for row in gate.outcome.gates if row["outcome"] == "blocked"), None):
            _exclude(own, blocking["check"], f"blocked: {blocking['detail']}")
    return outcome


def habits(rows: Sequence[Row]) -> dict[Check, str | None]:
    """The checks on how a model answers that the rows can decide, each with what it found, or None if it passed."""
    given = [row for row in rows if row.get("answer") and row["variant"] == ORIGINAL]
    unparsed = sum(row["answer"] == UNPARSED for row in given)
    detail = f"{unparsed:,} of {len(given):,} replies give no clear answer."
    found = {UNPARSED_ANSWERS: detail if unparsed > _MOST_UNPARSED * len(given) else None}
    positions = Counter(int(row["position"]) for row in given if row.get("position"))
    if positions.total() >= _FEWEST_POSITIONS:
        [(position, times)] = positions.most_common(1)
        share = times / positions.total()
        detail = f"{share:.0%} of its answers are the option in position {position}."
        found[ONE_POSITION] = detail if share >= _MOST_IN_ONE_POSITION else None
    return found


def _exclude(rows: Sequence[Row], check: str, detail: str) -> None:
    for row in (row for row in rows if not row.get("problem")):
        row |= {"problem": check, "problem_detail": detail, "answer": None, "position": None, "read_by": None}
