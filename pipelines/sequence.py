"""The order of one run's batches: the source language first, with the rechecks and the rounds between them."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tertium.audit.config import Audit
from tertium.audit.kind import MODELS_JOB, SCORES_JOB
from tertium.audit.rounds.interim import source_warnings, stored_tables
from tertium.audit.rounds.rounds import ModelChanged, Rounds
from tertium.audit.samples import forget_unfinished
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.stages.rechecking import has_changed, hosted_models
from tertium.core.errors import TertiumError
from tertium.core.progress import notice
from tertium.engine.graph import Batch, Selection
from tertium.engine.plan import Plan
from tertium.models.served import Served
from tertium.registry import KINDS
from tertium.store.output import Output, Step

LONG_ASKING_S = 600  # after which a hosted model is rechecked at the end too


def rechecked_models(audit: Audit, chosen: Selection) -> list[AuditedModel]:
    selected = {step.model for batch in Plan(audit).batches(chosen) for step in batch.steps}
    return [model for model in hosted_models(audit) if model.name in selected]


class Watch:
    """Rechecks the hosted models of one run."""

    def __init__(self, audit: Audit, chosen: Selection) -> None:
        self._audit, self.refresh, self.errors = audit, uuid.uuid4().hex, list[str]()
        self.models = rechecked_models(audit, chosen)

    def recheck(self, refresh: str | None) -> bool:
        """Return whether any model has changed. A failed recheck is an error, since the results may no longer hold."""
        before = self.changes()
        for model in self.models:
            try:
                has_changed(self._audit, KINDS, model, refresh)
            except TertiumError as error:
                self.errors.append(
                    f"The recheck of {model.name} failed: {error}\n"
                    "To use its stored replies without asking it, set recheck = false."
                )
                notice(self.errors[-1])
        return self.changes() != before

    def changes(self) -> list[list[str]]:
        return [Served(model, Output(self._audit.output).cache).changes() for model in self.models]


def in_sequence(audit: Audit, chosen: Selection, watch: Watch) -> Iterator[Batch]:
    """Run each batch before taking the next. If a hosted model changes during scoring, scoring restarts once."""
    plan = Plan(audit)
    *work, publication = plan.batches(chosen)
    models, scores = ([batch for batch in work if batch.job == job] for job in (MODELS_JOB, SCORES_JOB))
    source = [batch for batch in scores if batch.steps[0].language == audit.source_language]
    others, items = [b for b in scores if b not in source], [b for b in work if b.job not in (MODELS_JOB, SCORES_JOB)]
    early = _needed_first(plan, chosen, watch, _steps(others))
    later = [batch for batch in items if others and early.isdisjoint(batch.steps)]
    yield from (batch for batch in items if batch not in later)
    watch.recheck(watch.refresh)
    for is_first in (True, False):
        before, began = watch.changes(), time.monotonic()
        yield from models
        rounds, is_compared = Rounds(audit, KINDS, _steps(scores), watch.refresh), is_first and _is_due(audit, others)
        if rounds.are_needed:
            with suppress(ModelChanged):
                _tell(rounds.ask_source() if is_compared else ())
            yield from later * is_first
            with suppress(ModelChanged):
                if watch.changes() == before:
                    rounds.ask()
                    yield from scores
        else:
            if scores and not Rounds(audit, KINDS, plan.steps(), watch.refresh).are_needed:
                forget_unfinished(plan.output)
            yield from source
            _tell(_stored_warnings(audit, _steps(source), _steps(others)) if is_compared else ())
            yield from later * is_first
            yield from others
        if time.monotonic() - began > LONG_ASKING_S and watch.changes() == before:
            watch.recheck(None)
        if watch.changes() == before:
            break
    yield publication


def _steps(batches: Sequence[Batch]) -> list[Step]:
    return [step for batch in batches for step in batch.steps]


def _is_due(audit: Audit, batches: Sequence[Batch]) -> bool:
    return any(map(Plan(audit).is_due, _steps(batches)))


def _needed_first(plan: Plan[Audit], chosen: Selection, watch: Watch, others: Sequence[Step]) -> set[Step]:
    """What the source's scores need, and the items of the languages whose stored replies a recheck draws on."""
    names = {model.name for model in watch.models}
    asked = {step.language or "" for step in others if step.model in names and plan.header(step)}
    return set(_steps(plan.batches(Selection(chosen.models, (plan.audit.source_language, *asked)))))


def _stored_warnings(audit: Audit, source: Sequence[Step], others: Sequence[Step]) -> list[str]:
    """For the models that are still to be scored in another language."""
    plan = Plan(audit)
    due = {(step.asset, step.model) for step in others if plan.is_due(step)}
    return [
        sentence
        for kind in KINDS
        if (kind_steps := [step for step in source if (kind.asset("scores"), step.model) in due])
        for sentence in source_warnings(plan, kind, stored_tables(plan, kind, kind_steps), {})
    ]


def _tell(sentences: Sequence[str]) -> None:
    for sentence in sentences:
        notice(sentence)
