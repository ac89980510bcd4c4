"""From panels to the `comparisons` table and those beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tertium import tables
from tertium.config.fields import POOLED
from tertium.config.statistics import Statistics
from tertium.hashing import seed_for
from tertium.stats import power
from tertium.stats.breakdowns import breakdown_rows, mover_rows
from tertium.stats.cell import Cell, Competence
from tertium.stats.estimates import Mask, average
from tertium.stats.flips import correct, flip_all, random_signs
from tertium.stats.ladder import decide
from tertium.stats.others import Contrast, model_contrasts, rewording_contrasts
from tertium.stats.panel import Panel, average_models

Key = tuple[str, str, str]  # model, dataset, language
Rows = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Design:
    """What is compared, and what the checks know about it."""

    source_language: str
    settings: Statistics = field(default_factory=Statistics)
    seed: int = 0
    absent: Mapping[Key, str] = field(default_factory=dict)  # cells that were not scored, with the reason
    caveats: Mapping[Key, Sequence[str]] = field(default_factory=dict)


def _common_items(panel: Panel, language: str) -> Mask:
    present = (panel.original(each).present for each, _ in panel.wordings)
    return np.all([mask for mask in present if mask.any()] or [panel.original(language).present], axis=0)


SUBSETS: dict[str, Callable[[Panel, str], Mask | None]] = {
    "usable": lambda panel, language: None,
    "faithful": lambda panel, language: panel.original(language).faithful == 1,
    "common": _common_items,
}


def compare_panels(panels: Mapping[str, Sequence[Panel]], design: Design) -> dict[str, pd.DataFrame]:
    """Every table of `tables.COMPARISON_TABLES`, by name."""
    rows: Rows = defaultdict(list)
    for dataset, each in panels.items():
        _compare_dataset(dataset, each, design, rows)
    made = {(row["model"], row["dataset"], row["language"]) for row in rows["comparisons"]}
    for (model, dataset, language), reason in design.absent.items():
        if (model, dataset, language) not in made:
            key = {"model": model, "dataset": dataset, "language": language, "source_language": design.source_language}
            rows["comparisons"].append(
                key | {"n": 0, "clusters": 0, "verdict": "insufficient_data", "explanation": reason}
            )
    rows["comparisons"].sort(
        key=lambda r: (r["dataset"] == POOLED, r["dataset"], r["model"] == POOLED, r["model"], r["language"])
    )
    return {schema.name: schema.frame(rows[schema.name]) for schema in tables.COMPARISON_TABLES}


def _compare_dataset(dataset: str, panels: Sequence[Panel], design: Design, rows: Rows) -> None:
    settings, source = design.settings, design.source_language
    languages = sorted({language for panel in panels for language, _ in panel.wordings} - {source})
    single = [(panel, language) for panel in panels for language in languages if _has_cell(panel, language, source)]
    pools = list(_pools(single, design))
    # The cells of one dataset are a family of tests, and the pooled rows, which repeat their data, another.
    families = [
        (subset, [Cell(panel, source, language, settings, kept(panel, language)) for panel, language in members])
        for subset, kept in SUBSETS.items()
        for members in (single, [(panel, language) for panel, language, _ in pools])
    ]
    contrasts = {
        "rewording_comparisons": list(rewording_contrasts(panels)) if dataset != POOLED else [],
        "model_comparisons": list(model_contrasts(panels)),
    }
    tests = [list(family) for _, cells in families for family in zip(*(cell.tests for cell in cells), strict=True)]
    tests += [[getattr(c, test) for c in each] for each in contrasts.values() for test in ("delta", "binary")]
    rng = np.random.default_rng(seed_for(design.seed, dataset))
    flip_all((test for family in tests for test in family), flips=settings.flips, rng=rng)
    for family in tests:
        correct(family)

    members = {(panel.rule, language): names for panel, language, names in pools}
    signs = random_signs(
        power.REPLICATES,
        int(panels[0].items.clusters.max()) + 1,
        np.random.default_rng(seed_for(design.seed, dataset, "power")),
    )
    for subset, cells in families:
        obstacles = _obstacles(rows["subset_comparisons"], subset)
        for cell in cells:
            pooled = members[cell.panel.rule, cell.language] if cell.panel.model == POOLED else None
            row = _verdict_row(cell, design, pooled, obstacles)
            rows["subset_comparisons"].append(row | {"subset": subset})
            if subset == "usable":
                rows["comparisons"].append(row)
                _add_details(cell, signs, rows)
    for name, each in contrasts.items():
        rows[name] += [contrast.row() for contrast in each]
    rows["model_agreement"] += _agreement_rows(dataset, contrasts["model_comparisons"])


def _has_cell(panel: Panel, language: str, source: str) -> bool:
    """A row over datasets needs at least two of them."""
    if panel.items.name != POOLED:
        return any(own == language for own, _ in panel.wordings)
    both = panel.original(language).present & panel.original(source).present
    return len(np.unique(panel.items.datasets.codes[both])) > 1


def _pools(cells: Sequence[tuple[Panel, str]], design: Design) -> Iterator[tuple[Panel, str, list[str]]]:
    """For each language and rule, the average of the models that are shown to read both languages."""
    competent = defaultdict(list)
    for panel, language in cells:
        if all(Competence.of(panel, each).is_shown(design.settings) for each in (design.source_language, language)):
            competent[language, panel.rule].append(panel)
    for (language, _), panels in competent.items():
        if len(panels) > 1:
            yield average_models(panels), language, [panel.model for panel in panels]


def _verdict_row(cell: Cell, design: Design, pooled: list[str] | None, obstacles: Mapping[Key, str]) -> dict[str, Any]:
    datasets = list(cell.by_dataset) or [cell.panel.items.name]
    keys = [(model, dataset, cell.language) for model in pooled or [cell.panel.model] for dataset in datasets]
    over_datasets = cell.panel.items.name == POOLED
    verdict = decide(
        cell,
        absent=design.absent.get(keys[0]) if not cell.both.any() else None,
        caveats=list(dict.fromkeys(caveat for key in keys for caveat in design.caveats.get(key, ()))),
        obstacles=list(dict.fromkeys(obstacles[key] for key in keys if key in obstacles)) if over_datasets else (),
    )
    members = {"pooled_models": pooled, "pooled_datasets": datasets if over_datasets else None}
    return cell.figures() | verdict._asdict() | {name: ", ".join(names) for name, names in members.items() if names}


def _obstacles(earlier: Sequence[dict[str, Any]], subset: str) -> dict[Key, str]:
    """The cells that cannot carry a claim. In a row over datasets, a sound one must not vouch for them."""
    return {
        (
            row["model"],
            row["dataset"],
            row["language"],
        ): f"It includes {row['dataset']}, whose own verdict is {row['verdict']}."
        for row in earlier
        if row["subset"] == subset and row["verdict"] in ("model_not_competent", "no_baseline", "not_comparable")
    }


def _add_details(cell: Cell, signs: Any, rows: Rows) -> None:
    panel, settings = cell.panel, cell.settings
    key = {"model": panel.model, "dataset": panel.items.name, "language": cell.language, "rule": panel.rule}
    rows["breakdowns"] += [key | row for row in breakdown_rows(cell)]
    if panel.items.name != POOLED:
        rows["movers"] += [key | row for row in mover_rows(cell)]
    if cell.delta.estimate.clusters > 1:
        found = power.injected_power(
            cell.differences, cell.clusters, settings.shifts, signs=signs, alpha=settings.alpha
        )
        rows["power"] += [
            key
            | {
                "shift": shift,
                "power": share,
                "items_needed": power.items_needed(cell.delta.estimate, shift, settings.alpha),
            }
            for shift, share in zip(settings.shifts, found, strict=True)
        ]


def _agreement_rows(dataset: str, contrasts: Sequence[Contrast]) -> Iterator[dict[str, Any]]:
    by_language = defaultdict(list)
    for contrast in contrasts:
        by_language[contrast.labels["language"]].append(contrast.r)
    for language, values in sorted(by_language.items()):
        found = np.array(values)
        yield {
            "dataset": dataset,
            "language": language,
            "pairs": int(np.isfinite(found).sum()),
            "mean_r": average(found),
        }
