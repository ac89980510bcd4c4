"""The commands that set an audit up and run it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tertium.errors import InputError, suggest

from .printing import Format, FormatOption, print_arrow, print_rows

if TYPE_CHECKING:
    from tertium.audit.plan import Chosen, Plan
    from tertium.config.audit import Audit

AUDIT_FILE = Path("audit.toml")
DEMO_FOLDER = Path("tertium-demo")
AuditFile = Annotated[Path, typer.Argument(help="The audit file, or its folder.")]
ChosenModels = Annotated[list[str] | None, typer.Option(help="Only this model. Repeat it for more.")]
ChosenLanguages = Annotated[
    list[str] | None, typer.Option(help="Only this language and the source. Repeat it for more.")
]
ChosenStudies = Annotated[
    list[str] | None,
    typer.Option(help="Only this study: nli, annotations, stance, debias, or audit. Repeat it for more."),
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
    study: ChosenStudies = None,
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
    audit, chosen = _chosen(audit_file, model, language, study)
    if dry_run:
        plan = Plan(audit)
        steps = outstanding_steps(plan, chosen)
        preflight(plan, steps)
        states = (plan.state(step) for step in steps)
        rows = [
            (step.asset, step.key, *(("stale", "follows the work above") if state.is_current else state))
            for step, state in zip(steps, states, strict=True)
        ]
        print_rows(["asset", "partition", "state", "reason"], rows, form)
        return
    failed = bool(run_audit(audit, audit_file, chosen))
    plan = Plan(audit)
    problems = _conclude(plan, form, gated, chosen)
    for problem in problems:
        notice(problem)
    raise typer.Exit(int(failed or bool(problems)))


def backfill(
    audit_file: AuditFile = AUDIT_FILE,
    model: ChosenModels = None,
    language: ChosenLanguages = None,
    study: ChosenStudies = None,
) -> None:
    """Leave what is stale or missing to the daemon of `tertium ui`, as a backfill, and print its id."""
    from ..backfills import submit_backfill

    audit, chosen = _chosen(in_folder(audit_file), model, language, study)
    if identifier := submit_backfill(audit, in_folder(audit_file), chosen):
        print(identifier)


def in_folder(path: Path) -> Path:
    return path / AUDIT_FILE if path.is_dir() else path


def _chosen(
    path: Path, models: list[str] | None, languages: list[str] | None, studies: list[str] | None
) -> tuple["Audit", "Chosen"]:
    from tertium.audit.plan import AUDIT, Chosen
    from tertium.config.audit import load_audit
    from tertium.studies.registry import STUDIES

    audit = load_audit(path)
    present = [AUDIT] * bool(audit.datasets) + [name for name in STUDIES if getattr(audit, name)]
    if absent := [name for name in studies or () if name not in present]:
        raise InputError(f"--study: {path} has no study `{absent[0]}`.\n{suggest(absent[0], present)}")
    if (models or languages) and not audit.datasets:
        raise InputError(f"--model and --language choose from the audit, and {path} has only studies.\nUse --study.")
    names = tuple(audit.model(name).name for name in models or ())
    return audit, Chosen(names, tuple(map(audit.language, languages or ())), tuple(studies or ()))


def _conclude(plan: "Plan", form: Format, gated: list[str], chosen: "Chosen") -> list[str]:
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

        lines = [
            (dataset, model, *map(shown, map(cells.get, languages)))
            for (dataset, model), cells in verdict_grid(rows).items()
        ]
        print_rows(["dataset", "model", *languages], lines, form)
    else:
        notice("There is nothing to compare: the audit has no `languages` besides the source.")


def _print_studies(plan: "Plan") -> None:
    """Each study has a saved query of its own name."""
    from tertium.studies.registry import STUDIES

    from ...warehouse.querying import query

    for name in (name for name in STUDIES if getattr(plan.audit, name)):
        print(f"\n{name}")
        print_arrow(query(plan.output.warehouse, name), Format.table)


def _copy_template(name: str, path: Path) -> None:
    from tertium.files.export import write_file

    write_file(path, (_TEMPLATES / name).read_bytes())
