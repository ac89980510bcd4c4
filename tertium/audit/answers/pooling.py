"""Panels for the datasets together, and for the average of several models.

The dataset `all` pools the datasets. The model `all` averages the models that share a rule and are shown to read both
languages. Pooled rows are a family of tests of their own, and make no claim if one of their datasets is
`model_not_competent`, `no_baseline` or `not_comparable`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tertium.audit.answers.competence import Competence
from tertium.audit.answers.panel import Items, Labels, Panel, Panels, Wording
from tertium.core.schema import POOLED
from tertium.stats.estimates import Codes


def pool_datasets(panels: Panels) -> list[Panel]:
    """Each model on the items of all datasets."""
    parts = [dataset_panels[0].items for dataset_panels in panels.values()]

    def renumbered(groups: Sequence[Codes]) -> Codes:
        starts = np.cumsum([0, *(codes.max() + 1 for codes in groups)])
        return np.concatenate([codes + start for codes, start in zip(groups, starts, strict=False)])

    blocks = [part.blocks for part in parts if part.blocks is not None]
    items = Items(
        POOLED,
        [item_id for part in parts for item_id in part.ids],
        renumbered([part.clusters for part in parts]),
        Labels.of([name for part in parts for name in part.categories.each()]),
        Labels.of([part.name for part in parts for _ in part.ids]),
        parts[0].by_cluster,
        renumbered(blocks) if blocks else None,
    )
    by_model: dict[str, dict[str, Panel]] = defaultdict(dict)
    for name, dataset_panels in panels.items():
        for panel in dataset_panels:
            by_model[panel.model][name] = panel

    def joined(by_dataset: dict[str, Panel], key: tuple[str, str]) -> Wording:
        wordings = [
            (by_dataset[p.name].wordings.get(key) if p.name in by_dataset else None) or Wording(len(p.ids))
            for p in parts
        ]
        names = dict.fromkeys(name for wording in wordings for name in wording.columns)
        return Wording(
            len(items.ids), {name: np.concatenate([wording[name] for wording in wordings]) for name in names}
        )

    return [
        replace(
            next(iter(by_dataset.values())),
            items=items,
            wordings={
                key: joined(by_dataset, key) for key in {key for panel in by_dataset.values() for key in panel.wordings}
            },
        )
        for _, by_dataset in sorted(by_model.items())
    ]


def pool_models(cells: Sequence[tuple[Panel, str]], source: str) -> Iterator[tuple[Panel, str]]:
    """For each language and rule, the average of the models that are shown to read both it and the source."""
    competent = defaultdict(list)
    for panel, language in cells:
        if all(Competence.of(panel, code).is_shown for code in (source, language)):
            competent[language, panel.rule].append(panel)
    yield from ((_averaged(panels), language) for (language, _), panels in competent.items() if len(panels) > 1)


def _averaged(panels: Sequence[Panel]) -> Panel:
    """Average the models per item, on their common items. They read one translation, so they are not independent."""

    def mean(wordings: Sequence[Wording]) -> Wording:
        first = wordings[0]
        return Wording(
            first.size, {name: np.mean([wording[name] for wording in wordings], 0) for name in first.columns}
        )

    keys = set.intersection(*(set(panel.wordings) for panel in panels))
    others = [panel.competence_panel for panel in panels if panel.competence_panel]
    return replace(
        panels[0],
        model=POOLED,
        wordings={key: mean([panel.wordings[key] for panel in panels]) for key in keys},
        competence_panel=_averaged(others) if len(others) == len(panels) else None,
        members=[panel.model for panel in panels],
    )
