"""What a study gives the registry.

Its folder also holds `report.py` with a `TITLE`, a `section` function and, if that draws any, `charts_of`. Beside it
are `report.html.j2`, and under `queries/` a saved query with the study's name, which `tertium run` prints.
With `answer_values`, it also holds `answers.py`, whose `answers` function turns the tables into sentences for the
terminal, the report, the model card and the summary.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from tertium.audit.config import Audit
from tertium.audit.judging.sheets import Sheet
from tertium.core.schema import Frames, Row, Schema
from tertium.engine.provenance import PROVENANCE
from tertium.engine.stage import Stage
from tertium.report.config import Part, ReportSettings, StudyAnswer

_SMALL_BYTES = 5_000_000


@dataclass(frozen=True)
class Study:
    name: str  # of its folder, and of the key that turns it on in the audit file
    keys: Mapping[str, tuple[Any, Any]]  # its keys in the audit file, each with its type and default
    stages: Sequence[Stage]  # each after those that it reads
    tables: Sequence[Schema]  # those that it publishes; every warehouse has them
    sheet: Sheet | None = None
    answer_values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by answer, for `--fail-on`
    # Why an audit file's settings rule out an answer's value, or None.
    why_impossible: Callable[[Any, str, str], str | None] = lambda audit, answer, value: None
    # For `verify`: recompute the tables that can be derived from the study's other tables without text, by name.
    recompute: Callable[[Frames], Mapping[str, Iterable[Row]]] = lambda frames: {}

    @property
    def title(self) -> str:
        return import_module(f"tertium.studies.{self.name}.report").TITLE

    def answers(self, frames: Frames) -> list[StudyAnswer]:
        has_any = self.answer_values and (frames[PROVENANCE.name]["study"] == self.name).any()
        return list(import_module(f"tertium.studies.{self.name}.answers").answers(frames)) if has_any else []

    def card(self, frames: Frames) -> str:
        """Its section of the model card."""
        from tertium.report.frame import study_card

        return study_card(self.title, answers) if (answers := self.answers(frames)) else ""

    def datasets(self, audit: Audit) -> list[str]:
        """What a waiver can name as its `dataset`: each table of a list, or else the study."""
        section = audit.section(self.name)
        return [part.name for part in section] if isinstance(section, list) else [self.name]

    def charts(self, frames: Frames) -> dict[str, dict[str, Any]]:
        """The charts of its section by name, each as a `Drawing` by its subject."""
        module = import_module(f"tertium.studies.{self.name}.report")
        has_run = (frames[PROVENANCE.name]["study"] == self.name).any()
        return module.charts_of(module.section(frames)) if has_run and hasattr(module, "charts_of") else {}

    def report_part(self, frames: Frames, settings: ReportSettings) -> Part:
        """A study of the audit file gets a section, even if it has only failures to show."""
        from tertium.report.frame import render_template, study_part

        if not (frames[PROVENANCE.name]["study"] == self.name).any():
            return Part()
        module = import_module(f"tertium.studies.{self.name}.report")
        template = Path(module.__file__ or "").with_suffix(".html.j2")
        body = render_template(template, {"study": module.section(frames), "settings": settings})
        return study_part(self.name, self.title, body, self.answers(frames), frames)


def are_small(files: Iterable[Path | str]) -> bool:
    """Whether preflight should read these files. A large one is read only once, by its stage."""
    return sum(file.stat().st_size for file in files if isinstance(file, Path)) < _SMALL_BYTES
