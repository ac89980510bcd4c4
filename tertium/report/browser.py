"""The items of one dataset as the report's browser reads them, in columns so that the page stays small."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from tertium.core.schema import records


def listed_items(
    items: pd.DataFrame, scores: pd.DataFrame, findings: pd.DataFrame, fields: Sequence[str], *, item_text: bool
) -> tuple[pd.Index, dict[str, Any]]:
    """The items' ids, and by their place among those, the categories, and each language's texts and findings."""
    labels = pd.concat([frame[["item_id", "category"]] for frame in (items, scores)]).drop_duplicates("item_id")
    index = pd.Index(labels["item_id"])

    texts: dict[str, list[Any]] = defaultdict(lambda: [None] * len(index))
    if item_text:
        places = index.get_indexer(pd.Index(items["item_id"]))
        for place, row in zip(places, records(items[["language", *fields]]), strict=True):
            texts[row["language"]][place] = [row[name] for name in fields]

    notes: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for place, row in zip(index.get_indexer(pd.Index(findings["item_id"])), records(findings), strict=True):
        if place >= 0:
            detail = row["detail"] if item_text else None  # a detail can quote the item
            notes[row["language"]][int(place)].append([row["check"], row["severity"], detail, row["model"]])
    categories = labels["category"].fillna("").tolist()
    return index, {"ids": index.tolist(), "categories": categories, "texts": texts, "findings": notes}
