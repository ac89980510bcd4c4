"""A dataset's usable ratings as arrays, in an order that does not depend on the file's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tertium.stats.agreement import Ratings
from tertium.stats.estimates import Codes, Floats

_MOST_TARGETS = 20


@dataclass(frozen=True)
class Votes:
    ratings: Ratings  # one of an item by an annotator: of two, that under the guideline whose name sorts last
    every: Ratings  # under all guidelines
    guidelines: pd.Series  # of each of those
    items: pd.DataFrame
    annotators: list[str]
    labels: list[str]
    level: str

    @classmethod
    def of(cls, rows: pd.DataFrame, level: str) -> "Votes":
        rows = rows[rows["problem"].isna()].sort_values("guideline", kind="stable", na_position="first")
        items, raters = (pd.factorize(rows[name], sort=True) for name in ("item_id", "annotator"))
        values, first, labels = np.unique(rows["value"].to_numpy(np.float64), return_index=True, return_inverse=True)
        every = Ratings(items[0], raters[0], labels, values)
        latest = ~pd.Series(items[0] * len(raters[1]) + raters[0]).duplicated(keep="last").to_numpy()
        order = np.lexsort((raters[0], items[0]))
        about = rows[["item_id", "text", "language", "split"]].groupby(items[0]).first()
        names = rows["label"].iloc[first].tolist()
        guidelines = rows["guideline"].iloc[order]
        return cls(
            every.only(order[latest[order]]), every.only(order), guidelines, about, raters[1].tolist(), names, level
        )

    def targets(self) -> Iterator[tuple[str | None, Floats]]:
        """What can be averaged, as a value for each label: the labels' own if they are ordered, and else each share."""
        if self.level != "nominal":
            yield None, self.ratings.values
            return
        commonest = np.argsort(-np.bincount(self.ratings.labels), kind="stable")[:_MOST_TARGETS]
        for label in [1] if len(self.labels) == 2 else sorted(commonest):
            yield self.labels[label], np.eye(len(self.labels))[label]

    def groups(self, members: pd.DataFrame) -> Iterator[tuple[str, Codes, list[str]]]:
        """Each attribute, with the group of each annotator, which is -1 for one who is in none."""
        for attribute, rows in members.groupby("attribute"):
            codes, names = pd.factorize(rows.set_index("annotator")["group"].reindex(self.annotators), sort=True)
            yield str(attribute), codes, names.tolist()

    def shares(self, ratings: Ratings | None = None) -> Floats:
        """Each item's distribution of labels. NaN for an item that these ratings lack."""
        own, shape = ratings or self.ratings, (len(self.items), len(self.labels))
        counts = np.bincount(own.items * shape[1] + own.labels, minlength=shape[0] * shape[1]).reshape(shape)
        with np.errstate(invalid="ignore"):
            return counts / counts.sum(1, keepdims=True)
