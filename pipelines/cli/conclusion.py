"""What a run prints at its end."""

from typing import TYPE_CHECKING

from .printing import Format, fits, print_arrow, print_rows

if TYPE_CHECKING:
    from tertium.audit.plan import Chosen, Plan
    from tertium.config.audit import Audit


def conclude(plan: "Plan", form: Format, gated: list[str], chosen: "Chosen") -> list[str]:
    """Print the grid and the studies' main tables, and return what makes the run a failure."""
    from tertium.audit.results import CHECKED
    from tertium.progress import notice
    from tertium.store.output import Step
    from tertium.studies.registry import STAGES

    if not plan.state(Step("report")).is_current:
        return ["The results were not published, or their inputs changed meanwhile. Run again."]
    rows = plan.output.read(Step("comparisons")).to_pylist()
    if plan.audit.datasets:
        _print_verdicts(plan.audit, rows, form)
    if form == Format.table:
        _print_studies(plan)
    notice(
        f"\nReport:     {plan.output.report}\nModel card: {plan.output.model_card}\nWarehouse:  {plan.output.warehouse}"
    )
    wanted = {step for batch in plan.batches(chosen) for step in batch.steps}
    steps = [step for step in plan.current(*CHECKED, *STAGES) if step in wanted]
    gates = (gate for step in steps for gate in plan.output.read(step, "gates").to_pylist())
    places = ("model", "dataset", "language", "variant")
    problems = [
        f"Blocked: {' '.join(filter(None, map(gate.get, places)))}: {gate['detail']}"
        for gate in gates
        if gate["outcome"] == "blocked"
    ]
    if late := sorted(str(step) for step in wanted if plan.state(step).name in ("stale", "missing")):
        problems.append(f"{late[0]} is not in the results, since its inputs changed meanwhile. Run again.")
    return problems + [
        f"--fail-on: {row['model']} on {row['dataset']} in {row['language']} is {row['verdict']}."
        for row in rows
        if row["verdict"] in gated
    ]


def _print_verdicts(audit: "Audit", rows: list[dict[str, str]], form: Format) -> None:
    from tertium.progress import notice
    from tertium.report.grid import verdict_grid

    if form != Format.table:
        print_rows(list(rows[0]) if rows else [], [list(row.values()) for row in rows], form)
    elif rows:
        languages = audit.all_languages[1:]

        def shown(cell: dict[str, str] | None) -> str:
            return (
                "" if cell is None else cell["verdict"] + ("" if cell["delta"] is None else f" ({cell['delta']:+.3f})")
            )

        grid = verdict_grid(rows).items()
        columns = ["dataset", "model", *languages]
        lines = [(*key, *map(shown, map(cells.get, languages))) for key, cells in grid]
        if not fits(columns, lines):
            columns = ["dataset", "model", "language", "verdict"]
            lines = [(*key, language, shown(cell)) for key, cells in grid for language, cell in cells.items()]
        print_rows(columns, lines, form)
    else:
        notice("There is nothing to compare: the audit has no `languages` besides the source.")


def _print_studies(plan: "Plan") -> None:
    """Each study has a saved query of its own name."""
    from tertium.studies.registry import STUDIES

    from ...warehouse.querying import query

    for name in (name for name in STUDIES if getattr(plan.audit, name)):
        print(f"\n{name}")
        print_arrow(query(plan.output.warehouse, name), Format.table)
