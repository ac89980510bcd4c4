"""The commands that look at an audit's results."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.core.errors import InputError

from .finding import AUDIT_FILE, AuditFile, or_demo, plan_of
from .printing import Format, FormatOption, print_arrow, print_rows


def status(audit_file: AuditFile = AUDIT_FILE, form: FormatOption = Format.table) -> None:
    """Show the model x language grid and the studies' partitions: done, partial, stale, blocked, failed or missing."""
    from tertium.audit.stages.answering import cells_of
    from tertium.core.progress import notice
    from tertium.registry import KINDS
    from tertium.store.output import Step

    plan = plan_of(audit_file)
    shown = [kind.asset("scores") for kind in KINDS] + [stage.name for stage in plan.stages.values() if stage.study]
    states = {step: plan.state(step)._replace(reason=plan.why(step)) for step in plan.steps(*shown)}
    if form != Format.table:
        rows = [(step.model, step.language, *state, step.asset, step.key) for step, state in states.items()]
        print_rows(["model", "language", "status", "reason", "asset", "partition"], rows, form)
        return
    languages, kinds = plan.audit.all_languages, [kind for kind in KINDS if kind.asset("scores") in plan.stages]
    for kind in kinds:
        models = dict.fromkeys(model for model, _, _ in cells_of(kind, plan.audit))
        grid = [
            (model, *(states[Step(kind.asset("scores"), code, model)].name for code in languages)) for model in models
        ]
        print_rows([f"model, on {kind.name}" if len(kinds) > 1 else "model", *languages], grid, form)
    if others := [
        (step.asset, step.key, state.name) for step, state in states.items() if plan.stages[step.asset].study
    ]:
        print_rows(["asset", "partition", "status"], others, form)
    for step, state in states.items():
        if state.reason and state.name != "missing":
            name = f"{step.model} in {step.language}" if step.model else step
            notice(f"{name} is {state.name}: {state.reason}")
    notice(f"The warehouse and the report are {plan.state(Step('report')).name}.")


def sql(
    query: Annotated[
        str | None, typer.Argument(help="One SELECT, or a saved query's name. Leave it out to list the saved queries.")
    ] = None,
    audit: Annotated[Path, typer.Option(help="The audit file, or its folder.")] = AUDIT_FILE,
    form: FormatOption = Format.table,
) -> None:
    """Query the warehouse, read-only."""
    from tertium.audit.config import output_of
    from tertium.store.output import Output

    from ...warehouse import querying, standing

    if query is None:
        saved = querying.saved_queries().items()
        print_rows(["query", "answers"], [(name, text.partition("\n")[0].lstrip("- ")) for name, text in saved], form)
        return
    path = or_demo(audit)
    output = Output(output_of(path))
    print_arrow(querying.query(output.warehouse, query), form)
    standing.warn(standing.why_stale(path), output)


def ui(
    audit_file: AuditFile = AUDIT_FILE,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Serve Dagster's UI on loopback, with its daemon for backfills, the schedule and the sensor."""
    from ..serving import serve

    serve(or_demo(audit_file), port)


def data_docs(
    audit_file: AuditFile = AUDIT_FILE,
    folder: Annotated[Path, typer.Option(help="Where to build the site.")] = Path("data-docs"),
) -> None:
    """Build Great Expectations' Data Docs from the kept validation results."""
    from tertium.checks.expectations import build_data_docs

    plan = plan_of(audit_file)
    steps = [step for step in plan.current() if plan.stages[step.asset].has_gates]
    results = [text for step in steps for text in plan.output.read(step, "validations")["result"].to_pylist()]
    if not results:
        raise InputError("No check has run on the current data.\nUse `tertium run` first.")
    print(build_data_docs(results, folder))
