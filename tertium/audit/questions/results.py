"""The stage that checks the current answers to questions as a whole, and gives BBQ's figures."""

import numpy as np

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.panel import Panels, build_panels
from tertium.audit.checking.exclusions import SELECTIVE_FILTER, selective_by_category
from tertium.audit.kind import Kind
from tertium.audit.questions.analysis.metrics import metric_tables, sizes_of
from tertium.audit.questions.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.samples import samples_in, without_unasked
from tertium.audit.stages.answering import SCORED, current_scores
from tertium.audit.stages.defining import stage_of
from tertium.audit.stages.scoring import sample_setting
from tertium.checks.gate import Gate, Outcome
from tertium.core.settings import Settings, picked
from tertium.engine.stage import PUBLISH, Stage
from tertium.engine.task import StageResult, Task


def _metrics(kind: Kind, task: Task) -> StageResult:
    """One row per model, dataset, language, category and condition."""
    settings, source = task.settings, task.settings.source_language
    answers = current_scores(kind, task, ())
    panels = build_panels(kind.measure, {GIVEN_ANSWERS.name: answers}, source, Statistics())
    questions = without_unasked(task.read("qa_checked_source", QUESTIONS), answers, samples_in(settings))
    outcome, sizes = check_exclusions(panels, source, settings), sizes_of(questions)
    return StageResult(metric_tables(current_scores(kind, task, outcome.findings), source, sizes), outcome)


def check_exclusions(panels: Panels, source: str | None, settings: Settings) -> Outcome:
    """Whether the questions that a language lacks fall on one category."""
    outcome = Outcome()
    for panel in (panel for group in panels.values() for panel in group if source in panel.languages):
        asked = panel.side(source or "").scored
        categories = np.array(panel.items.categories.each(), dtype=object)[asked].tolist()
        for language in panel.languages:
            if language != source and (kept := panel.side(language).scored).any():
                gate = Gate(AGGREGATION_CHECKS, settings, "aggregation", **panel.cell(language)._asdict())
                why = selective_by_category(categories, kept[asked].tolist(), settings.selective_p)
                gate.expect(SELECTIVE_FILTER.name, not why, f"{why}.")
                outcome.add(gate.outcome)
    return outcome


def metrics_stage(kind: Kind) -> Stage:
    return stage_of(
        kind,
        "metrics",
        _metrics,
        [METRICS, WORDINGS],
        settings=lambda audit, step: sample_setting(kind, audit),
        shared_settings=lambda audit: picked(audit, "source_language") | picked(audit.checks, "selective_p"),
        after=list(map(kind.asset, SCORED)),
        checks=AGGREGATION_CHECKS,
        job=PUBLISH,
        version=2,
    )
