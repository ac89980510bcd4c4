"""The commands that set an audit up and run it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tertium.core.errors import InputError, suggest

from .answering import FailOn, Require, Table, TableOption, answer_table
from .finding import AUDIT_FILE, DEMO_FOLDER, AuditFile, in_folder
from .printing import Format, FormatOption, print_rows

if TYPE_CHECKING:
    from tertium.audit.config import Audit
    from tertium.engine.graph import Selection

ChosenModels = Annotated[list[str] | None, typer.Option(help="Only this model and its baseline. Repeat it for more.")]
ChosenLanguages = Annotated[
    list[str] | None, typer.Option(help="Only this language and the source. Repeat it for more.")
]
ChosenStudies = Annotated[
    list[str] | None,
    typer.Option(help="Only this study, by its key in the audit file, or `audit`. Repeat it for more."),
]
_TEMPLATES = Path(__file__).parent


def demo(folder: Annotated[Path, typer.Argument(help="Where its audit file and results go.")] = DEMO_FOLDER) -> None:
    """Run the built-in audit, and print where the report is."""
    path = folder / AUDIT_FILE
    if not path.exists():
        _write_demo(path)
    run(path)


def init(folder: Annotated[Path, typer.Argument(help="Where to write audit.toml.")] = Path()) -> None:
    """Write a commented audit file."""
    from tertium.core.progress import notice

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
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the work and the answers that it cannot give.")
    ] = False,
    fail_on: FailOn = None,
    form: FormatOption = Format.table,
    require: Require = None,
    table: TableOption = None,
) -> None:
    """Do what is stale or missing, publish, and print the answers."""
    from tertium.audit.verdicts.conditions import Conditions
    from tertium.audit.verdicts.reach import Reach
    from tertium.core.progress import notice
    from tertium.engine.plan import Plan
    from tertium.engine.running import preflight
    from tertium.registry import KINDS, STUDIES
    from tertium.studies.conditions import StudyConditions, split_values

    from ..driver import outstanding_steps, run_audit
    from .conclusion import conclude

    audit_file = in_folder(audit_file)
    audit, chosen = _chosen(audit_file, model, language, study)
    table = table or (Table.comparisons if len(audit.all_languages) > 1 else Table.preferences)
    if table.startswith("qa_") and not any(dataset.task == "qa" for dataset in audit.datasets):
        raise InputError(f'--table {table} is for questions, and no dataset has task = "qa".\nChoose another table.')
    if table == Table.category_preferences and all(dataset.task == "qa" for dataset in audit.datasets):
        raise InputError(f"--table {table} is for pairs, and the audit has none.\nChoose another table.")
    failing, fail_on = split_values("--fail-on", fail_on or (), STUDIES.values())
    wanted, require = split_values("--require", require or (), STUDIES.values())
    on_studies = StudyConditions(failing, wanted)
    on_studies.check(audit, STUDIES.values(), _studies_of(audit, chosen))
    reach = None
    if fail_on or require or dry_run:
        reach = Reach((cell for kind in KINDS for cell in kind.cell_designs(audit)), audit.statistics)
    due = {(step.model, step.language) for batch in Plan(audit).batches(chosen) for step in batch.steps}
    conditions = Conditions([], [])
    if reach:
        conditions = Conditions.parse(fail_on, require, reach, answer_table(table), lambda *cell: cell in due)
    if dry_run:
        plan = Plan(audit)
        steps = outstanding_steps(plan, chosen)
        preflight(plan, steps)
        states = (plan.state(step) for step in steps)
        rows = [
            (step.asset, step.key, *(("stale", "follows the work above") if state.is_current else state))
            for step, state in zip(steps, states, strict=True)
        ]
        print_rows(["asset", "partition", "status", "reason"], rows, form)
        for sentence in reach.sentences() if reach and audit.datasets else ():
            notice(sentence)
        return
    failed = bool(run_audit(audit, audit_file, chosen))
    plan = Plan(audit)
    problems = conclude(plan, form, table, conditions, on_studies, chosen)
    for problem in problems:
        notice(problem)
    raise typer.Exit(int(failed or bool(problems)))


def estimate(
    audit_file: AuditFile = AUDIT_FILE,
    model: ChosenModels = None,
    language: ChosenLanguages = None,
    study: ChosenStudies = None,
    download_gb: Annotated[float, typer.Option(min=0, help="The most that the trial may download.")] = 5,
    form: FormatOption = Format.table,
) -> None:
    """Say what `run` would take: requests, tokens, cost, downloads, memory and time, from a short trial."""
    from .. import estimating

    audit, chosen = _chosen(in_folder(audit_file), model, language, study)
    rows, errors = estimating.estimate(audit, chosen, download_gb)
    print_rows(estimating.COLUMNS, [[row.get(name) for name in estimating.COLUMNS] for row in rows], form)
    raise typer.Exit(int(bool(errors)))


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


def _chosen(
    path: Path, models: list[str] | None, languages: list[str] | None, studies: list[str] | None
) -> tuple["Audit", "Selection"]:
    from tertium.engine.graph import AUDIT, Selection
    from tertium.registry import STUDIES, load_audit

    audit = load_audit(path)
    present = [AUDIT] * bool(audit.datasets) + [name for name in STUDIES if audit.section(name)]
    if absent := [name for name in studies or () if name not in present]:
        raise InputError(f"--study: {path} has no study `{absent[0]}`.\n{suggest(absent[0], present)}")
    if (models or languages) and not audit.datasets:
        raise InputError(f"--model and --language choose from the audit, and {path} has only studies.\nUse --study.")
    names = tuple(audit.model(name).name for name in models or ())
    names += tuple(audit.baselines[name] for name in names if name in audit.baselines)
    return audit, Selection(names, tuple(map(audit.language, languages or ())), tuple(studies or ()))


def _studies_of(audit: "Audit", chosen: "Selection") -> set[str | None]:
    """The studies whose last stage the run includes."""
    from tertium.engine.plan import Plan

    plan = Plan(audit)
    last = {stage.study: stage.name for stage in plan.stages.values()}
    assets = {step.asset for batch in plan.batches(chosen) for step in batch.steps}
    return {study for study, name in last.items() if name in assets}


def _write_demo(path: Path) -> None:
    """Its models run in int8 where that is faster: on an x86 processor without a GPU."""
    import torch

    from tertium.files.export import write_file
    from tertium.models import int8

    text = (_TEMPLATES / "demo.toml").read_text(encoding="utf-8")
    uses_int8 = int8.is_available() and not torch.accelerator.is_available()
    write_file(path, (text.replace('# quantize = "int8"', 'quantize = "int8"') if uses_int8 else text).encode())


def _copy_template(name: str, path: Path) -> None:
    from tertium.files.export import write_file

    write_file(path, (_TEMPLATES / name).read_bytes())
