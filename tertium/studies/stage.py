"""What a study is made of. Dagster's assets, staleness, checks and publishing all follow from its stages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.models import Models
from tertium.audit.outcomes import with_outcome
from tertium.config.audit import Audit
from tertium.config.models import ModelSource
from tertium.hashing import seed_for
from tertium.models.locating import Located
from tertium.quality.gate import Outcome
from tertium.store.files import Location
from tertium.store.output import Output, Step
from tertium.store.partition import Partition
from tertium.tables import Rows
from tertium.tables.schema import Schema, to_pandas

_SMALL_BYTES = 5_000_000


@dataclass
class Made:
    """A stage's rows, by the name of their table, and what its checks found."""

    tables: Mapping[str, Rows] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=Outcome)


@dataclass(frozen=True)
class Task:
    """One partition of a stage, and all that it may use."""

    audit: Audit
    key: str  # empty for a stage without partitions
    models: Models
    locate: Callable[[ModelSource], Located]
    output: Output
    upstream: Sequence[Step] = ()  # those that are current and not blocked

    def parts(self, asset: str) -> list[Step]:
        return [step for step in self.upstream if step.asset == asset]

    def read(self, asset: str, schema: Schema, *, side: bool = False, key: str | None = None) -> pd.DataFrame:
        steps = (step for step in self.parts(asset) if key in (None, step.key))
        return to_pandas(schema.concat(self.output.read(step, schema.name if side else None) for step in steps))

    def of_dataset(self, made: Mapping[str, Any], outcome: Outcome) -> Made:
        """The rows of a stage that is partitioned by dataset, each under that dataset's name."""
        return Made({name: pd.DataFrame(rows).assign(dataset=self.key) for name, rows in made.items()}, outcome)

    def rng(self, *names: str) -> np.random.Generator:
        return np.random.default_rng(seed_for(self.audit.seed, self.key, *names))


@dataclass(frozen=True)
class Stage:
    name: str
    make: Callable[[Task], Made]  # its docstring describes the asset
    tables: Sequence[Schema]  # the first is the large one, and the others go into its footer
    # All that a partition reads from the audit file. A change there, or in a named file or model, makes it stale.
    settings: Callable[[Audit, str], dict[str, Any]]
    dimensions: Callable[[Audit], dict[str, list[str]]] = lambda audit: {}
    after: Sequence[str] = ()  # the partition of the same key where these have the same dimensions, and else all
    checks: Sequence[str] = ()
    uses_model: bool = False
    gathers: bool = False  # it goes on without the upstream partitions that failed or are blocked
    applies: Callable[[Audit], bool] = lambda audit: True
    preflight: Callable[[Task], object] = lambda task: None  # raises for bad input, before any work
    files: Callable[[Audit, str, Output], list[Location]] = (
        lambda audit, key, output: []
    )  # written beside the partition
    version: int = 1  # raise it with any change to what the stage writes

    def steps(self, audit: Audit) -> list[Step]:
        """Dagster joins the parts of a key in the order of their dimensions' names."""
        dimensions = self.dimensions(audit)
        keys = (dict(zip(dimensions, values, strict=True)) for values in product(*dimensions.values()))
        return [Step(self.name, part="|".join(key[name] for name in sorted(key)) or None) for key in keys]

    def pairs_off_with(self, other: "Stage", audit: Audit) -> bool:
        """Whether each partition of this stage reads only the other's partition of the same key."""
        return self.dimensions(audit) == other.dimensions(audit)

    def partition(self, made: Made) -> Partition:
        main, *others = self.tables
        partition = Partition.of(main, made.tables.get(main.name, ()))
        for schema in others:
            partition.beside(schema, made.tables.get(schema.name, ()))
        return with_outcome(partition, made.outcome)


@dataclass(frozen=True)
class Sheet:
    """A blind sample for people to label."""

    stages: Sequence[str]  # those that `sample` reads
    sample: Callable[[Task], pd.DataFrame]
    shown: Sequence[str]  # the columns that people see
    question: str


@dataclass(frozen=True)
class Study:
    stages: Sequence[Stage]  # each after those that it reads
    sheet: Sheet | None = None


def are_small(files: Iterable[Path | str]) -> bool:
    """Whether a preflight may read these. A large file is read once, by its own stage."""
    return sum(file.stat().st_size for file in files if isinstance(file, Path)) < _SMALL_BYTES


def picked(section: Any, names: str) -> dict[str, Any]:
    """Some keys of a section of the audit file, named with spaces between them."""
    return {name: getattr(section, name) for name in names.split()}
