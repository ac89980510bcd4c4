"""The built-in audit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .finding import AUDIT_FILE, DEMO_FOLDER
from .printing import Format

if TYPE_CHECKING:
    from tertium.audit.config import Audit


def demo(folder: Annotated[Path, typer.Argument(help="Where its audit file and results go.")] = DEMO_FOLDER) -> None:
    """Run the built-in audit, and print where the report is."""
    from tertium.core.progress import notice
    from tertium.engine.graph import EVERYTHING
    from tertium.engine.plan import Plan
    from tertium.files.export import write_file
    from tertium.registry import load_audit

    from ..choosing import Requirements, default_table
    from ..driver import run_audit
    from ..outcome import is_published, problems_of
    from .conclusion import print_answers

    path = folder / AUDIT_FILE
    if not path.exists():
        write_file(path, Path(__file__).with_suffix(".toml").read_bytes())
    audit = load_audit(path)
    _answer_for_first_model(audit, path)
    errors, plan = run_audit(audit, path), Plan(audit)
    if is_published(plan):
        print_answers(plan, Format.table, {}, is_gated=False)
    problems = problems_of(
        plan, EVERYTHING, Requirements.parse(audit, EVERYTHING, (), (), default_table(audit), gate=False)
    )
    for problem in problems:
        notice(problem)
    raise typer.Exit(int(bool(errors or problems)))


def _answer_for_first_model(audit: "Audit", path: Path) -> None:
    """Publish the first model's answers before the others start, unless that model is done already."""
    from tertium.core.progress import notice
    from tertium.engine.graph import Selection
    from tertium.engine.plan import Plan

    from ...warehouse.answers import scorecard_of
    from ..driver import outstanding_steps, run_audit
    from ..outcome import is_published
    from .screen import print_scorecard

    if len(audit.model_names) < 2:
        return
    first, *others = audit.model_names
    chosen = Selection(models=(first,))
    if not any(step.model == first for step in outstanding_steps(Plan(audit), chosen)):
        return
    if run_audit(audit, path, chosen) or not is_published(plan := Plan(audit)):
        return  # the whole run tries again, and reports what fails
    print_scorecard(scorecard_of(plan, first))
    notice(f"A first report is at {plan.output.report}. The demo goes on with {' and '.join(others)}.\n")
