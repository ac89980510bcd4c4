"""One step's part in the rounds: one model, in one language, on one table of items."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.items.item import Item
from tertium.audit.items.order import Place
from tertium.audit.kind import SCORES_JOB, Kind, Work
from tertium.audit.rounds.pace import Progress
from tertium.audit.samples import samples_in
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.stages.sampled import answered_in_rounds, by_item, joined_rows, key_of, place_of
from tertium.core.schema import ORIGINAL, Row
from tertium.engine.inputs import models_in
from tertium.engine.plan import Plan
from tertium.engine.task import Task
from tertium.models.loaded import LoadedModels
from tertium.models.usage import METER
from tertium.store.output import Step


class Lane(NamedTuple):
    """Items that are asked up to the same share of their order, by every model and in every language."""

    asset: str
    dataset: str
    is_control: bool


def uses_endpoint(plan: Plan[Audit], kind: Kind, step: Step) -> bool:
    """Whether the model, its reader or a judge of its replies draws on the budget."""
    later = [stage.name for stage in kind.scoring.stages(kind) if stage.job == SCORES_JOB and step.asset in stage.after]
    steps = [step._replace(asset=asset) for asset in (step.asset, *later)]
    settings = (
        dict(part)
        for candidate in steps
        for part in plan.stages[candidate.asset].declared_settings(plan.audit, candidate)
    )
    return any(model.endpoint for part_settings in settings for model in models_in(part_settings))


class Asker:
    def __init__(self, plan: Plan[Audit], kind: Kind, work: Work, step: Step, models: LoadedModels) -> None:
        self.kind, self.work, self.step, self.task = kind, work, step, Task(plan, step, models)
        self.model: AuditedModel = self.task.settings.model
        self.is_paid = plan.audit.budget.is_set and uses_endpoint(plan, kind, step)
        self._task_of: Callable[[str], Task] = lambda asset: Task(plan, step._replace(asset=asset), models)
        self._items, self._answered = work.items(self.task), answered_in_rounds(self.task)
        places = work.places(self.task) if self._items else {}
        self._places = [place_of(item, places) for item in self._items]
        self.lanes = list(dict.fromkeys(map(self._lane, self._items, self._places)))
        self.progress = Progress()
        if plan.state(step).is_current:
            self._take_stored(plan)

    def _take_stored(self, plan: Plan[Audit]) -> None:
        """A blocked dataset's stored rows have lost their results, so those come from the cache."""
        rows = (row for row in plan.output.read(self.step).to_pylist() if row["dataset"] not in plan.blocked(self.step))
        stored = [{name: value for name, value in row.items() if value is not None} for row in rows]
        self._answered |= by_item(stored) | self._answered
        self.progress.reached = min((sample.share for sample in samples_in(self.task.settings).values()), default=1)

    def _lane(self, item: Item, place: Place) -> Lane:
        return Lane(self.step.asset, item.dataset, place.is_control)

    @property
    def smallest_share(self) -> float:
        return 1 / max(len({place.position for place in self._places}), 1)

    def part(self, shares: Mapping[Lane, float]) -> list[Item]:
        """Its items within these shares. It has none of a lane that is not named."""
        return [
            item
            for item, place in zip(self._items, self._places, strict=True)
            if (share := shares.get(self._lane(item, place), 0)) >= 1 or place.position < share
        ]

    def originals(self, shares: Mapping[Lane, float]) -> list[Item]:
        return [item for item in self.part(shares) if item.variant == ORIGINAL]

    def ask(self, shares: Mapping[Lane, float]) -> float:
        """Ask what it lacks of these shares, and return the share of the budget that it took."""
        before = METER.spent
        if pending := [item for item in self.part(shares) if key_of(item) not in self._answered]:
            fresh = by_item(self.work.score(self.task, self._items, pending))
            if self.is_paid and self.is_main:
                self.kind.scoring.follow_up(self._task_of, joined_rows(self.work, fresh, pending))
            self._answered |= fresh
        return METER.spent - before

    @property
    def is_main(self) -> bool:
        return self.step.asset == self.kind.asset("scores")

    def rows(self, shares: Mapping[Lane, float]) -> list[Row]:
        return joined_rows(self.work, self._answered, self.part(shares))

    def frames(self, shares: Mapping[Lane, float]) -> dict[str, pd.DataFrame]:
        """Its table within these shares, and those that follow from it."""
        rows = self.rows(shares)
        further = self.kind.scoring.follow_up(self._task_of, rows) if self.is_main else {}
        return {self.work.table.name: self.work.table.frame(rows), **further}
