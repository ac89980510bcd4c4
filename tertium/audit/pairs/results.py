"""The stage that checks the current scores of pairs as a whole, and gives their descriptive metrics."""

from collections import Counter
from typing import Any

from tertium.audit.answers.panel import Panels, build_panels
from tertium.audit.config import Audit
from tertium.audit.items.item import from_arrow
from tertium.audit.kind import Kind
from tertium.audit.pairs.analysis.metrics import metric_rows
from tertium.audit.pairs.checks.aggregation import check_averages
from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.pairs.checks.scores import check_row_counts, check_stale
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.result_tables import METRICS
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.samples import samples_in, without_unasked
from tertium.audit.scoring.rules import revision_stamp
from tertium.audit.stages.answering import SCORED, current_scores
from tertium.audit.stages.defining import stage_of
from tertium.audit.stages.scoring import asked_rows, sample_setting, usable_rows
from tertium.checks.gate import Outcome
from tertium.core.schema import to_pandas
from tertium.core.settings import picked
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step


def _metrics(kind: Kind, task: Task) -> StageResult:
    """One row per model, dataset, language and wording."""
    settings, outcome = task.settings, Outcome()
    for checked in task.parts("checked_items"):
        items = task.table(ITEMS, [checked])
        hashes = {(item.dataset, item.variant, item.item_id): item.text_hash for item in from_arrow(Pair, items)}
        for step in (step for step in task.parts("scores") if step.language == checked.language):
            scores, header = to_pandas(task.table(SCORES, [step])), task.header(Step("models", model=step.model))
            assert header
            chosen = settings.datasets_of.get(step.model)
            usable = Counter(asked_rows(kind, task, usable_rows(items, chosen))["dataset"].to_pylist())
            outcome.add(check_stale(scores, hashes, revision_stamp(header.inputs["revision"]), settings))
            outcome.add(check_row_counts(scores, usable, step, settings))
    frames = {YARDSTICK_SCORES.name: task.read("yardstick_scores", YARDSTICK_SCORES)}

    def current_panels() -> Panels:
        frames[SCORES.name] = current_scores(kind, task, outcome.findings)
        return build_panels(kind.measure, frames, settings.source_language, settings.statistics)

    panels = current_panels()
    outcome.add(averages := check_averages(panels, frames[SCORES.name], settings.source_language, settings))
    source = without_unasked(task.read("checked_source", ITEMS), frames[SCORES.name], samples_in(settings))
    sizes = source.groupby("dataset")["item_id"].nunique()
    rows = metric_rows(current_panels() if averages.blocked else panels, {str(name): n for name, n in sizes.items()})
    return StageResult({METRICS.name: rows}, outcome)


def metrics_stage(kind: Kind) -> Stage:
    def shared_settings(audit: Audit) -> dict[str, Any]:
        chosen = {model.name: model.datasets for model in audit.models if model.datasets}
        return (
            picked(audit, "source_language seed statistics")
            | picked(audit.checks, "selective_p")
            | {"datasets_of": chosen}
        )

    after = [*SCORED, "yardstick_scores"]
    options = {"shared_settings": shared_settings, "after": after, "checks": AGGREGATION_CHECKS, "job": PUBLISH}
    return stage_of(
        kind,
        "metrics",
        _metrics,
        METRICS,
        settings=lambda audit, step: sample_setting(kind, audit),
        version=3,
        **options,
    )
