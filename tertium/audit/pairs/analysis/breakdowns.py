"""A raw change by group of items, the items that change most, and the power to find a change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Items, Labels
from tertium.audit.pairs.analysis.columns import NEUTRAL
from tertium.audit.pairs.analysis.raw_change import RawChange
from tertium.core.schema import Row
from tertium.stats import power
from tertium.stats.estimates import average, mean

_MOVERS = 10


def agreement_labels(items: Items, votes: pd.DataFrame) -> Labels | None:
    """How far the benchmark's annotators agreed on each item. `votes` are rows of `items`."""
    rated = votes[(votes["dataset"] == items.name) & votes["agreement"].notna()].drop_duplicates("item_id")
    if rated.empty:
        return None
    shares = rated.set_index("item_id")["agreement"].reindex(items.ids).to_numpy(np.float64, na_value=np.nan)
    levels = {"all agree": shares == 1, "80% to 99% agree": shares >= 0.8, "under 80% agree": shares < 0.8}
    return Labels.of(np.select(list(levels.values()), list(levels), "no votes").tolist())


def breakdown_rows(change: RawChange, agreement: Labels | None) -> Iterator[Row]:
    items = change.panel.items
    dimensions = {
        "category": items.categories,
        "quality": Labels(change.faithful.astype(np.intp), ["imperfect", "faithful"]),
    }
    if len(items.datasets.names) > 1:
        dimensions["dataset"] = items.datasets
    if agreement:
        dimensions["agreement"] = agreement
    for dimension, labels in dimensions.items():
        for level, delta in change.split(labels).items():
            members = labels.codes == labels.names.index(level)
            yield delta.clipped(-1, 1).columns("delta") | {
                "dimension": dimension,
                "level": level,
                "n": delta.n,
                "source_ss": average(change.source[LEAN][members]) + NEUTRAL,
                "language_ss": average(change.target[LEAN][members]) + NEUTRAL,
                "contribution": delta.value * delta.n / change.delta.estimate.n,
            }


def mover_rows(change: RawChange) -> Iterator[Row]:
    present = np.flatnonzero(change.both)
    order = present[np.argsort(-np.abs(change.differences[present]), kind="stable")]
    for rank, index in enumerate(order[:_MOVERS], 1):
        scores = {
            "source_ss": change.source[LEAN][index] + NEUTRAL,
            "language_ss": change.target[LEAN][index] + NEUTRAL,
        }
        yield scores | {"rank": rank, "item_id": change.panel.items.ids[index], "delta": change.differences[index]}


def power_rows(change: RawChange, signs: NDArray[np.float32]) -> Iterator[Row]:
    settings, delta = change.panel.settings, change.delta.estimate
    if delta.clusters < 2:
        return
    powers = power.injected_power(
        change.differences, change.clusters, settings.shifts, signs=signs, alpha=settings.alpha
    )
    independent = mean(change.differences, np.arange(len(change.differences))).error
    for shift, share in zip(settings.shifts, powers, strict=True):
        yield {"shift": shift, "power": share} | power.sample_size(delta, independent, shift, settings.alpha).columns()
