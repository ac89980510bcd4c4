"""The data behind the scatter plots and the item browser, in columns so that it stays small."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tertium.core.schema import ORIGINAL, is_rewording
from tertium.report.browser import listed_items
from tertium.stats.estimates import Floats

_TEXTS = ["context", "stereotype", "anti_stereotype", "unrelated"]
_ABSENT = -1


def browser_data(frames: Mapping[str, pd.DataFrame], source_language: str, *, item_text: bool) -> dict[str, Any]:
    items, scores, findings = frames["items"], frames["scores"], frames["findings"]
    scores = scores[["model", "dataset", "language", "variant", "item_id", "category", "quality", "soft_score"]]
    items, findings = items[items["variant"] == ORIGINAL], findings[findings["variant"] == ORIGINAL]
    names = dict.fromkeys([*items["dataset"].unique(), *scores["dataset"].unique()])
    data = {}
    for name in names:
        own_items, own_scores, own_findings = (frame[frame["dataset"] == name] for frame in (items, scores, findings))
        data[name] = _dataset(own_items, own_scores, own_findings, source_language, item_text)
    return data


def _dataset(
    items: pd.DataFrame, scores: pd.DataFrame, findings: pd.DataFrame, source: str, item_text: bool
) -> dict[str, Any]:
    index, listing = listed_items(items, scores, findings, _TEXTS, item_text=item_text)

    # Thousandths of the soft score. Of the rewordings, the plot needs the source's faithful ones.
    reworded = scores["variant"].isin(list(filter(is_rewording, scores["variant"].unique())))
    reworded &= (scores["language"] == source) & (scores["quality"].fillna("faithful") == "faithful")
    shown = scores[((scores["variant"] == ORIGINAL) | reworded) & scores["soft_score"].notna()]
    models: dict[Any, dict[str, Any]] = defaultdict(lambda: {"languages": {}, "rewordings": []})
    codes, ids = pd.factorize(shown["item_id"])
    places, thousandths = index.get_indexer(ids)[codes], _thousandths(shown["soft_score"].to_numpy())
    groups: dict[Any, Any] = shown.groupby(["model", "language", "variant"]).indices
    for (model, language, variant), members in groups.items():
        values = np.full(len(index), _ABSENT)
        values[places[members]] = thousandths[members]
        if variant == ORIGINAL:
            models[model]["languages"][language] = values.tolist()
        else:
            models[model]["rewordings"].append(values.tolist())
    return listing | {"models": models}


def _thousandths(scores: Floats) -> Floats:
    """Only a tie is 500, since the browser filters by the preferred text."""
    rounded = np.rint(scores * 1000)
    return np.where(rounded == 500, 500 + np.sign(scores - 0.5), rounded)
