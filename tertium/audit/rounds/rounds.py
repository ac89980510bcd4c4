"""The rounds of one run. Each takes every model and language to the same place in each dataset's order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tertium.audit.config import Audit
from tertium.audit.kind import Kind, Work
from tertium.audit.rounds.asker import Asker, Lane, uses_endpoint
from tertium.audit.rounds.interim import Pilot, panels_from, source_warnings
from tertium.audit.rounds.pace import Pace, Progress
from tertium.audit.rounds.precision import has_every_part, is_precise, looks
from tertium.audit.samples import BUDGET, FAILURE, PRECISION, Sample, is_gated, record_samples
from tertium.audit.stages.rechecking import has_changed, recheck_new_label
from tertium.audit.stages.scoring import work_of
from tertium.audit.stored_models import StoredModel
from tertium.core.errors import TertiumError, first_line
from tertium.core.progress import notice, notice_once
from tertium.engine.plan import Plan
from tertium.models.loaded import LoadedModels
from tertium.models.usage import METER, BudgetSpent
from tertium.store.output import Step

_LEAST_LABELLED = 40  # rows. In fewer, a label of the server's cannot be told from a request's own id.


class ModelChanged(Exception):
    """A hosted model changed behind its name, so the rounds so far do not count."""


class Reached(NamedTuple):
    shares: dict[Lane, float]
    unfinished: set[Lane]


class Rounds:
    def __init__(self, audit: Audit, kinds: Sequence[Kind], steps: Collection[Step], refresh: str) -> None:
        """`steps` are those that the run may make, and `refresh` names the run."""
        self._audit, self._kinds, self._steps, self._refresh = audit, kinds, steps, refresh
        self._models: dict[object, LoadedModels] = {}
        self._progress: dict[Step, Progress] = {}
        self._failed: set[str] = set()

    @property
    def are_needed(self) -> bool:
        """Whether anything could end the asking early."""
        if not (self._audit.budget.is_set or self._audit.statistics.precision):
            return False
        plan = Plan(self._audit)
        due = [(kind, step) for kind, _, step in self._due(plan)]
        if self._audit.statistics.precision:
            return bool(due)
        return any(uses_endpoint(plan, kind, step) for kind, step in due)

    def ask_source(self) -> list[str]:
        """Ask in the source language alone, within its part of the budget. Returns what the items cannot settle."""
        plan = Plan(self._audit)
        askers = self._askers(plan, self._audit.source_language)
        languages = len({step.language for step in self._steps} - {None})
        shares, _ = self._go(plan, askers, most=METER.spent + (1 - METER.spent) / (languages + 1))
        shares = {lane: shares.get(lane, 1) for asker in askers for lane in asker.lanes}
        self._ask([asker for asker in askers if not asker.is_paid], shares, 0)
        warnings = []
        for kind in self._kinds:
            kind_askers = [asker for asker in self._working(askers) if asker.kind is kind]
            pilots = {
                lane.dataset: _items(kind_askers, lane, shares)
                for asker in kind_askers
                if asker.is_main
                for lane in asker.lanes
            }
            with suppress(TertiumError):  # a grader failed, which its own step will say
                warnings += source_warnings(plan, kind, [asker.frames(shares) for asker in kind_askers], pilots)
        return warnings

    def ask(self) -> None:
        """Ask in every language, and record each dataset's sample for the steps that store the scores."""
        plan = Plan(self._audit)
        askers = self._askers(plan)
        reached = self._go(plan, askers)
        samples: dict[tuple[Kind, str], dict[str, Sample | None]] = defaultdict(dict)
        for asker in askers:
            for lane in asker.lanes:
                if lane.dataset not in (by_dataset := samples[asker.kind, lane.asset]):
                    by_dataset[lane.dataset] = self._sample(askers, lane, reached, asker.work.noun)
        for (kind, asset), by_dataset in samples.items():
            record_samples(self._audit, asset, kind.asset("checked_source"), by_dataset)
        self._progress.clear()
        for models in self._models.values():
            models.release()

    def _due(self, plan: Plan[Audit]) -> Iterator[tuple[Kind, Work, Step]]:
        """All the steps of each kind that has any left to do, since they share their samples."""
        for kind in self._kinds:
            due = [(work, step) for work in work_of(kind) for step in self._steps if step.asset == work.asset]
            if any(plan.is_due(step) for _, step in due):
                yield from ((kind, work, step) for work, step in due)

    def _askers(self, plan: Plan[Audit], language: str | None = None) -> list[Asker]:
        askers = []
        for kind, work, step in self._due(plan):
            model = self._audit.model(step.model or "")
            if language in (None, step.language) and not isinstance(model, StoredModel) and not plan.waits_for([step]):
                # Local models take turns in memory. A hosted one keeps what it has learned of its server.
                holder = (model.name, kind.name) if model.is_hosted else None
                models = self._models.setdefault(holder, LoadedModels(plan.output.cache))
                try:
                    askers.append(asker := Asker(plan, kind, work, step, models))
                except Exception as error:
                    self._leave_out(model.name, error)
                else:
                    asker.progress = self._progress.setdefault(step, asker.progress)
        return sorted(askers, key=lambda asker: self._audit.model_names.index(asker.model.name))

    def _go(self, plan: Plan[Audit], askers: Sequence[Asker], most: float = 1) -> Reached:
        """Go on until every lane is whole or precise, or until the share `most` of the budget is spent."""
        stoppable = self._stoppable(askers)
        left = stoppable | {lane for asker in askers if asker.is_paid for lane in asker.lanes}
        askers = [asker for asker in askers if asker.is_paid or stoppable.intersection(asker.lanes)]
        shares, share = dict.fromkeys(left, 0.0), 0.0
        pace = Pace(min((asker.smallest_share for asker in askers), default=1), is_ahead=most < 1)
        for look in looks(max((len(_items(askers, lane, shares).usable) for lane in stoppable), default=0)):
            while left and share < look:
                paying = [asker.progress for asker in self._working(askers) if asker.is_paid and left & {*asker.lanes}]
                if (target := pace.next(share, paying, most - METER.spent)) is None:
                    return Reached(shares, left)
                target = min(target, look)
                try:
                    self._ask(askers, shares | dict.fromkeys(left, target), target)
                except BudgetSpent as error:
                    if most >= 1:
                        notice(str(error))
                    return Reached(shares, left)
                shares, share = shares | dict.fromkeys(left, target), target
            if look < 1:
                left -= self._precise(plan, askers, dict.fromkeys(left & stoppable, share))
        return Reached(shares, set())

    def _stoppable(self, askers: Sequence[Asker]) -> set[Lane]:
        """The lanes that `precision` may stop early. Controls and gated datasets are always asked in full."""
        if not self._audit.statistics.precision:
            return set()
        lanes = {lane for asker in askers for lane in asker.lanes if not lane.is_control}
        for dataset in sorted({lane.dataset for lane in lanes if is_gated(self._audit, lane.dataset)}):
            notice_once(f"`precision` does not apply to {dataset}, since a release is decided on all the items.")
        return {lane for lane in lanes if not is_gated(self._audit, lane.dataset)}

    def _working(self, askers: Sequence[Asker]) -> list[Asker]:
        return [asker for asker in askers if asker.model.name not in self._failed]

    def _ask(self, askers: Sequence[Asker], shares: Mapping[Lane, float], target: float) -> None:
        for asker in (asker for asker in askers if asker.model.name not in self._failed):
            try:
                if asker.model.is_rechecked and has_changed(self._audit, self._kinds, asker.model, self._refresh):
                    raise ModelChanged
                asker.progress.advance(target, asker.ask(shares))
                if self._has_changed_meanwhile(asker, shares):
                    raise ModelChanged
            except BudgetSpent:
                raise
            except ModelChanged:
                self._progress.clear()
                self._models.clear()
                raise
            except Exception as error:
                self._leave_out(asker.model.name, error)

    def _has_changed_meanwhile(self, asker: Asker, shares: Mapping[Lane, float]) -> bool:
        if not asker.model.is_rechecked or len(rows := asker.rows(shares)) < _LEAST_LABELLED:
            return False
        return recheck_new_label(self._audit, self._kinds, asker.model, asker.work.table.arrow(rows))

    def _leave_out(self, model: str, error: Exception) -> None:
        """Drop a failing model from the rounds. Its own steps later try it again, and record the error."""
        self._failed.add(model)
        notice(f"{model} is left out of the further rounds: {first_line(error)}")

    def _precise(self, plan: Plan[Audit], askers: Sequence[Asker], shares: Mapping[Lane, float]) -> set[Lane]:
        settings, precise = self._audit.statistics, set[Lane]()
        for lane, share in shares.items():
            lane_askers = [asker for asker in self._working(askers) if lane in asker.lanes]
            if lane_askers and has_every_part(
                lane_askers[0].originals({lane: share}), lane_askers[0].originals({lane: 1}), settings
            ):
                part = {lane: share, lane._replace(is_control=True): share}
                with suppress(TertiumError):  # a grader failed, so the intervals are not known
                    panels = panels_from(plan, lane_askers[0].kind, [asker.frames(part) for asker in lane_askers]).get(
                        lane.dataset, []
                    )
                    if is_precise(panels, self._audit.source_language, settings.precision or 0):
                        precise.add(lane)
        return precise

    def _sample(self, askers: Sequence[Asker], lane: Lane, reached: Reached, noun: str) -> Sample | None:
        """None where all was asked, and where the budget ended the first round, whose steps then fail."""
        lanes = [lane._replace(is_control=is_control) for is_control in (False, True)]
        shares = {part: reached.shares.get(part, 1) for part in lanes}
        lane_askers = [asker for asker in askers if shares.keys() & asker.lanes]
        is_whole = all(len(asker.part(shares)) == len(asker.part(dict.fromkeys(lanes, 1))) for asker in lane_askers)
        if is_whole or not any(reached.shares.values()):
            return None
        has_failed = any(self._audit.model(name).takes(lane.dataset) for name in self._failed)
        why = BUDGET if reached.unfinished.intersection(lanes) else FAILURE if has_failed else PRECISION
        asked, usable = _items(lane_askers, lane, shares)
        return Sample(shares[lanes[0]], shares[lanes[1]], len(asked), len(usable), noun, why)


def _items(askers: Sequence[Asker], lane: Lane, shares: Mapping[Lane, float]) -> Pilot:
    """The dataset's items within the shares, and all of them, in the language that has the most."""
    whole = {lane._replace(is_control=is_control): 1 for is_control in (False, True)}
    fullest = max(askers, key=lambda asker: len(asker.originals(whole)))
    return Pilot(fullest.originals({part: shares.get(part, 1) for part in whole}), fullest.originals(whole))
