"""The commands that look at an audit's results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tertium.errors import InputError

from .audits import AUDIT_FILE, DEMO_FOLDER, AuditFile, in_folder
from .printing import Format, FormatOption, print_arrow, print_rows

if TYPE_CHECKING:
    from tertium.audit.plan import Plan


def status(audit_file: AuditFile = AUDIT_FILE, form: FormatOption = Format.table) -> None:
    """Show the model x language grid and the studies' partitions: done, stale, blocked, failed or missing."""
    from tertium.progress import notice
    from tertium.store.output import Step
    from tertium.studies.registry import STAGES

    plan = _plan(audit_file)
    states = {step: plan.state(step) for step in plan.steps("scores", *STAGES)}
    if form != Format.table:
        rows = [(step.model, step.language, *state, step.asset, step.key) for step, state in states.items()]
        print_rows(["model", "language", "status", "reason", "asset", "partition"], rows, form)
        return
    languages, models = plan.audit.all_languages, plan.audit.model_names
    if grid := [(model, *(states[Step("scores", code, model)].name for code in languages)) for model in models]:
        print_rows(["model", *languages], grid, form)
    if studied := [(step.asset, step.key, state.name) for step, state in states.items() if step.asset in STAGES]:
        print_rows(["asset", "partition", "status"], studied, form)
    for step, state in states.items():
        if state.reason and state.name != "missing":
            name = f"{step.model} in {step.language}" if step.model else step
            notice(f"{name} is {state.name}: {state.reason}")
    notice(f"The warehouse and the report are {plan.state(Step('report')).name}.")


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT, or the name of a saved query such as `verdicts`.")],
    audit: Annotated[Path, typer.Option(help="The audit file, or its folder.")] = AUDIT_FILE,
    form: FormatOption = Format.table,
) -> None:
    """Query the warehouse, read-only."""
    from tertium.config.audit import output_of
    from tertium.store.output import Output

    from ...warehouse import querying

    print_arrow(querying.query(Output(output_of(_or_demo(audit))).warehouse, query), form)


def ui(audit_file: AuditFile = AUDIT_FILE, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000) -> None:
    """Serve Dagster's UI on loopback, with its daemon for backfills, the schedule and the sensor."""
    from ..serving import serve

    serve(_or_demo(audit_file), port)


def review(
    language: Annotated[str, typer.Option(help="The language to review.")],
    audit_file: AuditFile = AUDIT_FILE,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
    edited: Annotated[Path | None, typer.Option("--import", help="Take this edited sheet back.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The edited sheet's encoding, if it is not Unicode.")] = None,
) -> None:
    """Export translations for a native speaker, or import their corrections and ratings."""
    from tertium.audit import reviewing
    from tertium.progress import notice

    plan = _plan(audit_file)
    language = plan.audit.language(language)
    if edited and export:
        raise InputError("--export and --import do not go together.\nGive one of them.")
    if edited:
        done = reviewing.take_back(plan, language, edited, encoding)
        notice(
            f"{done.corrected:,} corrected, {done.rated:,} rated, {done.untouched:,} untouched. `tertium "
            "run` applies them."
        )
    else:
        path = export or Path(f"review-{language}.xlsx")
        notice(
            f"Wrote {reviewing.send_out(plan, language, path):,} items to {path}, worst first.\n"
            "Correct the translations in place, and rate any row faithful, imperfect or lost. Then use --import."
        )


def sheet(
    study: Annotated[str, typer.Option(help="nli or stance.")],
    audit_file: AuditFile = AUDIT_FILE,
    dataset: Annotated[str | None, typer.Option(help="The NLI source, where there are several.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
) -> None:
    """Export a blind sample for people to label, to validate an NLI source or the stance judge."""
    from tertium.audit.reviewing import validation_sheet
    from tertium.progress import notice

    path = export or Path(f"{dataset or study}-validation.xlsx")
    rows, question = validation_sheet(_plan(audit_file), study, dataset, path)
    notice(
        f"Wrote {rows:,} rows to {path}. Give each person a copy.\n{question}\nThen list the copies as `validation`."
    )


def data_docs(
    audit_file: AuditFile = AUDIT_FILE,
    folder: Annotated[Path, typer.Option(help="Where to build the site.")] = Path("data-docs"),
) -> None:
    """Build Great Expectations' Data Docs from the kept validation results."""
    from tertium.audit.results import CHECKED
    from tertium.quality.expectations import build_data_docs
    from tertium.studies.registry import STAGES

    plan = _plan(audit_file)
    steps = plan.current(*CHECKED, *STAGES)
    results = [text for step in steps for text in plan.output.read(step, "validations")["result"].to_pylist()]
    if not results:
        raise InputError("No check has run on the current data.\nUse `tertium run` first.")
    print(build_data_docs(results, folder))


def _or_demo(path: Path) -> Path:
    """The audit file. Where there is no ./audit.toml, the demo's stands in for it."""
    from tertium.progress import notice

    if path == AUDIT_FILE and not path.exists() and (DEMO_FOLDER / path).exists():
        notice(f"There is no {path} here, so this is the demo's: {DEMO_FOLDER / path}")
        return DEMO_FOLDER / path
    return in_folder(path)


def _plan(path: Path) -> "Plan":
    from tertium.audit.plan import Plan
    from tertium.config.audit import load_audit

    return Plan(load_audit(_or_demo(path)))
