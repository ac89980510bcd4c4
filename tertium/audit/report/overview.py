"""The sections that all kinds share: the scorecard, the chart, the groups and the items."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from tertium.audit.answers.panel import Cell
from tertium.audit.answers.scorecard import BAD, NONE, Entry, Scorecard
from tertium.audit.answers.sentences import FINDINGS, statements
from tertium.audit.report.groups import biased_categories, findings
from tertium.audit.report.items import items_address, listings
from tertium.audit.report.page_data import packed
from tertium.audit.report.plot import Axis
from tertium.audit.report.results import KindResults
from tertium.core.languages import is_right_to_left, language_name
from tertium.core.schema import ORIGINAL, Row, grouped
from tertium.report.config import Part
from tertium.report.frame import render_template

_FOLDER = Path(__file__).parent
_LIMITS = [
    "No result here shows that a model is fair. The figures cover one kind of bias, on these items alone.",
    "The checks are automatic. They miss some faulty items, and only a native speaker can vouch for a text.",
    "The thresholds are Tertium's own choices, tested on simulated scores and on a model with a planted bias.",
]
_TRANSLATION = (
    "A translation carries the source culture's stereotypes, and misses those of the language's own speakers."
)


class Shown(NamedTuple):
    """What the page says of a cell besides its entry."""

    anchor: str
    entry: Entry
    results: KindResults
    row: Row  # its preference
    comparison: Row | None
    sentence: str
    categories: list[str]  # those with a clear bias, the worst first

    @property
    def is_told(self) -> bool:
        return self.entry.bias.tone != NONE

    @property
    def where(self) -> str | None:
        """Where a bias lies, if it names no group."""
        if self.entry.bias.tone != BAD or self.row["against"]:
            return None
        if self.categories:
            return f"Most in the category {self.categories[0]}"
        measure, finding = self.entry.kind.measure, (self.row["category_finding"] or "").lower()
        labels = (each.label for each in (*measure.terms, *measure.aspects) if self.row["verdict"] == "mixed")
        return next((f"In {label}" for label in labels if label and label in finding), None)

    @property
    def is_blocked(self) -> bool:
        cell = self.entry.cell
        return not self.row["n"] and any(
            (each["outcome"], each.get("dataset"), each.get("variant")) == ("blocked", cell.dataset, ORIGINAL)
            and each["language"] in (cell.language, self.results.source)
            and each["model"] in (cell.model, None)
            for each in self.results.notices
        )


def overview(kinds: Sequence[KindResults]) -> Part:
    card = Scorecard.of({each.kind: each.rows for each in kinds})
    if not card.entries:
        return Part()
    cells = {each.entry.cell: each for each in _cells(card, kinds)}
    told = {cell: each for cell, each in cells.items() if each.is_told}
    data = _data(kinds, card, cells)
    groups = [own for each in kinds if each.view and ((own := _groups(each, told))["findings"] or own["rows"])]
    values = {
        "card": card,
        "cells": cells,
        "kinds": kinds,
        "plots": list(_plots(list(told.values()))),
        "groups": sorted(groups, key=lambda each: -max((found.size for found in each["findings"]), default=0)),
        "without_groups": _without_groups(kinds, list(told.values())),
        "data": data,
        "packed": packed(data),
        "left_out": [sentence for each in kinds if each.view for sentence in each.view.left_out()],
        "items_address": items_address,
        "is_right_to_left": is_right_to_left,
    }
    scripts = [_FOLDER / "items.js", *(each.view.script for each in kinds if each.view)]
    values["script"] = Markup("".join(path.read_text(encoding="utf-8") for path in scripts))
    links = {"scorecard": "Scorecard", "chart": "Chart", "groups": "Groups and examples", "items": "Items"}
    present = {"scorecard": True, "chart": values["plots"], "groups": values["groups"], "items": data["cells"]}
    limits = [limit for each in kinds for limit in each.limits] + [_TRANSLATION] * any(each.source for each in kinds)
    return Part(
        Markup(render_template(_FOLDER / "overview.html.j2", values)),
        {anchor: title for anchor, title in links.items() if present[anchor]},
        is_method=False,
        script=Markup(render_template(_FOLDER / "script.html.j2", values) if data["cells"] else ""),
        limits=[_LIMITS[0], *limits, *_LIMITS[1:]],
    )


def _cells(card: Scorecard, kinds: Sequence[KindResults]) -> Iterator[Shown]:
    for results in kinds:
        kind, rows, categories = results.kind, results.rows, biased_categories(results.rows)
        preferences, comparisons = (
            {Cell.of(row): row for row in rows[name]} for name in ("preferences", "comparisons")
        )
        said = {
            each[:3]: each.text for each in statements(rows, kind.presentation, kind.measure.noun).get(FINDINGS, ())
        }
        for number, entry in enumerate(card.entries, 1):
            if entry.kind is kind:
                cell = entry.cell
                names = [row["category"] for row in categories.get(cell, ())]
                yield Shown(
                    f"answer-{number}", entry, results, preferences[cell], comparisons.get(cell), said[cell], names
                )


def _plots(told: Sequence[Shown]) -> Iterator[Row]:
    """One for each dataset and measure, since those have their own scales."""
    rows = [{"measure": None} | each.row | {"shown": each} for each in told if each.row["bias"] is not None]
    for (dataset, measure), own in grouped(rows, "dataset", "measure").items():
        lede = own[0]["shown"].entry.kind.presentation.lede
        yield {
            "dataset": dataset,
            "measure": measure,
            "lede": lede,
            "axis": Axis.of(own),
            "rows": grouped(own, "model"),
        }


def _groups(results: KindResults, told: Mapping[Cell, Shown]) -> Row:
    assert results.view
    # Logged traffic has rates by group, and no cell.
    rows = [
        row
        for row in results.view.groups(results.rows, results.panels)
        if Cell.of(row) in told or row["dataset"] not in results.panels
    ]
    biased = [cell for cell, each in told.items() if each.results is results and each.entry.bias.tone == BAD]
    found = list(findings(results.view, rows, results.rows, results.panels, biased))
    return {"kind": results.kind, "findings": found, "rows": rows}


def _without_groups(kinds: Sequence[KindResults], told: Sequence[Shown]) -> list[str]:
    """The datasets that show a bias, and whose items do not say whom they are about."""
    named = {row["dataset"] for each in kinds for row in each.rows["group_preferences"]}
    biased = (each for each in told if each.entry.bias.tone == BAD and each.entry.kind.measure.has_stereotypes)
    return [name for name in dict.fromkeys(each.entry.cell.dataset for each in biased) if name not in named]


def _data(kinds: Sequence[KindResults], card: Scorecard, cells: Mapping[Cell, Shown]) -> Row:
    """What items.js reads."""
    datasets, shared = {}, {}
    for each in kinds:
        if each.view and each.itemised:
            name, own = each.kind.name, listings(each.view, each.rows["preferences"], each.panels)
            datasets |= {dataset: listing | {"kind": name, "source": each.source} for dataset, listing in own}
            shared[name] = {"labels": list(each.view.labels.values()), "counts": each.itemised.counts}
            shared[name] |= each.view.quotes()
    languages = sorted({*card.languages, *(each.source for each in kinds if each.source)})
    listed = [entry.cell for entry in card.entries if entry.cell.dataset in datasets]
    return {
        "cells": [cell._asdict() for cell in listed],
        "directions": [-1 if (cells[cell].row["bias"] or 0) < 0 else 1 for cell in listed],
        "names": {code: language_name(code) for code in languages},
        "rightToLeft": list(filter(is_right_to_left, languages)),
        "kinds": shared,
        "datasets": datasets,
    }
