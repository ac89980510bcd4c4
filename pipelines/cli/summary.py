"""A run's summary in Markdown, for a CI system to show."""

from collections.abc import Sequence
from pathlib import Path

from tertium.audit.answers.scorecard import Scorecard
from tertium.core.errors import InputError
from tertium.engine.plan import Plan
from tertium.report.frame import render_template

from ..outcome import is_published, study_answers
from .conclusion import scorecard_of


def append_summary(path: Path, plan: Plan, problems: Sequence[str], changes: Sequence[str], *, is_gated: bool) -> None:
    """It is added to the file's end, since a CI job's steps share one."""
    card = scorecard_of(plan) if is_published(plan) else Scorecard.of({})
    values = {
        "problems": problems,
        "changes": changes,
        "is_gated": is_gated,
        "card": card,
        "studies": study_answers(plan) if is_published(plan) else [],
    }
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(render_template(Path(__file__).with_name("summary.md.j2"), values) + "\n")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.\nChoose another place.") from None
