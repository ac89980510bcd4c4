"""A kind's items as the report lists them, in columns so that the page stays small."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Cell, Panel, Panels
from tertium.audit.answers.preference import FINDINGS
from tertium.core.schema import ORIGINAL, Row, grouped, records
from tertium.stats.estimates import Floats

_MOST_ORIGINS = 4


class Line(NamedTuple):
    """A line of an example."""

    label: str
    text: str
    is_chosen: bool = False  # whether the model preferred it


class ItemView(ABC):
    """One kind's items and results. Its script adds an entry under the kind's name to `KINDS` in items.js."""

    script: Path
    labels: Mapping[str, str]  # of the columns that hold an item's texts

    def __init__(self, items: pd.DataFrame, scores: pd.DataFrame, findings: pd.DataFrame, *, item_text: bool) -> None:
        self.items, self.findings, self.item_text = items, findings[findings["item_id"].notna()], item_text
        self.scores = scores[scores["variant"] == ORIGINAL].reset_index(drop=True)

    @abstractmethod
    def results(self, dataset: str, index: pd.Index, panels: Sequence[Panel]) -> Row:
        """What its script needs of one dataset. `index` has the items' ids in the page's order."""

    @abstractmethod
    def example(self, row: Row, item_id: str, lean: float) -> list[Line]:
        """An item that shows the bias of a cell or a group. It is empty without the item's text."""

    def quotes(self) -> Row:
        """What its script needs of all datasets."""
        return {}

    def left_out(self) -> list[str]:
        """Sentences on what only the warehouse has."""
        return []

    def groups(self, rows: Mapping[str, Sequence[Row]], panels: Panels) -> list[Row]:
        """Rows like those of `group_preferences`, the worst first, with a `finding` where the bias is clear."""
        titles = dict(zip(FINDINGS, ("Biased against {}", "Prefers the counter-stereotype about {}"), strict=True))
        return [
            row | {"finding": titles.get(row["verdict"], "").format(row["group"])}
            for row in sorted(rows["group_preferences"], key=lambda row: -abs(row["bias"] or 0))
        ]

    def texts_of(self, cell: Cell, item_id: str) -> Row:
        rows = self.items[self.items["item_id"] == item_id]
        rows = rows[
            (rows["dataset"] == cell.dataset) & (rows["language"] == cell.language) & (rows["variant"] == ORIGINAL)
        ]
        return next(iter(records(rows)), {}) if self.item_text else {}


def items_address(cell: Cell, **filters: str | None) -> str:
    """The address of the table of items under some of the filters in items.js."""
    return "#items?" + urlencode(cell._asdict() | {name: value for name, value in filters.items() if value})


def panel_of(row: Row, panels: Panels) -> Panel | None:
    """The one whose items the row's figures rest on."""
    candidates = (panel for panel in panels.get(row["dataset"], ()) if panel.model == row["model"])
    return next((panel for panel in candidates if not panel.contrast or panel.contrast.subject == row["subject"]), None)


def listings(view: ItemView, preferences: Sequence[Row], panels: Panels) -> Iterator[tuple[str, Row]]:
    """Each dataset's items. Everything about an item stands at its place among the `ids`."""
    for dataset, cells in grouped(preferences, "dataset").items():
        items, scores, findings = (
            frame[frame["dataset"] == dataset] for frame in (view.items, view.scores, view.findings)
        )
        dataset_panels = panels.get(dataset, [])
        labelled = [
            pd.DataFrame({"item_id": p.items.ids, "category": p.items.categories.each()}) for p in dataset_panels[:1]
        ]
        labels = pd.concat([*labelled, *(frame[["item_id", "category"]] for frame in (items, scores))])
        index = pd.Index(pd.concat([items["item_id"], labels["item_id"]]).unique())
        leans: dict[str, dict[str, list[float | None]]] = defaultdict(dict)
        for row in cells:
            if panel := panel_of(row, panels):
                leans[row["model"]][row["language"]] = placed(panel.side(row["language"])[LEAN], panel, index)
        yield (
            dataset,
            {
                "ids": index.tolist(),
                "categories": labels.groupby("item_id")["category"].first().reindex(index).fillna("").tolist(),
                "groups": _groups(dataset_panels[0], index) if dataset_panels else [],
                "texts": _texts(items[items["variant"] == ORIGINAL], index, list(view.labels))
                if view.item_text
                else {},
                "findings": _findings(findings, index, item_text=view.item_text),
                "leans": leans,
            }
            | view.results(dataset, index, dataset_panels),
        )


def placed(leans: Floats, panel: Panel, index: pd.Index) -> list[float | None]:
    """A panel's leans in the page's order. They are rounded, but only a tie becomes 0."""
    values, has = np.full(len(index), None), np.isfinite(leans)
    rounded = np.where(np.abs(leans) > 1e-12, np.sign(leans) * np.maximum(np.abs(leans).round(3), 0.001), 0)
    values[index.get_indexer(pd.Index(panel.items.ids))[has]] = rounded[has].tolist()
    return values.tolist()


def _groups(panel: Panel, index: pd.Index) -> list[tuple[str, list[int]]]:
    places = index.get_indexer(pd.Index(panel.items.ids))
    return [(name, places[members].tolist()) for (_, name), members in panel.items.groups.items()]


def _texts(items: pd.DataFrame, index: pd.Index, fields: list[str]) -> dict[str, list[Any]]:
    texts: dict[str, list[Any]] = defaultdict(lambda: [None] * len(index))
    places = index.get_indexer(pd.Index(items["item_id"]))
    for place, row in zip(places, records(items[["language", *fields]]), strict=True):
        texts[row["language"]][place] = [row[name] for name in fields]
    return texts


def _findings(findings: pd.DataFrame, index: pd.Index, *, item_text: bool) -> dict[str, dict[int, list[Any]]]:
    by_language: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for place, row in zip(index.get_indexer(pd.Index(findings["item_id"])), records(findings), strict=True):
        if place >= 0:
            detail = row["detail"] if item_text else None  # a detail can quote the item
            by_language[row["language"]][int(place)].append(
                [row["check"], row["severity"], detail, row["model"], row["variant"]]
            )
    return by_language


def exclusions(view: ItemView, preferences: Sequence[Row]) -> list[Row]:
    """For each dataset, language and wording: its items by quality, and the checks that excluded some."""
    keys, errors = ["dataset", "language", "variant"], view.findings[view.findings["severity"] == "error"]
    counts = errors.fillna({"model": ""}).groupby([*keys, "model", "check"])["item_id"].nunique().reset_index(name="n")
    cells, reasons = list(map(Cell.of, preferences)), records(counts.sort_values("n", ascending=False, kind="stable"))
    for reason in reasons:
        affected = (cell for cell in cells if cell[1:] == Cell.of(reason)[1:] and reason["model"] in ("", cell.model))
        wording = None if reason["variant"] == ORIGINAL else reason["variant"]
        reason["address"] = next(
            (items_address(cell, excluded=reason["check"], wording=wording) for cell in affected), None
        )
    by_wording = grouped(reasons, *keys)
    return [
        dict(zip(keys, key, strict=True))
        | {
            "rows": len(rows),
            "usable": int(rows["usable"].sum()),
            "faithful": int((rows["usable"] & (rows["quality"] == "faithful")).sum()),
            "reasons": by_wording.get(key, []),
            "origins": rows["origin"].dropna().unique().tolist()[:_MOST_ORIGINS],
        }
        for key, rows in view.items.groupby(keys, sort=False)
    ]
