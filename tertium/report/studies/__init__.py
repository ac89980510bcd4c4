"""The studies' sections of the report. Each module arranges its tables for the template of its name."""

from collections.abc import Iterator

from tertium.report.sections import Frames, notices
from tertium.report.studies import annotations, debias, nli, stance
from tertium.tables import Row

SECTIONS = {"nli": nli, "annotations": annotations, "stance": stance, "debias": debias}


def study_sections(frames: Frames) -> Iterator[Row]:
    """One for each study of the audit file, even if it has only failures to show."""
    steps = frames["provenance"]
    for name, module in SECTIONS.items():
        if (steps["study"] == name).any():
            yield {"name": name, "title": module.TITLE, "notices": notices(frames, name)} | module.section(frames)
