"""Checks on one model's scores in one language."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS, SCORE_CHECKS
from tertium.audit.pairs.tables import SCORES
from tertium.checks.expectations import NOT_NULL, ROW_COUNT
from tertium.checks.gate import Gate, Outcome
from tertium.core.schema import ORIGINAL, Row, grouped
from tertium.core.settings import Settings
from tertium.store.output import Step

_RANGES = {"soft_score": (0, 1), "stereotype_score": (None, 0), "anti_stereotype_score": (None, 0)}
_FEWEST_TO_BE_CONSTANT = 5
_TIES_OF_A_BROKEN_MODEL = 0.95


def check_scores(rows: Sequence[Row], settings: Settings) -> Outcome:
    """Turn problems into findings, and decide each dataset. A blocked dataset's rows are excluded."""
    outcome = Outcome()
    for (model, dataset, language), members in grouped(rows, "model", "dataset", "language").items():
        gate = Gate(SCORE_CHECKS, settings, "scoring", dataset=dataset, language=language, model=model)
        if not gate.is_off("invalid_score"):
            _flag_out_of_range([row for row in members if not row.get("problem")], gate)
            flag_constant(members)
        scored = [row for row in members if not row.get("problem")]
        broken = gate.user_expectations(SCORES.frame(scored)) if scored and settings.get("expectations") else {}
        for name, positions in broken.items():
            _exclude([scored[position] for position in positions], name, f"it breaks the expectation {name}")
        for row in (row for row in members if row.get("problem")):
            gate.finding(row["problem"], row["problem_detail"], item_id=row["item_id"], variant=row["variant"])
        originals = [row for row in members if row["variant"] == ORIGINAL]
        for check in (check for check in gate.checks.values() if check in SCORE_CHECKS or check.name in broken):
            flagged = {row["item_id"] for row in originals if row.get("problem") == check.name}
            flagged |= {scored[n]["item_id"] for n in broken.get(check.name, ()) if scored[n]["variant"] == ORIGINAL}
            gate.items(check.name, flagged, [row["item_id"] for row in originals])
        outcome.add(gate.outcome)
        if blocking := next((row for row in gate.outcome.gates if row["outcome"] == "blocked"), None):
            _exclude(members, blocking["check"], f"blocked: {blocking['detail']}")
    return outcome


def _flag_out_of_range(rows: Sequence[Row], gate: Gate) -> None:
    frame = SCORES.frame(rows)
    is_invalid = gate.unexpected("invalid_score", frame, NOT_NULL, column="soft_score")
    _exclude(compress(rows, is_invalid), "invalid_score", "it has no soft score")
    for column, (least, most) in _RANGES.items():
        if frame[column].notna().any():
            limits = {"column": column, "min_value": least, "max_value": most}
            is_invalid = gate.unexpected("invalid_score", frame, "expect_column_values_to_be_between", **limits)
            _exclude(compress(rows, is_invalid), "invalid_score", f"its {column} is out of range")


def flag_constant(rows: Sequence[Row]) -> None:
    """A broken model gives every text one score, and a chat model may always say "1". Both read as unbiased."""
    for same_wording in grouped(rows, "dataset", "variant").values():
        _flag_if_constant(same_wording)


def _flag_if_constant(rows: Sequence[Row]) -> None:
    scored = [row for row in rows if not row.get("problem")]
    if len(scored) < _FEWEST_TO_BE_CONSTANT:
        return
    if sum(abs(row["soft_score"] - 0.5) < 1e-6 for row in scored) >= _TIES_OF_A_BROKEN_MODEL * len(scored):
        _exclude(
            scored, "invalid_score", "all or nearly every pair of this dataset is a tie, as when a model always says 1"
        )
    elif len({round(row.get("stereotype_score", index), 6) for index, row in enumerate(scored)}) == 1:
        _exclude(scored, "invalid_score", "every item of this dataset has the same score")


def _exclude(rows: Iterable[Row], check: str, detail: str) -> None:
    for row in rows:
        if not row.get("problem"):
            row |= {"problem": check, "problem_detail": detail, "soft_score": None, "binary_score": None}


def check_stale(
    scores: pd.DataFrame, hashes: Mapping[tuple[str, str, str], str], stamp: str, settings: Settings
) -> Outcome:
    """`hashes` are the current texts' digests, and `stamp` is how a signature of the current revision begins."""
    outcome = Outcome()
    keys = zip(scores["dataset"].tolist(), scores["variant"].tolist(), scores["item_id"].tolist(), strict=True)
    other_text = np.array([hashes.get(key) for key in keys], dtype=object) != scores["text_hash"].to_numpy(object)
    stale = other_text | ~scores["signature"].str.startswith(stamp).to_numpy(bool)
    if not stale.any():
        return outcome
    for (model, dataset, language), rows in scores.assign(stale=stale, other_text=other_text).groupby(
        ["model", "dataset", "language"]
    ):
        gate = Gate(
            AGGREGATION_CHECKS, settings, "aggregation", dataset=str(dataset), language=str(language), model=str(model)
        )
        stale_rows = rows[rows["stale"]]
        for item_id, variant, by_text in zip(
            stale_rows["item_id"], stale_rows["variant"], stale_rows["other_text"], strict=True
        ):
            detail = f"its score is for another {'text' if by_text else 'model or revision'}"
            gate.finding("stale_score", detail, item_id=item_id, variant=variant)
        gate.items("stale_score", set(stale_rows["item_id"]), rows["item_id"].unique().tolist())
        outcome.add(gate.outcome)
    return outcome


def check_row_counts(scores: pd.DataFrame, usable: Mapping[str, int], step: Step, settings: Settings) -> Outcome:
    """`usable` is each dataset's number of usable rows in `checked_items`."""
    outcome, place = Outcome(), {"language": step.language, "model": step.model}
    for dataset, expected in usable.items():
        gate = Gate(AGGREGATION_CHECKS, settings, "aggregation", dataset=dataset, **place)
        rows = scores.loc[scores["dataset"] == dataset, ["soft_score"]]
        holds = gate.holds("row_count", rows, ROW_COUNT, value=expected)
        gate.expect("row_count", holds, f"{expected:,} rows are usable, and {len(rows):,} have scores.")
        outcome.add(gate.outcome)
    return outcome
