"""From item scores to the tables of answers. The pipeline, `compare` and `verify` all call `answer_tables`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import copysign
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.answers.caveats import caveats, own_caveats
from tertium.audit.answers.change import Change, correct_parts
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.contrasts import HARMS, Candidate, Doubt, Doubts, apply_doubt, worst_rows
from tertium.audit.answers.gate import CellGate, correct_gates
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import LEAN, Measure
from tertium.audit.answers.panel import Cell, Panel, Panels, build_panels
from tertium.audit.answers.pooling import pool_datasets, pool_models
from tertium.audit.answers.preference import Preference, preferences
from tertium.audit.answers.release import Release
from tertium.audit.answers.values import PASSING
from tertium.audit.answers.verdict import Verdict
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Frames, Row, grouped
from tertium.stats.estimates import Mask
from tertium.stats.flips import correct

_NO_CLAIM = ("model_not_competent", "no_baseline", "not_comparable")
# The items that were not asked may hold the category or the group in which it got worse.
_UNFINISHED = Doubt("But the budget ended before all the items were asked, and a release is decided on all of them.")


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
    is_unfinished: bool = False  # whether the budget ended before all the items were asked
    is_from_outside: bool = False  # whether the scores were made elsewhere, so that no check explains an absent row
    pairs_all_models: bool = True  # whether models are compared even where neither is gated against the other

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
    doubts: Doubts | None = None


def answer_tables(
    measure: Measure, frames: Frames, scope: Scope, panels: Panels | None = None
) -> dict[str, pd.DataFrame]:
    """The measure's tables by name. Give `panels` if they are already built from these frames."""
    panels = build_panels(measure, frames, scope.source_language, scope.settings) if panels is None else panels
    all_preferences = [preference for dataset_panels in panels.values() for preference in preferences(dataset_panels)]
    if measure.pools and len(panels) > 1:
        panels = panels | {POOLED: pool_datasets(panels)}
    gates = _gates(panels, scope)
    decided = Decided(scope, panels, all_preferences, compare_languages(panels, scope), gates, measure.doubts(frames))
    for result in all_preferences:
        _add_sentences(result.row, own_caveats(scope.checks, result.cell))
    for gate in gates:
        _add_sentences(gate.row, own_caveats(scope.checks, Cell.of(gate.row)))
    candidates = _candidates(decided)
    for table_candidates in candidates.values() if decided.doubts else ():
        for result in table_candidates:
            apply_doubt(result.row, _doubts_about(result, decided))
    for result in (*candidates["releases"], *candidates["model_comparisons"]) if scope.is_unfinished else ():
        if result.row["role"] and result.row["verdict"] in PASSING:
            apply_doubt(result.row, [_UNFINISHED])
    further = measure.describe(decided, frames)
    key = (*Cell._fields, "category", "other_model")
    rows = {
        name: worst_rows(table_candidates, *key, *["group"] * (name == "group_preferences"))
        for name, table_candidates in candidates.items()
    }
    rows["group_preferences"].sort(key=lambda row: (row["verdict"] not in HARMS, -abs(row["bias"])))
    for name in ("comparisons", "preferences"):
        rows[name].sort(
            key=lambda r: (r["dataset"] == POOLED, r["dataset"], r["model"] == POOLED, r["model"], r["language"])
        )
    return measure.tables.frames(rows) | {t.name: t.frame(further.get(t.name, ())) for t in measure.further_tables}


def _candidates(decided: Decided) -> dict[str, list[Candidate]]:
    """Each table's rows, with one for every contrast."""

    def changed(row: Row, change: Change) -> Candidate:
        rise, is_harm = change.rise, row.get("level", row["verdict"]) in HARMS
        size = copysign(rise.value, change.after[0]) if is_harm else max(change.before[0], change.after[0], key=abs)
        is_bounded = "level" in row and change.panel.contrast and rise.interval(0.9).high < rise.margin
        return Candidate(row, change.panel, size, bool(is_bounded))

    preferred = decided.preferences
    by_table = {
        "preferences": [Candidate(preference.row, preference.panel, preference.bias.value) for preference in preferred],
        "category_preferences": [
            Candidate(o.row, o.panel, o.bias.value) for preference in preferred for o in preference.categories
        ],
        # Where a contrast is a group's, its categories are those of that group.
        "group_preferences": [
            Candidate(o.row, o.panel, o.bias.value)
            for preference in preferred
            for o in (preference.categories if preference.panel.contrast else preference.groups)
        ],
        "comparisons": [changed(row, level.change) for level, row in decided.comparisons],
        "model_comparisons": [changed(gate.row, gate.change) for gate in decided.gates],
    }
    _add_absent(by_table, decided.scope)
    return by_table | {"releases": _releases(by_table["model_comparisons"], decided.gates)}


def _doubts_about(candidate: Candidate, decided: Decided) -> Iterator[Doubt | None]:
    assert decided.doubts
    row = candidate.row
    languages = [row["language"]] if "language" in row else (row["languages"] or "").split(", ")
    for language in filter(None, [*languages, row.get("source_language")]):
        cell, other = Cell(row["model"], row["dataset"], language), row.get("other_model")
        yield decided.doubts(candidate.contrast, cell, other and cell._replace(model=other))


def _add_sentences(row: Row, sentences: Sequence[str]) -> None:
    row["explanation"] = " ".join(dict.fromkeys([row["explanation"], *sentences]))


def compare_languages(
    panels: Panels, scope: Scope, kept: Callable[[Panel, str], Mask] | None = None
) -> list[Comparison]:
    """Each language against the source, on all usable items or on those that `kept` gives for a panel and language."""
    source, comparisons = scope.source_language, list[Comparison]()
    for dataset_panels in panels.values() if source else ():
        assert source
        cells = [(panel, code) for panel in dataset_panels for code in panel.languages if _has_row(panel, code, source)]
        # The cells of one dataset are a family of tests, and the pooled rows, which repeat their data, another.
        for family in (cells, list(pool_models(cells, source)) if dataset_panels[0].measure.pools else []):
            levels = [Level(panel, source, code, kept and kept(panel, code)) for panel, code in family]
            verdicts = list(map(Verdict, levels))
            for tests in zip(*((*verdict.level.tests, *verdict.evidence.tests) for verdict in verdicts), strict=True):
                correct(tests)
            correct_parts(level.parts for level in levels)
            earlier = {Cell.of(comparison.row): comparison.row["verdict"] for comparison in comparisons}
            comparisons += [Comparison(verdict.level, _comparison_row(verdict, scope, earlier)) for verdict in verdicts]
    return comparisons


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
    obstacles = [sentence for sentence, verdict_name in blockers.items() if verdict_name == "model_not_competent"]
    unpaired = _too_many_unpaired(level) if scope.is_from_outside else None
    row = level.row(absent, [*obstacles, unpaired] if unpaired else obstacles, advises=not unpaired)
    row |= verdict.row(row["level"], list(blockers))
    checked = (sentence for cell in cells for sentence in caveats(scope.checks, cell, source))
    notes = list(dict.fromkeys([*level.change.caveats(), *checked, *scope.remarks]))
    row["explanation"] = " ".join([row["level_explanation"], row["verdict_explanation"], *notes])
    row["level_explanation"] = " ".join([row["level_explanation"], *notes])
    members = {"pooled_models": panel.members, "pooled_datasets": datasets if is_pooled else ()}
    return row | {name: ", ".join(names) for name, names in members.items() if names}


def _too_many_unpaired(level: Level) -> str | None:
    """Leaving out the rows in which one language is most biased would otherwise lower its level."""
    source, target = (wording.leaning for wording in level.change.wordings)
    share, limit = (source ^ target).sum() / max((source | target).sum(), 1), level.settings.max_missing_share
    if share <= limit:
        return None
    return (
        f"But {share:.0%} of the {level.panel.measure.noun}s have a score in only one of the two languages, and the "
        f"limit is {limit:.0%}. Add the missing rows, or leave those items out of both languages if they were "
        "chosen before scoring."
    )


def _gates(panels: Panels, scope: Scope) -> list[CellGate]:
    """A release must pass in every dataset, so the gated rows of them all are one family of tests."""
    families: dict[object, list[CellGate]] = defaultdict(list)
    gates = []
    pairs = ((name, pair) for name, dataset_panels in panels.items() for pair in combinations(dataset_panels, 2))
    for dataset, (first, second) in (entry for entry in pairs if entry[1][0].contrast is entry[1][1].contrast):
        if first.model in scope.earlier_models(second.model):
            first, second = second, first
        is_gated = second.model in scope.earlier_models(first.model)
        if is_gated or (first.measure.pools and scope.pairs_all_models):
            pair_gates = [
                CellGate(first, second, code, with_groups=is_gated)
                for code in first.languages
                if code in second.languages
            ]
            families[None if is_gated and dataset != POOLED else (dataset, is_gated)] += pair_gates
            gates += pair_gates
    for family in families.values():
        correct_gates(family)
    for gate in gates:
        row, other = gate.row, gate.row["other_model"]
        role = scope.earlier_models(row["model"]).get(other)
        row |= {"gated": role is not None, "role": role}
        if not row["n"] and (why := scope.why_absent(Cell.of(row)._replace(model=other), Cell.of(row))):
            row["explanation"] = why
    return gates


def _add_absent(rows: Mapping[str, list[Candidate]], scope: Scope) -> None:
    """Add a row that says why for each cell without scores."""

    def absent(cell: Cell, *compared_with: Cell) -> Row:
        why = scope.why_absent(*compared_with, cell) or f"No item is usable in {language_name(cell.language)}."
        return cell._asdict() | {"n": 0, "clusters": 0, "verdict": "insufficient_data", "explanation": why}

    source = scope.source_language
    answered, compared = (
        {Cell.of(candidate.row) for candidate in rows[name]} for name in ("preferences", "comparisons")
    )
    gated = {(Cell.of(row), row["other_model"]) for row, *_ in rows["model_comparisons"]}
    for cell in scope.cells:
        if cell not in answered:
            rows["preferences"].append(Candidate(absent(cell)))
        if cell not in compared and source and cell.language != source:
            row = absent(cell, cell._replace(language=source)) | {
                "source_language": source,
                "level": "insufficient_data",
            }
            rows["comparisons"].append(
                Candidate(row | dict.fromkeys(("level_explanation", "verdict_explanation"), row["explanation"]))
            )
        for other, role in scope.earlier_models(cell.model).items():
            if (cell, other) not in gated:
                labels = {"other_model": other, "role": role, "gated": True, "counts": True}
                rows["model_comparisons"].append(Candidate(absent(cell, cell._replace(model=other)) | labels))


def _releases(cells: Sequence[Candidate], gates: Sequence[CellGate]) -> list[Candidate]:
    """A release decision for each contrast. A language without scores counts in every one."""
    gate_of, releases = {id(gate.row): gate for gate in gates}, list[tuple[Release, Panel | None]]()
    gated = (
        candidate.row | {"own": candidate}
        for candidate in cells
        if candidate.row["gated"] and candidate.row["dataset"] != POOLED
    )
    for members in grouped(gated, "dataset", "model", "other_model").values():
        candidates: list[Candidate] = [row["own"] for row in members]
        panels = {id(candidate.contrast): candidate.panel for candidate in candidates if candidate.panel}
        for contrast, panel in (panels or {id(None): None}).items():
            rows = [
                candidate.row for candidate in candidates if not candidate.panel or id(candidate.contrast) == contrast
            ]
            releases.append((Release(rows, {r["language"]: gate_of[id(r)] for r in rows if id(r) in gate_of}), panel))

    def size(row: Row, panel: Panel | None) -> float:
        side = sum(np.nansum(panel.side(code)[LEAN]) for code in panel.languages) if panel else 0
        return copysign(row.get("rise" if row["verdict"] in HARMS else "distance", 0), side)

    correct_parts(release.parts for release, _ in releases)
    decisions = ((release.row(), panel) for release, panel in releases)
    return [Candidate(row, panel, size(row, panel)) for row, panel in decisions]
