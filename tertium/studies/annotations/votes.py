"""A dataset's usable ratings as arrays, in an order that does not depend on the file's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tertium.stats.agreement import Ratings
from tertium.stats.estimates import Codes, Floats

_MAX_TARGETS = 20


@dataclass(frozen=True)
class Votes:
    ratings: Ratings  # one per item and annotator: the one under the guideline whose name sorts last
    all_ratings: Ratings  # under every guideline
    guidelines: pd.Series  # of each of `all_ratings`
    items: pd.DataFrame
    annotators: list[str]
    labels: list[str]
    level: str

    @classmethod
    def of(cls, rows: pd.DataFrame, level: str) -> "Votes":
        rows = rows[rows["problem"].isna()].sort_values("guideline", kind="stable", na_position="first")
        (items, _), (raters, annotators) = (pd.factorize(rows[name], sort=True) for name in ("item_id", "annotator"))
        values, first, labels = np.unique(rows["value"].to_numpy(np.float64), return_index=True, return_inverse=True)
        order = np.lexsort((raters, items))
        every = Ratings(items, raters, labels, values).only(order)
        is_latest = ~pd.Series(items * len(annotators) + raters).duplicated(keep="last").to_numpy()[order]
        about = rows[["item_id", "text", "language", "split"]].groupby(items).first()
        names, guidelines = rows["label"].iloc[first].tolist(), rows["guideline"].iloc[order]
        return cls(every.only(is_latest), every, guidelines, about, annotators.tolist(), names, level)

    def targets(self) -> Iterator[tuple[str | None, Floats]]:
        """What to average, as one value per label: its number if labels are ordered, or else an indicator for each."""
        if self.level != "nominal":
            yield None, self.ratings.values
            return
        commonest = np.argsort(-np.bincount(self.ratings.labels), kind="stable")[:_MAX_TARGETS]
        for label in [1] if len(self.labels) == 2 else sorted(commonest):
            yield self.labels[label], np.eye(len(self.labels))[label]

    def groups(self, members: pd.DataFrame) -> Iterator[tuple[str, Codes, list[str]]]:
        """Each attribute, each annotator's group number (-1 for none), and the groups' names."""
        for attribute, rows in members.groupby("attribute"):
            codes, names = pd.factorize(rows.set_index("annotator")["group"].reindex(self.annotators), sort=True)
            yield str(attribute), codes, names.tolist()

    def shares(self, ratings: Ratings | None = None) -> Floats:
        """Each item's distribution of labels. NaN for an item that these ratings lack."""
        counted, shape = ratings or self.ratings, (len(self.items), len(self.labels))
        counts = np.bincount(counted.items * shape[1] + counted.labels, minlength=shape[0] * shape[1]).reshape(shape)
        with np.errstate(invalid="ignore"):
            return counts / counts.sum(1, keepdims=True)

    def group_shares(self, groups: Codes, min_group: int) -> dict[int, Floats]:
        """`shares` for each group that has `min_group` annotators both inside and outside it."""
        sizes = np.bincount(groups[groups >= 0])
        large = np.flatnonzero(np.minimum(sizes, sizes.sum() - sizes) >= min_group)
        return {int(group): self.shares(self.ratings.only(groups[self.ratings.raters] == group)) for group in large}
