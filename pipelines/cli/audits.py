"""The commands that set an audit up and run it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tertium.errors import InputError, suggest

from .printing import Format, FormatOption, print_rows

if TYPE_CHECKING:
    from tertium.audit.plan import Plan
    from tertium.config.audit import Audit

AUDIT_FILE = Path("audit.toml")
DEMO_FOLDER = Path("tertium-demo")
AuditFile = Annotated[Path, typer.Argument(help="The audit file, or its folder.")]
ChosenModels = Annotated[list[str] | None, typer.Option(help="Only this model. Repeat it for more.")]
ChosenLanguages = Annotated[
    list[str] | None, typer.Option(help="Only this language and the source. Repeat it for more.")
]
_TEMPLATES = Path(__file__).parent


def demo(folder: Annotated[Path, typer.Argument(help="Where its audit file and results go.")] = DEMO_FOLDER) -> None:
    """Run the built-in audit, and print where the report is."""
    path = folder / AUDIT_FILE
    if not path.exists():
        _copy_template("demo.toml", path)
    run(path)


def init(folder: Annotated[Path, typer.Argument(help="Where to write audit.toml.")] = Path()) -> None:
    """Write a commented audit file."""
    from tertium.progress import notice

    path = folder / AUDIT_FILE
    if path.exists():
        raise InputError(f"{path} already exists.\nEdit it, or give another folder.")
    _copy_template("init.toml", path)
    notice(f"Wrote {path}. Put your models and languages in it, then: tertium run {path}")


def run(
    audit_file: AuditFile = AUDIT_FILE,
    model: ChosenModels = None,
    language: ChosenLanguages = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the work, and do none.")] = False,
    fail_on: Annotated[
        list[str] | None, typer.Option(help="Exit 1 if any comparison has this verdict. Repeat it for more.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Do what is stale or missing, publish, and print the verdicts."""
    from tertium.audit.plan import Plan
    from tertium.audit.preflight import preflight
    from tertium.progress import notice
    from tertium.stats.verdicts import VERDICTS

    from ..driver import outstanding_steps, run_audit

    gated = [name.strip() for names in fail_on or () for name in names.split(",")]
    if unknown := [name for name in gated if name not in VERDICTS]:
        raise InputError(f"--fail-on: `{unknown[0]}` is not a verdict.\n{suggest(unknown[0], VERDICTS)}")
    audit_file = in_folder(audit_file)
    audit, models, languages = _chosen(audit_file, model, language)
    if dry_run:
        plan = Plan(audit)
        steps = outstanding_steps(plan, models, languages)
        preflight(plan, steps)
        states = (plan.state(step) for step in steps)
        rows = [
            (step.asset, step.key, *(("stale", "follows the work above") if state.is_current else state))
            for step, state in zip(steps, states, strict=True)
        ]
        print_rows(["asset", "partition", "state", "reason"], rows, form)
        return
    failed = bool(run_audit(audit, audit_file, models=models, languages=languages))
    plan = Plan(audit)
    problems = _conclude(plan, form, gated, models, languages)
    for problem in problems:
        notice(problem)
    raise typer.Exit(int(failed or bool(problems)))


def backfill(audit_file: AuditFile = AUDIT_FILE, model: ChosenModels = None, language: ChosenLanguages = None) -> None:
    """Leave what is stale or missing to the daemon of `tertium ui`, as a backfill, and print its id."""
    from ..backfills import submit_backfill

    audit, models, languages = _chosen(in_folder(audit_file), model, language)
    if identifier := submit_backfill(audit, in_folder(audit_file), models, languages):
        print(identifier)


def in_folder(path: Path) -> Path:
    return path / AUDIT_FILE if path.is_dir() else path


def _chosen(path: Path, models: list[str] | None, languages: list[str] | None) -> tuple["Audit", list[str], list[str]]:
    from tertium.config.audit import load_audit

    audit = load_audit(path)
    return audit, [audit.model(name).name for name in models or ()], [audit.language(name) for name in languages or ()]


def _conclude(plan: "Plan", form: Format, gated: list[str], models: list[str], languages: list[str]) -> list[str]:
    """Print the grid, and return what makes the run a failure."""
    from tertium.progress import notice
    from tertium.store.output import Step

    if not plan.state(Step("report")).is_current:
        return ["The results were not published, or their inputs changed meanwhile. Run again."]
    rows = plan.output.read(Step("comparisons")).to_pylist()
    _print_verdicts(plan.audit, rows, form)
    notice(
        f"\nReport:     {plan.output.report}\nModel card: {plan.output.model_card}\nWarehouse:  {plan.output.warehouse}"
    )
    chosen = {step for batch in plan.batches(models=models, languages=languages) for step in batch.steps}
    steps = [step for step in plan.current("checked_source", "checked_items", "scores", "metrics") if step in chosen]
    gates = (gate for step in steps for gate in plan.output.read(step, "gates").to_pylist())
    places = ("model", "dataset", "language", "variant")
    problems = [
        f"Blocked: {' '.join(filter(None, map(gate.get, places)))}: {gate['detail']}"
        for gate in gates
        if gate["outcome"] == "blocked"
    ]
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

        lines = [
            (dataset, model, *map(shown, map(cells.get, languages)))
            for (dataset, model), cells in verdict_grid(rows).items()
        ]
        print_rows(["dataset", "model", *languages], lines, form)
    else:
        notice("There is nothing to compare: the audit has no `languages` besides the source.")


def _copy_template(name: str, path: Path) -> None:
    from tertium.files.export import write_file

    write_file(path, (_TEMPLATES / name).read_bytes())
