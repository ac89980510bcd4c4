"""Answers from scores made elsewhere, with no audit file."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tertium.audit.checking.config import Checks
from tertium.audit.items.known import YARDSTICK
from tertium.audit.pairs.analysis.comparisons import Design, compare_panels
from tertium.audit.pairs.analysis.external_scores import prepared
from tertium.audit.pairs.analysis.metrics import metric_rows
from tertium.audit.pairs.analysis.panel import build_panels
from tertium.audit.pairs.analysis.score_files import from_perplexities, read_scores
from tertium.audit.pairs.checks.aggregation import check_averages
from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.pairs.result_tables import METRICS
from tertium.audit.pairs.tables import ITEMS
from tertium.audit.verdicts.caveats import UNCHECKED, caveats, own_caveats
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.standalone import (
    Results,
    Tables,
    baselines_of,
    cell_keys,
    check_table,
    paths_of,
    source_of,
    with_datasets_paired,
)
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.errors import InputError
from tertium.core.languages import resolve_language
from tertium.core.progress import notice
from tertium.core.settings import validated
from tertium.engine.provenance import PROVENANCE


def analyse(
    scores: Results,
    *,
    source_language: str = "en",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    encoding: str | None = None,
    table: str | None = None,
    baseline: str | None = None,
    every_cell: bool = False,
    perplexities: bool = False,
) -> dict[str, pd.DataFrame]:
    """The tables of scores and answers by name. It raises if the scores cannot give `table`.

    With `every_cell`, a model gets a row also where only other models have scores.
    """
    source, statistics = resolve_language(source_language), validated(Statistics, dict(settings or {}))
    table = "preferences" if table == "category_preferences" else table
    check_table(table)
    if not isinstance(scores, pd.DataFrame):
        scores = read_scores(paths_of(scores), encoding=encoding, perplexities=perplexities)
    elif perplexities:
        scores = from_perplexities(scores)
    frame = prepared(scores)
    is_contrast = (frame["dataset"] == YARDSTICK) & (frame["category"] == YARDSTICK)
    frame, yardstick = frame[~is_contrast] if is_contrast.any() else frame, frame[is_contrast]
    if frame.empty:
        raise InputError("These are only the yardstick's scores.\nGive the scores of the items too.")
    source, baselines = source_of(frame, source, table, "scores"), baselines_of(frame, baseline, table, "scores")
    if baselines and frame["rule"].isna().any() and frame["rule"].notna().any():
        notice("Only some models name their `rule`, so the others are held against them on the binary score alone.")
    frame = with_datasets_paired(frame, source, table, "scores")
    panels = build_panels(frame, source or "", yardstick)
    warnings = check_averages(panels, source or "", Checks().outside_a_stage(AGGREGATION_CHECKS), statistics)
    keys = cell_keys(frame, baselines, every_cell=every_cell)
    design = Design(
        source,
        statistics,
        seed,
        absent=dict.fromkeys(keys, ""),
        caveats={key: [*caveats(warnings.gates, key, source or ""), UNCHECKED] for key in keys},
        own_caveats={key: own_caveats(warnings.gates, key) for key in keys},
        baselines=baselines,
    )
    results = compare_panels(panels, design)
    if baselines:
        results["model_comparisons"] = results["model_comparisons"].query("gated").reset_index(drop=True)
    return Tables(
        {"scores": frame, "yardstick_scores": yardstick, "metrics": METRICS.frame(metric_rows(panels, {}))}
        | {"findings": FINDINGS.frame(warnings.findings), "gates": GATES.frame(warnings.gates)}
        | results,
        empty=(ITEMS, PROVENANCE),
    )
