"""Item scores as arrays that line up by item, whatever order the rows came in."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import FAITHFUL, LEAN, UNREAD, Measure, Scale
from tertium.audit.items.item import UNCATEGORISED
from tertium.core.schema import ORIGINAL, Frames, Row, is_rewording
from tertium.stats.estimates import Codes, Floats, Mask, means_by
from tertium.stats.jackknife import Jackknife

PROMPT = "the prompt "  # starts the variant of a wording that is one of several which `original` averages
_LEAST_IN_GROUP = 3  # items
Kept = TypeVar("Kept")


class Cell(NamedTuple):
    """One model on one dataset in one language."""

    model: str
    dataset: str
    language: str

    @classmethod
    def of(cls, row: Row) -> "Cell":
        return cls(row["model"], row["dataset"], row["language"])


class Contrast(NamedTuple):
    """One of a kind's several biases, such as one group's gap in one measure."""

    subject: str
    is_required: bool  # whether reassurance needs it. Any other can only show a bias.
    facts: Any  # the kind's own
    lower_is_better: bool = False


class Labels(NamedTuple):
    codes: Codes  # one per item
    names: list[str]

    @classmethod
    def of(cls, values: Sequence[str]) -> "Labels":
        codes, names = pd.factorize(np.asarray(values, dtype=object), sort=True)
        return cls(codes, names.tolist())

    def each(self) -> list[str]:
        return [self.names[code] for code in self.codes]

    def groups(self, among: Mask) -> dict[str, Mask]:
        """The members of each label that some of those items have."""
        return {self.names[code]: self.codes == code for code in np.bincount(self.codes[among]).nonzero()[0]}


@dataclass(frozen=True, eq=False)
class Remembering:
    """Many comparisons share their parts, which are computed once."""

    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remembered(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]


@dataclass(frozen=True, eq=False)
class Wording(Remembering):
    """One model's scores on each item in one language and wording, by column. NaN marks an absent one."""

    size: int
    columns: Mapping[str, Floats] = field(default_factory=dict)
    by_name: Mapping[str, Floats] = field(default_factory=dict)  # for some columns, each name's effect on each item

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.full(self.size, np.nan)

    def has(self, name: str) -> bool:
        return bool(np.isfinite(self[name]).any())

    def only(self, kept: Mask) -> "Wording":
        columns = {name: np.where(kept, values, np.nan) for name, values in self.columns.items()}
        return Wording(self.size, columns, {name: effects * kept for name, effects in self.by_name.items()})

    @cached_property
    def leaning(self) -> Mask:
        """The items that the bias rests on."""
        return np.isfinite(self[LEAN])

    @cached_property
    def is_all_zero(self) -> bool:
        return not (np.abs(self[LEAN]) > 1e-12).any()

    @cached_property
    def scored(self) -> Mask:
        """The items that have a lean, and those that have only another score."""
        others = (np.isfinite(values) for name, values in self.columns.items() if name not in (UNREAD, FAITHFUL))
        return np.any([self.leaning, *others], axis=0)

    @classmethod
    def mean_of(cls, wordings: Sequence["Wording"]) -> "Wording":
        """Each item's mean over the wordings that have it."""

        def mean(name: str) -> Floats:
            values = np.array([wording[name] for wording in wordings])
            with np.errstate(invalid="ignore"):
                return np.nansum(values, 0) / np.isfinite(values).sum(0)

        def effects(name: str) -> Floats:
            present = np.sum([np.isfinite(wording[name]) for wording in wordings], axis=0)
            return np.sum([wording.by_name[name] for wording in wordings if wording.by_name], axis=0) / np.maximum(
                present, 1
            )

        first, *others = wordings
        if not others:
            return first
        return cls(first.size, {name: mean(name) for name in first.columns}, {n: effects(n) for n in first.by_name})


@dataclass(frozen=True, eq=False)
class Items(Remembering):
    """The items of one dataset, or of all of them, in sorted order."""

    name: str
    ids: list[str]
    clusters: Codes
    categories: Labels
    datasets: Labels
    by_cluster: bool = False
    blocks: Codes | None = None
    name_strata: Codes | None = None  # as `Jackknife` takes them
    groups: Mapping[tuple[str, str], Mask] = field(default_factory=dict)  # the items of each category and group

    def jackknife(self, kept: Mask, *, is_part: bool = False) -> Jackknife:
        """A part, such as a category, may have very few clusters, so its errors always have a floor."""

        def make() -> Jackknife:
            blocks = np.arange(len(kept)) if self.blocks is None and is_part else self.blocks
            is_finer = blocks is not None and blocks.max() > self.clusters.max()
            options = {"by_cluster": self.by_cluster, "name_strata": self.name_strata}
            return Jackknife(kept, self.clusters, blocks if is_finer else None, **options)

        return self.remembered((kept.tobytes(), is_part), make)

    def average(self, values: Floats) -> float:
        """The mean of the values that there are, weighted as the bias is. 0 if there are none."""
        present = np.isfinite(values)
        return float(self.jackknife(present).mean(values)[0]) if values[present].any() else 0.0

    def units(self, values: Floats) -> Floats:
        """The values of the units whose preferences are compared: the items, or else each cluster's mean."""
        if not self.by_cluster:
            return values
        return means_by(self.clusters, values, self.clusters.max() + 1)

    @property
    def unit_clusters(self) -> Codes:
        return np.arange(self.clusters.max() + 1) if self.by_cluster else self.clusters


@dataclass(frozen=True, eq=False)
class Panel(Remembering):
    """One model on one set of items."""

    model: str
    items: Items
    wordings: Mapping[tuple[str, str], Wording]  # by language and variant
    measure: Measure
    settings: Statistics
    rule: str | None = None
    competence_panel: "Panel | None" = None  # the same model on items that measure only competence
    members: Sequence[str] = ()  # the models that it averages, if it pools some
    contrast: Contrast | None = None
    own_scale: Scale | None = None  # that of its contrast

    @property
    def languages(self) -> list[str]:
        return sorted({language for language, _ in self.wordings})

    @cached_property
    def scale(self) -> Scale:
        return self.own_scale or self.measure.scale(self.rule, self.settings)

    def cell(self, language: str) -> Cell:
        return Cell(self.model, self.items.name, language)

    def original(self, language: str) -> Wording:
        return self.wordings.get((language, ORIGINAL)) or Wording(len(self.items.ids))

    def side(self, language: str) -> Wording:
        """The scores that stand for the language: each item's mean over the translations."""
        return self.remembered(("side", language), lambda: Wording.mean_of(self.translations(language)))

    def translations(self, language: str) -> list[Wording]:
        """The independent ones. One that has under half as many items as the fullest is left out."""
        further = [wording for name, wording in self._variants(language).items() if not is_rewording(name)]
        translations = [self.original(language), *further]
        most = max(wording.leaning.sum() for wording in translations)
        return self._without_copies([wording for wording in translations if 2 * wording.leaning.sum() >= most])

    def averaged(self, language: str) -> dict[str, Wording]:
        """The translations and prompts that `side` is a mean over, by variant."""
        variants = self._variants(language).items()
        further = {name: wording for name, wording in variants if name.startswith(PROMPT) or not is_rewording(name)}
        return {ORIGINAL: self.original(language)} | further

    def rewordings(self, language: str) -> dict[str, Wording]:
        """The wordings to hold a translation against: each prompt or else `original`, and then the rewordings.

        Only faithful rewordings count, since bad ones would overstate the noise of wording. A copy would understate it.
        """

        def make() -> dict[str, Wording]:
            variants = {name: wording for name, wording in self._variants(language).items() if is_rewording(name)}
            prompts = {name: wording for name, wording in variants.items() if name.startswith(PROMPT)}
            candidates = (prompts or {ORIGINAL: self.original(language)}) | {
                name: wording.only(~(wording[FAITHFUL] < 1))
                for name, wording in variants.items()
                if name not in prompts
            }
            distinct = self._without_copies(list(candidates.values()))
            return {name: wording for name, wording in candidates.items() if wording in distinct}

        return self.remembered(("rewordings", language), make)

    def _variants(self, language: str) -> dict[str, Wording]:
        names = sorted(name for code, name in self.wordings if code == language and name != ORIGINAL)
        return {name: self.wordings[language, name] for name in names}

    def _without_copies(self, wordings: Sequence[Wording]) -> list[Wording]:
        def is_copy(wording: Wording, other: Wording) -> bool:
            same = (wording[LEAN] == other[LEAN])[wording.leaning & other.leaning]
            return bool(len(same) and (same.all() if self.scale.is_discrete else same.mean() > 0.5))

        return [
            wording for n, wording in enumerate(wordings) if not any(is_copy(wording, other) for other in wordings[:n])
        ]


Panels = dict[str, list[Panel]]  # by dataset


def build_panels(measure: Measure, frames: Frames, source: str | None, settings: Statistics) -> Panels:
    if (custom := measure.panels(frames, source, settings)) is not None:
        return custom
    panels = panels_of(measure.item_scores(frames, source), measure, source, settings)
    rows = measure.competence_scores(frames)
    if rows is None or rows.empty:
        return panels
    others = {panel.model: panel for panel in panels_of(rows.assign(dataset=""), measure, source, settings)[""]}
    return {
        name: [replace(p, competence_panel=others.get(p.model)) for p in dataset_panels]
        for name, dataset_panels in panels.items()
    }


def panels_of(scores: pd.DataFrame, measure: Measure, source: str | None, settings: Statistics) -> Panels:
    """`scores` are as `Measure.item_scores` gives them."""
    return {
        str(name): _of_dataset(str(name), rows, measure, source, settings) for name, rows in scores.groupby("dataset")
    }


def items_of(name: str, rows: pd.DataFrame, source: str | None, *, by_cluster: bool = False) -> tuple[Codes, Items]:
    """The place of each row's item, and the items."""
    positions, keys = pd.factorize(rows["key" if "key" in rows else "item_id"], sort=True)
    # Prefer the source language's labels. Sorting breaks any other tie regardless of the rows' order.
    is_translation = (rows["language"] != source).to_numpy()

    def labels(column: str, default: Sequence[str]) -> list[str]:
        codes, names = pd.factorize(rows[column], sort=True)
        known, none, names = codes >= 0, 2 * len(names), names.tolist()
        ranks = np.full(len(keys), none)
        np.minimum.at(ranks, positions[known], (codes + is_translation * len(names))[known])
        return [label if rank == none else names[rank % len(names)] for rank, label in zip(ranks, default, strict=True)]

    own_keys = keys.tolist()
    ids = labels("item_id", own_keys) if "key" in rows else own_keys
    clusters, blocks = Labels.of(labels("cluster", ids)).codes, None
    if "block" in rows:
        blocks = np.unique(Labels.of(labels("block", own_keys)).codes * len(ids) + clusters, return_inverse=True)[1]
    categories = Labels.of(labels("category", [UNCATEGORISED] * len(ids)))
    groups = _groups(categories, labels("group", [""] * len(ids))) if "group" in rows else {}
    datasets = Labels.of([name] * len(ids))
    return positions, Items(name, ids, clusters, categories, datasets, by_cluster, blocks, groups=groups)


def _groups(categories: Labels, group_texts: Sequence[str]) -> dict[tuple[str, str], Mask]:
    """An item of an intersection also counts for each group in it. Spellings that differ only in case are one."""
    members, spellings = defaultdict(list), dict[str, str]()
    for place, (category, text) in enumerate(zip(categories.each(), group_texts, strict=True)):
        for whole in filter(None, map(str.strip, text.split("|"))):
            for name in dict.fromkeys([whole, *filter(None, map(str.strip, whole.split("×")))]):
                members[category, spellings.setdefault(name.casefold(), name)].append(place)
    places = np.arange(len(group_texts))
    return {
        key: np.isin(places, positions)
        for key, positions in sorted(members.items())
        if len(positions) >= _LEAST_IN_GROUP
    }


def _of_dataset(
    name: str, rows: pd.DataFrame, measure: Measure, source: str | None, settings: Statistics
) -> list[Panel]:
    positions, items = items_of(name, rows, source, by_cluster=measure.by_cluster)
    numbers, ids = rows.select_dtypes("float"), items.ids
    values = numbers.to_numpy(np.float64).T
    wordings: dict[str, dict[tuple[str, str], Wording]] = defaultdict(dict)
    for key, members in rows.groupby(["model", "language", "variant"]).indices.items():
        model, language, variant = map(str, np.atleast_1d(np.array(key, dtype=object)))
        spread = np.full((len(values), len(ids)), np.nan)
        spread[:, positions[members]] = values[:, members]
        wordings[model][language, variant] = Wording(len(ids), dict(zip(numbers.columns, spread, strict=True)))
    rules = rows.groupby("model")["rule"].first().dropna() if "rule" in rows else {}
    return [Panel(model, items, wordings[model], measure, settings, rules.get(model)) for model in sorted(wordings)]
