"""Comparing scores made elsewhere, with no audit file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tertium import tables
from tertium.config.checks import Checks
from tertium.config.loading import validated
from tertium.config.statistics import Statistics
from tertium.languages import resolve_language
from tertium.quality.aggregation import aggregate_warnings, caveats
from tertium.stats.comparisons import Design, compare_panels
from tertium.stats.metrics import metric_rows
from tertium.stats.outside import prepared
from tertium.stats.panel import build_panels
from tertium.stats.score_files import read_scores

UNCHECKED = "Tertium saw no text, so it could not check the alignment of items across the languages."
Scores = pd.DataFrame | str | Path | Sequence[str | Path]


def compare(
    scores: Scores, *, source_language: str = "en", seed: int = 0, settings: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Compare each language with the source, and return the rows of the `comparisons` layout.

    `scores` is a frame in the `scores` layout, or the paths of files. `settings` are the keys of `[statistics]`.
    """
    return analyse(scores, source_language=source_language, seed=seed, settings=settings)["comparisons"]


def analyse(
    scores: Scores,
    *,
    source_language: str = "en",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    encoding: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Every table of the warehouse by name, with those that need an item's text empty."""
    source, statistics = resolve_language(source_language), validated(Statistics, dict(settings or {}))
    if not isinstance(scores, pd.DataFrame):
        paths = [scores] if isinstance(scores, str | Path) else scores
        scores = read_scores([Path(path) for path in paths], encoding=encoding)
    frame = prepared(scores, source)
    panels = build_panels(frame, source)
    warnings = aggregate_warnings(panels, source, Checks(), statistics)
    keys = [
        (panel.model, name, language)
        for name, each in panels.items()
        for panel in each
        for language, _ in panel.wordings
    ]
    notes = {key: [*caveats(warnings.gates, key, source), UNCHECKED] for key in keys}
    return (
        {schema.name: schema.frame() for schema in tables.WAREHOUSE}
        | {"scores": frame, "metrics": tables.METRICS.frame(metric_rows(panels, {}))}
        | {"findings": tables.FINDINGS.frame(warnings.findings), "gates": tables.GATES.frame(warnings.gates)}
        | compare_panels(panels, Design(source, statistics, seed, caveats=notes))
    )
