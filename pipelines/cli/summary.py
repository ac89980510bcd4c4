"""A run's summary in Markdown, for a CI system to show."""

from collections.abc import Sequence
from pathlib import Path

from tertium.core.errors import InputError
from tertium.engine.plan import Plan
from tertium.report.frame import render_template

from ...warehouse.answers import answers_markdown, answers_of
from ..outcome import is_published


def append_summary(path: Path, plan: Plan, problems: Sequence[str], changes: Sequence[str], *, is_gated: bool) -> None:
    """It is added to the file's end, since a CI job's steps share one."""
    values = {
        "problems": problems,
        "changes": changes,
        "is_gated": is_gated,
        "answers": answers_markdown(plan, answers_of(plan)) if is_published(plan) else "",
    }
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(render_template(Path(__file__).with_name("summary.md.j2"), values) + "\n")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.\nChoose another place.") from None
