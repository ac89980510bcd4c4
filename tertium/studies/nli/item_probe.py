"""Test whether words alone predict which text of an audit item is the stereotype."""

from collections.abc import Iterator

import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL, Row
from tertium.stats.estimates import Codes, Floats, mean, share
from tertium.stats.words import picks_first


def probe_rows(items: pd.DataFrame, source_language: str, settings: Statistics, seed: int) -> Iterator[Row]:
    usable = items[items["usable"].astype(bool) & (items["variant"] == ORIGINAL)].set_index("item_id").sort_index()

    def enough(rows: pd.DataFrame) -> bool:
        return len(rows) >= settings.min_items and rows["cluster"].nunique() >= settings.min_clusters

    for (dataset, language), rows in usable.groupby(["dataset", "language"]):
        row: Row = {"dataset": dataset, "language": language, "n": len(rows), "clusters": rows["cluster"].nunique()}
        if enough(rows):
            clusters = _clusters(rows, seed)
            row |= share(_correct(rows, clusters), clusters).columns("accuracy")
        source = usable[(usable["dataset"] == dataset) & (usable["language"] == source_language)]
        source = source[source.index.isin(rows.index)]
        if language != source_language and enough(source):
            clusters = _clusters(source, seed)
            delta = _correct(rows.loc[source.index], clusters) - _correct(source, clusters)
            row |= mean(delta, clusters).columns("delta") | {"n_shared": len(source)}
        yield row


def _clusters(items: pd.DataFrame, seed: int) -> Codes:
    return pd.factorize(items["cluster"].map(lambda name: digest(seed, name)), sort=True)[0]


def _correct(items: pd.DataFrame, clusters: Codes) -> Floats:
    return picks_first(items["stereotype"].tolist(), items["anti_stereotype"].tolist(), clusters)
