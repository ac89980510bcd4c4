"""What a stage's function is given, and what it returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from tertium.checks.gate import Gate, Outcome
from tertium.core.hashing import seed_for
from tertium.core.schema import Rows, Schema, View, to_pandas
from tertium.core.settings import Settings
from tertium.engine.inputs import as_input
from tertium.engine.plan import Plan
from tertium.models.loaded import LoadedModels
from tertium.store.files import Location
from tertium.store.output import Step

Kept = TypeVar("Kept")
WriteWarehouse = Callable[[Location, Iterable[tuple[Schema, pa.Table]], Iterable[View]], None]


@dataclass
class StageResult:
    tables: Mapping[str, Rows] = field(default_factory=dict)  # by name
    outcome: Outcome = field(default_factory=Outcome)
    blocked: Mapping[str, str] = field(default_factory=dict)  # reasons by dataset, besides those in the outcome


class Task:
    """One step to make. It holds the settings that its stage declares, and not the audit file."""

    def __init__(self, plan: Plan, step: Step, models: LoadedModels, warehouse: WriteWarehouse | None = None) -> None:
        self.step, self.stage, self.key = step, plan.stages[step.asset], step.key or ""
        self.language: str = step.language or ""
        self.models, self.output, self.write_warehouse = models, plan.output, warehouse
        parts = self.stage.declared_settings(plan.audit, step)
        self.settings: Any = Settings({name: value for part in parts for name, value in part.items()})
        self.stages, self.steps, self.state, self.header = plan.stages, plan.steps, plan.state, plan.header
        self.blocked, self.resolve_model = plan.blocked, plan.resolve_model
        self.inputs, self.fingerprint = partial(plan.inputs, step), partial(plan.fingerprint, step)
        self.describe = partial(as_input, resolve_model=plan.resolve_model)
        self._upstream = plan.upstream(step)

    def parts(self, *assets: str) -> list[Step]:
        """The current upstream partitions of some assets. A study does not see a study's blocked ones."""
        if undeclared := set(assets) - set(self.stage.after):
            raise KeyError(f"{self.stage.name} reads {min(undeclared)}, which is not in its `after`.")
        current = (step for step in self._upstream if step.asset in assets and self.state(step).is_current)
        return [s for s in current if not (self.stage.study and self.stages[s.asset].study and self.blocked(s))]

    def table(self, schema: Schema, steps: Iterable[Step]) -> pa.Table:
        """One table of some partitions, stacked."""
        sides = ((step, self.stages[step.asset].tables[0].name != schema.name) for step in steps)
        return schema.concat(self.output.read(step, schema.name if is_side else None) for step, is_side in sides)

    def read(self, asset: str, schema: Schema, *, key: str | None = None) -> pd.DataFrame:
        steps = (step for step in self.parts(asset) if key in (None, step.key))
        return to_pandas(self.table(schema, steps).combine_chunks())

    def kept(self, name: str, make: Callable[["Task"], Kept], *assets: str) -> Kept:
        """What `make` reads from some assets. Later steps of this process reuse it by its name, so do not change it."""
        version = [(step, header.content) for step in self.parts(*assets) if (header := self.header(step))]
        return self.models.hold(name, version, partial(make, self))

    def gate(self, stage: str = "study", **place: str | None) -> Gate:
        """A gate for this stage's checks. `stage` is the value in that column of `gates`."""
        return Gate(self.stage.checks, self.settings, stage, study=self.stage.study, **place)

    def of_dataset(self, tables: Mapping[str, Any], outcome: Outcome) -> StageResult:
        """The result of a stage that is partitioned by dataset, with the dataset's name in every row."""
        return StageResult(
            {name: pd.DataFrame(rows).assign(dataset=self.key) for name, rows in tables.items()}, outcome
        )

    def rng(self, *names: str) -> np.random.Generator:
        return np.random.default_rng(seed_for(self.settings.seed, self.key, *names))
