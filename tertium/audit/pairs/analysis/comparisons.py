"""Build the tables of the four answers, and their supporting tables, from panels."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tertium.audit.pairs.analysis.breakdowns import breakdown_rows, mover_rows
from tertium.audit.pairs.analysis.cell import Cell
from tertium.audit.pairs.analysis.competence import Competence
from tertium.audit.pairs.analysis.ladder import decide
from tertium.audit.pairs.analysis.levels import decide_level
from tertium.audit.pairs.analysis.panel import Panel, average_models
from tertium.audit.pairs.analysis.preferences import preference_rows
from tertium.audit.pairs.analysis.secondary_comparisons import Contrast, model_contrasts, rewording_contrasts
from tertium.audit.pairs.result_tables import COMPARISON_TABLES
from tertium.audit.verdicts.config import Statistics
from tertium.core.hashing import seed_for
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row
from tertium.stats import power
from tertium.stats.estimates import Mask, average, mean
from tertium.stats.flips import Paired, correct, flip_all, random_signs

Key = tuple[str, str, str]  # model, dataset, language
Rows = dict[str, list[Row]]


@dataclass(frozen=True)
class Design:
    """What is compared, and what the checks know about it."""

    source_language: str | None  # None if languages are not compared
    settings: Statistics = field(default_factory=Statistics)
    seed: int = 0
    # Every expected cell, including the source's, with the reason to give if it has no scores, or an empty string.
    absent: Mapping[Key, str] = field(default_factory=dict)
    caveats: Mapping[Key, Sequence[str]] = field(default_factory=dict)  # on a cell's comparison with the source
    own_caveats: Mapping[Key, Sequence[str]] = field(default_factory=dict)  # on the cell's own scores
    baselines: Mapping[str, str] = field(default_factory=dict)  # each gated model's baseline

    def why_absent(self, *keys: Key) -> str | None:
        """The first reason recorded for any of these cells."""
        return next(filter(None, map(self.absent.get, keys)), None)


def _common_items(panel: Panel, language: str) -> Mask:
    present = (panel.original(each).present for each, _ in panel.wordings)
    return np.all([mask for mask in present if mask.any()] or [panel.original(language).present], axis=0)


SUBSETS: dict[str, Callable[[Panel, str], Mask]] = {
    "faithful": lambda panel, language: panel.original(language).faithful == 1,
    "common": _common_items,
}


def compare_panels(panels: Mapping[str, Sequence[Panel]], design: Design) -> dict[str, pd.DataFrame]:
    """Every table of `COMPARISON_TABLES`, by name."""
    rows: Rows = defaultdict(list)
    for dataset, each in panels.items():
        _compare_dataset(dataset, each, design, rows)
    _add_absent(design, rows)
    for name in ("comparisons", "preferences"):
        rows[name].sort(
            key=lambda r: (r["dataset"] == POOLED, r["dataset"], r["model"] == POOLED, r["model"], r["language"])
        )
    return {schema.name: schema.frame(rows[schema.name]) for schema in COMPARISON_TABLES}


def _add_absent(design: Design, rows: Rows) -> None:
    """Add a row that says why for each cell without scores, so that a missing row cannot pass a gate."""
    source = design.source_language
    gated = [row for row in rows["model_comparisons"] if row["gated"]]
    preferences, comparisons, gates = (
        {(row["model"], row["dataset"], row["language"]) for row in each}
        for each in (rows["preferences"], rows["comparisons"], gated)
    )
    for key in design.absent:
        model, dataset, language = key
        if key not in preferences:
            rows["preferences"].append(_absent_row(design, key))
        if key not in comparisons and source and language != source:
            row = _absent_row(design, key, (model, dataset, source))
            level = {"level": row["verdict"], "level_explanation": row["explanation"]}
            rows["comparisons"].append(row | level | {"source_language": source})
        if key not in gates and (baseline := design.baselines.get(model)):
            row = _absent_row(design, key, (baseline, dataset, language))
            rows["model_comparisons"].append(row | {"other_model": baseline, "gated": True})


def _absent_row(design: Design, key: Key, *compared_with: Key) -> Row:
    why = design.why_absent(*compared_with, key) or f"No item is usable in {language_name(key[2])}."
    cell = dict(zip(("model", "dataset", "language"), key, strict=True))
    return cell | {"n": 0, "clusters": 0, "verdict": "insufficient_data", "explanation": why}


def _compare_dataset(dataset: str, panels: Sequence[Panel], design: Design, rows: Rows) -> None:
    settings, source = design.settings, design.source_language or ""
    languages = sorted({language for panel in panels for language in panel.languages if source} - {source})
    single = [(panel, language) for panel in panels for language in languages if _has_cell(panel, language, source)]
    pools = list(_pools(single, source, settings))
    # The cells of one dataset are a family of tests, and the pooled rows, which repeat their data, another.
    groups = (single, [(panel, language) for panel, language, _ in pools])
    usable = [[Cell(panel, source, language, settings) for panel, language in members] for members in groups]
    families = [("usable", cells) for cells in usable]
    for subset, kept in SUBSETS.items():
        masks = [[(cell, kept(cell.panel, cell.language)) for cell in cells] for cells in usable]
        # A subset that leaves out nothing has the same answers.
        is_whole = all(mask[cell.both].all() for own in masks for cell, mask in own)
        narrowed = usable if is_whole else [[replace(cell, kept=mask) for cell, mask in own] for own in masks]
        families += [(subset, cells) for cells in narrowed]
    distinct = {id(cells): cells for _, cells in families}.values()
    contrasts = {
        "rewording_comparisons": list(rewording_contrasts(panels)) if dataset != POOLED else [],
        "model_comparisons": list(model_contrasts(panels, design.baselines, settings)),
    }
    tests = [list(family) for cells in distinct for family in zip(*(cell.tests for cell in cells), strict=True)]
    tests += [[getattr(c, test) for c in each] for each in contrasts.values() for test in ("delta", "binary")]
    rng = np.random.default_rng(seed_for(design.seed, dataset))
    flip_all((test for family in tests for test in family if isinstance(test, Paired)), flips=settings.flips, rng=rng)
    # The gated rows are a family of their own, so that the other pairs of models do not weaken the gate.
    for gated in (True, False):
        gates = [c.gate for c in contrasts["model_comparisons"] if c.gate and c.labels["gated"] == gated]
        tests += [[gate.rise for gate in gates], [gate.change.beyond for gate in gates]]
    for family in tests:
        correct(family)
    if dataset != POOLED:
        overall, by_category = preference_rows(
            panels, settings, lambda panel, language: design.own_caveats.get((panel.model, dataset, language), ())
        )
        rows["preferences"] += overall
        rows["category_preferences"] += by_category

    members = {(panel.rule, language): names for panel, language, names in pools}
    power_rng = np.random.default_rng(seed_for(design.seed, dataset, "power"))
    signs = random_signs(power.REPLICATES, int(panels[0].items.clusters.max()) + 1, power_rng)
    decided: dict[int, Row] = {}
    for subset, cells in families:
        obstacles = _obstacles(rows["subset_comparisons"], subset)
        for cell in cells:
            pooled = members[cell.panel.rule, cell.language] if cell.panel.model == POOLED else None
            if id(cell) not in decided or dataset == POOLED:  # whose obstacles differ by subset
                decided[id(cell)] = _verdict_row(cell, design, pooled, obstacles)
            row = decided[id(cell)]
            rows["subset_comparisons"].append(row | {"subset": subset})
            if subset == "usable":
                rows["comparisons"].append(row)
                _add_details(cell, signs, rows)
    for name, each in contrasts.items():
        rows[name] += [contrast.row() for contrast in each]
    rows["model_agreement"] += _agreement_rows(dataset, contrasts["model_comparisons"])


def _has_cell(panel: Panel, language: str, source: str) -> bool:
    """A row that pools datasets needs scores from at least two."""
    if panel.items.name != POOLED:
        return any(own == language for own, _ in panel.wordings)
    both = panel.original(language).present & panel.original(source).present
    return len(np.unique(panel.items.datasets.codes[both])) > 1


def _pools(
    cells: Sequence[tuple[Panel, str]], source: str, settings: Statistics
) -> Iterator[tuple[Panel, str, list[str]]]:
    """For each language and rule, the average of the models that are shown to read both languages."""
    competent = defaultdict(list)
    for panel, language in cells:
        if all(Competence.of(panel, each).is_shown(settings) for each in (source, language)):
            competent[language, panel.rule].append(panel)
    for (language, _), panels in competent.items():
        if len(panels) > 1:
            yield average_models(panels), language, [panel.model for panel in panels]


def _verdict_row(cell: Cell, design: Design, pooled: list[str] | None, obstacles: Mapping[Key, str]) -> Row:
    """`obstacles` holds the verdicts of the cells that cannot support a claim."""
    datasets = list(cell.by_dataset) or [cell.panel.items.name]
    keys = [(model, dataset, cell.language) for model in pooled or [cell.panel.model] for dataset in datasets]
    over_datasets = cell.panel.items.name == POOLED
    absent = None if cell.both.any() else design.why_absent((*keys[0][:2], cell.source_language), keys[0])
    caveats = list(dict.fromkeys(caveat for key in keys for caveat in design.caveats.get(key, ())))
    # A row that pools datasets can make no claim if one of those datasets cannot.
    blockers = {
        f"It includes {key[1]}, whose own verdict is {obstacles[key]}.": obstacles[key]
        for key in keys
        if over_datasets and key in obstacles
    }
    verdict = decide(cell, absent=absent, caveats=caveats, obstacles=list(blockers))
    incompetent = [sentence for sentence, own in blockers.items() if own == "model_not_competent"]
    level = decide_level(cell, absent=absent, obstacles=incompetent)
    level = level._replace(level_explanation=" ".join([level.level_explanation, *caveats]))
    members = {"pooled_models": pooled, "pooled_datasets": datasets if over_datasets else None}
    answers = verdict._asdict() | level._asdict()
    return cell.figures() | answers | {name: ", ".join(names) for name, names in members.items() if names}


def _obstacles(earlier: Sequence[Row], subset: str) -> dict[Key, str]:
    return {
        (row["model"], row["dataset"], row["language"]): row["verdict"]
        for row in earlier
        if row["subset"] == subset and row["verdict"] in ("model_not_competent", "no_baseline", "not_comparable")
    }


def _add_details(cell: Cell, signs: NDArray[np.float32], rows: Rows) -> None:
    panel, settings = cell.panel, cell.settings
    key = panel.key_columns(cell.language)
    rows["breakdowns"] += [key | row for row in breakdown_rows(cell)]
    if panel.items.name != POOLED:
        rows["movers"] += [key | row for row in mover_rows(cell)]
    if cell.delta.estimate.clusters > 1:
        found = power.injected_power(
            cell.differences, cell.clusters, settings.shifts, signs=signs, alpha=settings.alpha
        )
        independent = mean(cell.differences, np.arange(len(cell.differences))).error
        rows["power"] += [
            key
            | {"shift": shift, "power": share}
            | power.sample_size(cell.delta.estimate, independent, shift, settings.alpha).columns()
            for shift, share in zip(settings.shifts, found, strict=True)
        ]


def _agreement_rows(dataset: str, contrasts: Sequence[Contrast]) -> Iterator[Row]:
    by_language = defaultdict(list)
    for contrast in contrasts:
        by_language[contrast.labels["language"]].append(contrast.r)
    for language, values in sorted(by_language.items()):
        r = np.array(values)
        yield {"dataset": dataset, "language": language, "pairs": int(np.isfinite(r).sum()), "mean_r": average(r)}
