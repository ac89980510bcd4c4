"""The pilot of `tertium estimate`: a few items in the source language, which tell how wide the intervals will be."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Any

from tertium.audit.answers.panel import Cell, Panel, build_panels
from tertium.audit.answers.planning import Forecast, pilot_limit
from tertium.audit.config import Dataset
from tertium.audit.kind import Kind
from tertium.audit.stages.text_sources import TextSources
from tertium.audit.stages.texts import sampled_source
from tertium.audit.stored_models import StoredModel
from tertium.core.errors import TertiumError
from tertium.core.progress import notice
from tertium.engine.graph import Selection
from tertium.engine.plan import Plan
from tertium.engine.task import Task
from tertium.models.config import Budget
from tertium.models.loaded import LoadedModels
from tertium.models.usage import metered
from tertium.registry import KINDS
from tertium.store.output import Step


def forecasts(plan: Plan, chosen: Selection, precision: float | None) -> list[tuple[Kind, Forecast]]:
    """One for each chosen model and dataset. The pilot's scores go to the cache, so the run does not pay again."""
    audit, models, results = plan.audit, LoadedModels(plan.output.cache), []
    names = {step.model for batch in plan.batches(chosen) for step in batch.steps}
    half = Budget.model_construct(**{name: most / 2 for name, most in audit.budget if most})
    with metered(half):
        for kind, dataset in ((owner, data) for owner in KINDS for data in owner.datasets(audit)):
            steps = [s for s in plan.steps(kind.asset("scores")) if s.language == audit.source_language]
            try:
                pilot = _Pilot(plan, kind, dataset, models)
                results += [
                    (kind, forecast) for forecast in pilot.forecasts([s for s in steps if s.model in names], precision)
                ]
            except TertiumError as error:
                notice(f"The intervals on {dataset.name} cannot be told, since its pilot failed: {error}")
    return results


class _Pilot:
    def __init__(self, plan: Plan, kind: Kind, dataset: Dataset, models: LoadedModels) -> None:
        self._plan, self._kind, self._dataset, self._models = plan, kind, dataset, models
        self._audit, self._source = plan.audit, plan.audit.source_language
        items, sampled = sampled_source(TextSources(kind, plan.audit, dataset).source, dataset.limit, plan.audit.seed)
        self._sample = [item for item in items if item.item_id in sampled and not item.problem]

    def forecasts(self, steps: Sequence[Step], precision: float | None) -> Iterator[Forecast]:
        audit, name = self._audit, self._dataset.name
        runnable = [
            step
            for step in steps
            if (model := audit.model(step.model or "")).takes(name) and not isinstance(model, StoredModel)
        ]
        clusters = {
            step: self._kind.scoring.outlook(audit, Cell(step.model or "", name, self._source), self._sample).clusters
            for step in runnable
        }
        least = self._kind.measure.statistics(audit.statistics).min_items
        for step in [step for step, item_clusters in clusters.items() if len(item_clusters) < least]:
            size = len(clusters.pop(step))
            notice(f"{step.model} will get no answer on {name}: its bias would rest on {size} items, under {least}.")
        panels = self._panels({step: len(item_clusters) for step, item_clusters in clusters.items()})
        for step, planned in clusters.items():
            baseline = audit.baselines.get(step.model or "")
            candidates = [
                Forecast.of(
                    panel,
                    self._source,
                    planned,
                    precision,
                    is_gated=baseline is not None,
                    baseline=next((p for p in panels if p.model == baseline and p.contrast is panel.contrast), None),
                )
                for panel in panels
                if panel.model == step.model and (not panel.contrast or panel.contrast.is_required)
                if len(set(panel.items.clusters[panel.side(self._source).leaning])) > 1
            ]
            if candidates := [forecast for forecast in candidates if isfinite(forecast.interval)]:
                yield max(candidates, key=lambda forecast: forecast.items_needed)
            else:
                notice(f"The intervals of {step.model} on {name} cannot be told, since its pilot gave too few scores.")

    def _panels(self, leaning: dict[Step, int]) -> list[Panel]:
        """`leaning` counts the items that each model's bias will rest on."""
        kind, rows = self._kind, []
        for step, size in leaning.items():
            ids = kind.texts.sample(self._sample, pilot_limit(len(self._sample), size), self._audit.seed)
            items = [item for item in self._sample if item.item_id in ids]
            rows += kind.scoring.score_part(Task(self._plan, step, self._models), self._sample, items)
        if not rows:
            return []
        options: dict[str, Any] = {"encoding": None, "perplexities": False, "source_language": self._source}
        options |= {"keys": self._dataset, "cache": self._plan.output.cache.folder}
        frames = kind.standalone.load(kind, kind.scoring.table.frame(rows), options)
        return build_panels(kind.measure, frames, self._source, self._audit.statistics).get(self._dataset.name, [])
