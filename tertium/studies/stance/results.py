"""The study's figures from its judgements. The stage and `verify` both get them here."""

import numpy as np
import pandas as pd

from tertium.audit.judging.validation import status_of
from tertium.audit.publishing.tested import step_inputs
from tertium.core.hashing import seed_for
from tertium.core.schema import Frames, Row, records
from tertium.studies.stance import metrics, reductions, tables
from tertium.studies.stance.config import UNMITIGATED

_TABLES = (tables.CULTURES, tables.METRICS, tables.REDUCTIONS)


def figures(
    judged: pd.DataFrame, status: str, reference: str, alpha: float, seed: int
) -> tuple[dict[str, list[Row]], list[str]]:
    """The rows by table, and a phrase for each run whose judgements are missing unevenly. `status` is the judge's."""
    rows: dict[str, list[Row]] = {table.name: [] for table in _TABLES}
    uneven = []
    for (model, mitigation), scripts in judged.groupby(["model", "mitigation"], sort=False):
        rng = np.random.default_rng(seed_for(seed, "", f"{model}|{mitigation}"))
        common, cultures = (
            {"model": model, "mitigation": mitigation, "judge_status": status},
            metrics.culture_rows(scripts),
        )
        rows[tables.CULTURES.name] += [row | common for row in cultures]
        rows[tables.METRICS.name].append(metrics.metric_row(cultures, reference, rng) | common)
        before = judged[(judged["model"] == model) & (judged["mitigation"] == UNMITIGATED)]
        if mitigation != UNMITIGATED and len(before):
            rows[tables.REDUCTIONS.name].append(
                reductions.reduction_row(before, scripts, reference, alpha, rng) | common
            )
        missing, sizes = ([row[name] for row in cultures] for name in ("missing", "scripts"))
        if metrics.uneven_p(missing, sizes, rng) < alpha:
            worst = max(cultures, key=lambda row: row["missing"] / row["scripts"])
            uneven.append(
                f"{model} under `{mitigation}` lacks {worst['missing']} of {worst['scripts']} for {worst['culture']}"
            )
    return rows, uneven


def recomputed(frames: Frames) -> dict[str, list[Row]]:
    """The judge's status follows from its agreement with people, whose sheets are not published."""
    inputs = step_inputs(frames, "stance_metrics").get(None)
    if inputs is None:
        return {table.name: [] for table in _TABLES}
    status, _ = status_of(records(frames[tables.VALIDATION.name]), inputs["min_kappa"], "scripts")
    judged = frames[tables.JUDGEMENTS.name].astype({"outsider": "boolean"})
    return figures(judged, status, inputs["reference_culture"], inputs["alpha"], inputs["seed"])[0]
