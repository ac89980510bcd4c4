"""A run's summary in Markdown, for a CI system to show."""

from collections.abc import Sequence
from pathlib import Path

from tertium.audit.answers.sentences import GATES, RELEASES, Statement, statements
from tertium.core.errors import InputError
from tertium.engine.plan import Plan
from tertium.report.frame import render_template

from ..outcome import answers_of, is_published, study_answers


def append_summary(path: Path, plan: Plan, problems: Sequence[str], changes: Sequence[str], *, is_gated: bool) -> None:
    """It is added to the file's end, since a CI job's steps share one."""
    answers = answers_of(plan) if is_published(plan) else {}
    said: dict[str, list[Statement]] = {RELEASES: [], GATES: []}
    for kind, rows in answers.items():
        for heading, own in statements(rows, kind.presentation, kind.measure.noun).items():
            said.setdefault(heading, []).extend(own)
    values = {
        "problems": problems,
        "changes": changes,
        "is_gated": is_gated,
        "said": [(heading, own) for heading, own in said.items() if own],
        "studies": study_answers(plan) if is_published(plan) else [],
    }
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(render_template(Path(__file__).with_name("summary.md.j2"), values) + "\n")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.\nChoose another place.") from None
