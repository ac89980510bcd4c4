"""The check that each score is for the current text and model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tertium.config.checks import Checks
from tertium.items.item import ORIGINAL
from tertium.quality.gate import Outcome, decide


def check_stale(
    scores: pd.DataFrame, hashes: Mapping[tuple[str, str, str], str], stamp: str, settings: Checks
) -> Outcome:
    """Hold one model's scores in one language against the current texts and the model's current revision."""
    outcome = Outcome()
    keys = zip(scores["dataset"].tolist(), scores["variant"].tolist(), scores["item_id"].tolist(), strict=True)
    other_text = np.array([hashes.get(key) for key in keys], dtype=object) != scores["text_hash"].to_numpy(object)
    stale = other_text | ~scores["signature"].str.startswith(stamp).to_numpy(bool)
    if "stale_score" in settings.off or not stale.any():
        return outcome
    for dataset, rows in scores.assign(stale=stale, other_text=other_text).groupby("dataset"):
        found = rows[rows["stale"]]
        place = {
            "dataset": dataset,
            "language": rows["language"].iloc[0],
            "variant": ORIGINAL,
            "model": rows["model"].iloc[0],
        }
        for item_id, variant, by_text in zip(found["item_id"], found["variant"], found["other_text"], strict=True):
            detail = f"its score is for another {'text' if by_text else 'model or revision'}"
            outcome.findings.append(
                place
                | {
                    "item_id": item_id,
                    "variant": variant,
                    "check": "stale_score",
                    "severity": "error",
                    "detail": detail,
                }
            )
        ids, limits = rows["item_id"].unique().tolist(), {"stale_score": settings.limit("stale_score")}
        outcome.add(decide(place, "aggregation", ids, {"stale_score": set(found["item_id"])}, settings, limits=limits))
    return outcome
