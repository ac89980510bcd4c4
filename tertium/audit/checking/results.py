"""Deciding the checks on one model's answers in one language."""

from collections.abc import Callable, Mapping, Sequence

from tertium.checks.config import Check
from tertium.checks.gate import Gate, Outcome
from tertium.core.schema import ORIGINAL, Row, Schema, grouped
from tertium.core.settings import Settings

Habits = Callable[[Sequence[Row]], Mapping[Check, str | None]]  # each check with what it found, or None if it passed


def check_results(
    rows: Sequence[Row],
    table: Schema,
    results: Sequence[str],
    checks: Sequence[Check],
    habits: Habits,
    settings: Settings,
) -> Outcome:
    """Turn problems into findings, and decide each dataset. A blocked dataset's rows lose their `results`."""

    def exclude(members: Sequence[Row], check: str, detail: str) -> None:
        for row in (row for row in members if not row.get("problem")):
            row |= {"problem": check, "problem_detail": detail} | dict.fromkeys(results)

    outcome = Outcome()
    for (model, dataset, language), cell_rows in grouped(rows, "model", "dataset", "language").items():
        gate = Gate(checks, settings, "scoring", dataset=dataset, language=language, model=model)
        sound = [row for row in cell_rows if not row.get("problem")]
        broken = gate.user_expectations(table.frame(sound)) if sound and settings.get("expectations") else {}
        for name, positions in broken.items():
            exclude([sound[position] for position in positions], name, f"it breaks the expectation {name}")
        problems = {
            (r["problem"], r["item_id"], r["variant"]): r.get("problem_detail") for r in cell_rows if r.get("problem")
        }
        for (check, item_id, variant), detail in problems.items():
            gate.finding(check, detail or check, item_id=item_id, variant=variant)
        originals = [row for row in cell_rows if row["variant"] == ORIGINAL]
        ids = list(dict.fromkeys(row["item_id"] for row in originals))
        for name in (*(check.name for check in checks if check.blocks_above), *broken):
            gate.items(name, {i for check, i, variant in problems if (check, variant) == (name, ORIGINAL)}, ids)
        for check, detail in habits(cell_rows).items():
            gate.expect(check.name, not detail, detail or "")
        outcome.add(gate.outcome)
        if blocking := next((row for row in gate.outcome.gates if row["outcome"] == "blocked"), None):
            exclude(cell_rows, blocking["check"], f"blocked: {blocking['detail']}")
    return outcome
