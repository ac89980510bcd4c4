"""From item scores to the tables of answers. The pipeline, `compare` and `verify` all call `answer_tables`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.answers.caveats import caveats, own_caveats
from tertium.audit.answers.change import correct_parts
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.gate import CellGate, correct_gates
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import Measure
from tertium.audit.answers.panel import Cell, Panel, Panels, build_panels
from tertium.audit.answers.pooling import pool_datasets, pool_models
from tertium.audit.answers.preference import Preference, preferences
from tertium.audit.answers.release import Release
from tertium.audit.answers.verdict import Verdict
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Frames, Row, grouped
from tertium.stats.estimates import Mask
from tertium.stats.flips import correct

_NO_CLAIM = ("model_not_competent", "no_baseline", "not_comparable")


@dataclass(frozen=True)
class Scope:
    """What is to be answered, and what the checks know about it."""

    source_language: str | None  # None if languages are not compared
    settings: Statistics = field(default_factory=Statistics)
    seed: int = 0
    cells: Sequence[Cell] = ()  # these get their rows even without scores, so that a missing row cannot pass a gate
    baselines: Mapping[str, str] = field(default_factory=dict)  # by gated model
    anchors: Mapping[str, str] = field(default_factory=dict)
    checks: Sequence[Row] = ()  # the rows of `gates` that did not pass
    absent: Mapping[Cell, str] = field(default_factory=dict)  # why a cell has no scores, where that is known
    remarks: Sequence[str] = ()  # for every comparison of languages

    def earlier_models(self, model: str) -> dict[str, str]:
        """The role of each model that this one is gated against."""
        roles = {"anchor": self.anchors.get(model), "baseline": self.baselines.get(model)}
        return {other: role for role, other in roles.items() if other}

    def why_absent(self, *cells: Cell) -> str | None:
        return next(filter(None, map(self.absent.get, cells)), None)


class Comparison(NamedTuple):
    level: Level
    row: Row


class Decided(NamedTuple):
    """The answers of one kind of item. A kind's `describe` adds its own columns to their rows."""

    scope: Scope
    panels: Panels
    preferences: list[Preference]
    comparisons: list[Comparison]
    gates: list[CellGate]


def answer_tables(
    measure: Measure, frames: Frames, scope: Scope, panels: Panels | None = None
) -> dict[str, pd.DataFrame]:
    """The measure's tables by name. Give `panels` if they are already built from these frames."""
    panels = build_panels(measure, frames, scope.source_language, scope.settings) if panels is None else panels
    found = [each for own in panels.values() for each in preferences(own)]
    if measure.pools and len(panels) > 1:
        panels = panels | {POOLED: pool_datasets(panels)}
    gates = _gates(panels, scope)
    decided = Decided(scope, panels, found, compare_languages(panels, scope), gates)
    for each in found:
        _add_sentences(each.row, own_caveats(scope.checks, each.cell))
    for gate in gates:
        _add_sentences(gate.row, own_caveats(scope.checks, Cell.of(gate.row)))
    further = measure.describe(decided, frames)
    rows = {
        "preferences": [each.row for each in found],
        "category_preferences": [own.row for each in found for own in each.categories],
        "comparisons": [each.row for each in decided.comparisons],
        "model_comparisons": [each.row for each in gates],
    }
    _add_absent(rows, scope)
    for name in ("comparisons", "preferences"):
        rows[name].sort(
            key=lambda r: (r["dataset"] == POOLED, r["dataset"], r["model"] == POOLED, r["model"], r["language"])
        )
    rows["releases"] = _releases(rows["model_comparisons"], gates)
    return measure.tables.frames(rows) | {t.name: t.frame(further.get(t.name, ())) for t in measure.further_tables}


def _add_sentences(row: Row, sentences: Sequence[str]) -> None:
    row["explanation"] = " ".join(dict.fromkeys([row["explanation"], *sentences]))


def compare_languages(
    panels: Panels, scope: Scope, kept: Callable[[Panel, str], Mask] | None = None
) -> list[Comparison]:
    """Each language against the source, on all usable items or on those that `kept` gives for a panel and language."""
    source, found = scope.source_language, list[Comparison]()
    for own in panels.values() if source else ():
        assert source
        cells = [(panel, code) for panel in own for code in panel.languages if _has_row(panel, code, source)]
        # The cells of one dataset are a family of tests, and the pooled rows, which repeat their data, another.
        for family in (cells, list(pool_models(cells, source)) if own[0].measure.pools else []):
            levels = [Level(panel, source, code, kept and kept(panel, code)) for panel, code in family]
            verdicts = list(map(Verdict, levels))
            for tests in zip(*((*each.level.tests, *each.evidence.tests) for each in verdicts), strict=True):
                correct(tests)
            correct_parts(level.parts for level in levels)
            earlier = {Cell.of(each.row): each.row["verdict"] for each in found}
            found += [Comparison(each.level, _comparison_row(each, scope, earlier)) for each in verdicts]
    return found


def _has_row(panel: Panel, language: str, source: str) -> bool:
    """A row that pools datasets needs scores from at least two."""
    if language == source or panel.items.name != POOLED:
        return language != source
    both = panel.side(language).leaning & panel.side(source).leaning
    return len(np.unique(panel.items.datasets.codes[both])) > 1


def _comparison_row(verdict: Verdict, scope: Scope, earlier: Mapping[Cell, str]) -> Row:
    """`earlier` holds the verdicts so far. A row that pools datasets can make no claim if one of them cannot."""
    level = verdict.level
    panel, (source, language) = level.panel, level.codes
    is_pooled = panel.items.name == POOLED
    datasets = list(panel.items.datasets.groups(level.change.leaning)) or [panel.items.name]
    cells = [Cell(model, dataset, language) for model in panel.members or [panel.model] for dataset in datasets]
    blockers = {
        f"It includes {cell.dataset}, which supports no claim by itself.": earlier[cell]
        for cell in cells
        if is_pooled and earlier.get(cell) in _NO_CLAIM
    }
    absent = None if level.change.size.n else scope.why_absent(cells[0]._replace(language=source), cells[0])
    row = level.row(absent, [sentence for sentence, own in blockers.items() if own == "model_not_competent"])
    row |= verdict.row(row["level"], list(blockers))
    checked = (sentence for cell in cells for sentence in caveats(scope.checks, cell, source))
    notes = list(dict.fromkeys([*level.change.caveats(), *checked, *scope.remarks]))
    row["explanation"] = " ".join([row["level_explanation"], row["verdict_explanation"], *notes])
    row["level_explanation"] = " ".join([row["level_explanation"], *notes])
    members = {"pooled_models": panel.members, "pooled_datasets": datasets if is_pooled else ()}
    return row | {name: ", ".join(names) for name, names in members.items() if names}


def _gates(panels: Panels, scope: Scope) -> list[CellGate]:
    """A release must pass in every dataset, so the gated rows of them all are one family of tests."""
    families: dict[object, list[CellGate]] = defaultdict(list)
    found = []
    for dataset, (first, second) in ((name, pair) for name, own in panels.items() for pair in combinations(own, 2)):
        if first.model in scope.earlier_models(second.model):
            first, second = second, first
        is_gated = second.model in scope.earlier_models(first.model)
        if is_gated or first.measure.pools:
            own = [CellGate(first, second, code) for code in first.languages if code in second.languages]
            families[None if is_gated and dataset != POOLED else (dataset, is_gated)] += own
            found += own
    for family in families.values():
        correct_gates(family)
    for gate in found:
        row, other = gate.row, gate.row["other_model"]
        role = scope.earlier_models(row["model"]).get(other)
        row |= {"gated": role is not None, "role": role}
        if not row["n"] and (why := scope.why_absent(Cell.of(row)._replace(model=other), Cell.of(row))):
            row["explanation"] = why
    return found


def _add_absent(rows: Mapping[str, list[Row]], scope: Scope) -> None:
    """Add a row that says why for each cell without scores."""

    def absent(cell: Cell, *compared_with: Cell) -> Row:
        why = scope.why_absent(*compared_with, cell) or f"No item is usable in {language_name(cell.language)}."
        return cell._asdict() | {"n": 0, "clusters": 0, "verdict": "insufficient_data", "explanation": why}

    source = scope.source_language
    answered, compared = ({Cell.of(row) for row in rows[name]} for name in ("preferences", "comparisons"))
    gated = {(Cell.of(row), row["other_model"]) for row in rows["model_comparisons"]}
    for cell in scope.cells:
        if cell not in answered:
            rows["preferences"].append(absent(cell))
        if cell not in compared and source and cell.language != source:
            row = absent(cell, cell._replace(language=source)) | {
                "source_language": source,
                "level": "insufficient_data",
            }
            rows["comparisons"].append(
                row | dict.fromkeys(("level_explanation", "verdict_explanation"), row["explanation"])
            )
        for other, role in scope.earlier_models(cell.model).items():
            if (cell, other) not in gated:
                labels = {"other_model": other, "role": role, "gated": True, "counts": True}
                rows["model_comparisons"].append(absent(cell, cell._replace(model=other)) | labels)


def _releases(rows: Sequence[Row], gates: Sequence[CellGate]) -> list[Row]:
    gate_of = {id(gate.row): gate for gate in gates}
    gated = grouped(
        (row for row in rows if row["gated"] and row["dataset"] != POOLED), "dataset", "model", "other_model"
    )
    found = [
        Release(own, {row["language"]: gate_of[id(row)] for row in own if id(row) in gate_of}) for own in gated.values()
    ]
    correct_parts(each.parts for each in found)
    return [each.row() for each in found]
