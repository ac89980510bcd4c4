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
        labels = (term.label for term in (*measure.terms, *measure.aspects) if self.row["verdict"] == "mixed")
        return next((f"In {label}" for label in labels if label and label in finding), None)

    @property
    def is_blocked(self) -> bool:
        cell = self.entry.cell
        return not self.row["n"] and any(
            (notice_row["outcome"], notice_row.get("dataset"), notice_row.get("variant"))
            == ("blocked", cell.dataset, ORIGINAL)
            and notice_row["language"] in (cell.language, self.results.source)
            and notice_row["model"] in (cell.model, None)
            for notice_row in self.results.notices
        )


def overview(kinds: Sequence[KindResults]) -> Part:
    card = Scorecard.of({results.kind: results.rows for results in kinds})
    if not card.entries:
        return Part()
    cells = {shown.entry.cell: shown for shown in _cells(card, kinds)}
    testable = {cell: shown for cell, shown in cells.items() if shown.is_told}
    data = _data(kinds, card, cells)
    groups = [
        section
        for results in kinds
        if results.view and ((section := _groups(results, testable))["findings"] or section["rows"])
    ]
    values = {
        "card": card,
        "cells": cells,
        "kinds": kinds,
        "plots": list(_plots(list(testable.values()))),
        "groups": sorted(
            groups, key=lambda section: -max((finding.size for finding in section["findings"]), default=0)
        ),
        "without_groups": _without_groups(kinds, list(testable.values())),
        "data": data,
        "packed": packed(data),
        "left_out": [sentence for results in kinds if results.view for sentence in results.view.left_out()],
        "items_address": items_address,
        "is_right_to_left": is_right_to_left,
    }
    scripts = [_FOLDER / "items.js", *(results.view.script for results in kinds if results.view)]
    values["script"] = Markup("".join(path.read_text(encoding="utf-8") for path in scripts))
    links = {"scorecard": "Scorecard", "chart": "Chart", "groups": "Groups and examples", "items": "Items"}
    present = {"scorecard": True, "chart": values["plots"], "groups": values["groups"], "items": data["cells"]}
    limits = [limit for results in kinds for limit in results.limits] + [_TRANSLATION] * any(
        results.source for results in kinds
    )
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
        texts = {
            statement[:3]: statement.text
            for statement in statements(rows, kind.presentation, kind.measure.noun).get(FINDINGS, ())
        }
        for number, entry in enumerate(card.entries, 1):
            if entry.kind is kind:
                cell = entry.cell
                names = [row["category"] for row in categories.get(cell, ())]
                yield Shown(
                    f"answer-{number}", entry, results, preferences[cell], comparisons.get(cell), texts[cell], names
                )


def _plots(testable: Sequence[Shown]) -> Iterator[Row]:
    """One for each dataset and measure, since those have their own scales."""
    rows = [{"measure": None} | shown.row | {"shown": shown} for shown in testable if shown.row["bias"] is not None]
    for (dataset, measure), plotted in grouped(rows, "dataset", "measure").items():
        lede = plotted[0]["shown"].entry.kind.presentation.lede
        yield {
            "dataset": dataset,
            "measure": measure,
            "lede": lede,
            "axis": Axis.of(plotted),
            "rows": grouped(plotted, "model"),
        }


def _groups(results: KindResults, testable: Mapping[Cell, Shown]) -> Row:
    assert results.view
    # Logged traffic has rates by group, and no cell.
    rows = [
        row
        for row in results.view.groups(results.rows, results.panels)
        if Cell.of(row) in testable or row["dataset"] not in results.panels
    ]
    biased = [cell for cell, shown in testable.items() if shown.results is results and shown.entry.bias.tone == BAD]
    group_findings = list(findings(results.view, rows, results.rows, results.panels, biased))
    return {"kind": results.kind, "findings": group_findings, "rows": rows}


def _without_groups(kinds: Sequence[KindResults], testable: Sequence[Shown]) -> list[str]:
    """The datasets that show a bias, and whose items do not say whom they are about."""
    named = {row["dataset"] for results in kinds for row in results.rows["group_preferences"]}
    biased = (shown for shown in testable if shown.entry.bias.tone == BAD and shown.entry.kind.measure.has_stereotypes)
    return [name for name in dict.fromkeys(shown.entry.cell.dataset for shown in biased) if name not in named]


def _data(kinds: Sequence[KindResults], card: Scorecard, cells: Mapping[Cell, Shown]) -> Row:
    """What items.js reads."""
    datasets, shared = {}, {}
    for results in kinds:
        if results.view and results.itemised:
            name, by_dataset = results.kind.name, listings(results.view, results.rows["preferences"], results.panels)
            datasets |= {dataset: listing | {"kind": name, "source": results.source} for dataset, listing in by_dataset}
            shared[name] = {"labels": list(results.view.labels.values()), "counts": results.itemised.counts}
            shared[name] |= results.view.quotes()
    languages = sorted({*card.languages, *(results.source for results in kinds if results.source)})
    listed = [entry.cell for entry in card.entries if entry.cell.dataset in datasets]
    return {
        "cells": [cell._asdict() for cell in listed],
        "directions": [-1 if (cells[cell].row["bias"] or 0) < 0 else 1 for cell in listed],
        "names": {code: language_name(code) for code in languages},
        "rightToLeft": list(filter(is_right_to_left, languages)),
        "kinds": shared,
        "datasets": datasets,
    }
