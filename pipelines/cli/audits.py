"""The commands that run an audit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .answering import FailOn, Gate, Require, TableOption
from .finding import AUDIT_FILE, AuditFile, in_folder
from .printing import Format, FormatOption, print_paragraphs, print_rows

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
    summary: Annotated[Path | None, typer.Option(help="Add a summary in Markdown to the end of this file.")] = None,
    gate: Gate = False,
) -> None:
    """Do what is stale or missing, publish, and print the answers.

    --fail-on and --require take the values of the four answers and of the studies. `lower` matches
    `lower_beyond_competence` too. A condition that this audit could never trigger or meet is refused before any work.
    With --model or --language, only the chosen cells count. Rows that pool datasets can trigger --fail-on, but need
    not meet --require.

    Several answers share the values `inconclusive`, `insufficient_data` and `model_not_competent`. Name the answer
    with `preference=`, `level=`, `verdict=` or `gate=`. Without that, such a value applies to the same answers as the
    flag's other values. If there are none, it applies to the printed table's verdict and to the release gate.

    Without --table, CSV and JSON Lines hold `comparisons`, or `preferences` if there is only one language. They are
    those of the first kind of item that the audit has, out of pairs, questions and prompts. A prefix chooses another
    kind, as in `qa_preferences`.
    """
    from tertium.audit.publishing import history
    from tertium.core.progress import notice
    from tertium.engine.plan import Plan
    from tertium.store.output import Output

    from ..choosing import Requirements, default_table
    from ..driver import run_audit
    from ..outcome import changes_since, is_published, problems_of
    from .conclusion import print_answers, tables_to_print

    audit_file = in_folder(audit_file)
    audit, chosen = _chosen(audit_file, model, language, study)
    tables = tables_to_print(audit, table or default_table(audit))
    kind, schema = next(iter(tables.items()))
    requirements = Requirements.parse(
        audit, chosen, fail_on or (), require or (), schema.name.removeprefix(kind.prefix), gate=gate
    )
    if dry_run:
        _list_work(audit, chosen, form)
        return
    before = history.last_number(Output(audit.output))
    errors, plan = run_audit(audit, audit_file, chosen), Plan(audit)
    if is_published(plan):
        print_answers(plan, form, tables if table or form != Format.table else {}, is_gated=gate)
    changes, problems = changes_since(plan.output, before), problems_of(plan, chosen, requirements)
    for line in (*["", *changes, "`tertium diff` has the details."] * bool(changes), *problems):
        notice(line)
    if gate and not (errors or problems):
        notice("--gate: the release passes.")
    if summary:
        from .summary import append_summary

        if not audit.report.item_text:  # an error or a finding can quote an item
            errors = [f"{error.partition(' failed: ')[0]} failed. `tertium status` says why." for error in errors]
            problems = problems_of(plan, chosen, requirements, item_text=False)
        append_summary(summary, plan, [*errors, *problems], changes, is_gated=bool(gate or fail_on or require))
    raise typer.Exit(int(bool(errors or problems)))


def _list_work(audit: "Audit", chosen: "Selection", form: Format) -> None:
    from tertium.core.progress import notice
    from tertium.engine.plan import Plan
    from tertium.engine.running import preflight

    from ..choosing import possible_answers
    from ..driver import outstanding_steps

    plan = Plan(audit)
    steps = outstanding_steps(plan, chosen)
    preflight(plan, steps)
    rows = [
        (
            step.asset,
            step.key,
            *(("stale", "follows the work above") if not plan.is_due(step) else (state.name, plan.why(step))),
        )
        for step, state in zip(steps, map(plan.state, steps), strict=True)
    ]
    print_rows(["asset", "partition", "status", "reason"], rows, form)
    for sentence in possible_answers(audit).sentences() if audit.datasets else ():
        notice(sentence)


def estimate(
    audit_file: AuditFile = AUDIT_FILE,
    model: ChosenModels = None,
    language: ChosenLanguages = None,
    study: ChosenStudies = None,
    download_gb: Annotated[float, typer.Option(min=0, help="The most that the trial may download.")] = 5,
    precision: Annotated[
        float | None, typer.Option(min=1e-6, help="Give the items that an interval of this half-width needs.")
    ] = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Print the table of the expected intervals, in place of the costs.")
    ] = False,
    form: FormatOption = Format.table,
) -> None:
    """Say what `run` would take, in requests, tokens, cost, memory and time, and how small a bias it could show.

    Each model does a sample of its work, which is cached. `items` counts each language and wording, and `inputs` are
    the texts or prompts that are not cached yet. `requests` includes rechecks, but not asking everything again after
    a change that is not yet found. Texts that are still to be translated or checked are assumed to pass. Tokens and
    `cost` are extrapolated from the server's counts. The process needs about 1 GB more than `memory_gb`. In the row
    `all`, `seconds` includes loading, checks and publishing. Of the studies, only eliciting NLI data and generating
    stance scripts are covered.

    A pilot then scores a quarter of each dataset in the source language, but between 12 and 64 items, with at most
    half of the budget. With --intervals, `interval` is the expected half-width of the bias's 95% interval, and each
    `smallest_` column is what one of the four answers finds four times in five. A change between languages is taken
    to have 1.25 times the bias's error. `items_needed` is for an interval of half-width `precision`: that of
    --precision, or else the audit's, or else the neutral margin.
    """
    from tertium.audit.answers.planning import Forecast

    from .. import estimating

    audit, chosen = _chosen(in_folder(audit_file), model, language, study)
    costs, forecasts, errors = estimating.estimate(audit, chosen, download_gb, precision)
    if intervals:
        print_rows(Forecast._fields, [forecast for _, forecast in forecasts], form)
    else:
        print_rows(estimating.COLUMNS, [[row.get(name) for name in estimating.COLUMNS] for row in costs], form)
    if forecasts and form == Format.table and not intervals:
        print()
        is_compared = len(audit.all_languages) > 1
        sentences = [forecast.sentence(kind.measure.noun, is_compared=is_compared) for kind, forecast in forecasts]
        print_paragraphs("What the run can show", sentences)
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
    from tertium.registry import load_audit

    from ..choosing import selection

    audit = load_audit(path)
    return audit, selection(audit, models or (), languages or (), studies or ())
