"""A stage. The plan's edges, the Dagster assets, preflight and staleness all follow from it.

For each stage in `after`, a step reads the matching partition if it has all that stage's dimensions, and otherwise
every partition. A step whose `reads` holds a file that another `writes` waits for it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Protocol

from tertium.checks.config import Check, Expectation, GateSettings
from tertium.core.schema import Schema
from tertium.store.files import Location
from tertium.store.output import Output, Step

if TYPE_CHECKING:
    from tertium.engine.task import StageResult, Task

# The job whose stages take whatever is current and show the gaps, so that one failed model does not hold up the rest.
PUBLISH = "publish"
# The version of the code that stages share, such as readers, checks and model loading. Raise it with any change there
# that alters results. Every partition then goes stale, and the cache spares the models.
VERSION, SHARED_VERSION = 1, "shared_version"
UPGRADED = "Tertium was upgraded"


class AuditFile(Protocol):
    """What the engine reads of an audit file."""

    output: Final[str]
    seed: Final[int]
    source_language: Final[str]
    checks: Final[GateSettings]

    @property
    def stages(self) -> Sequence["Stage"]: ...


@dataclass(frozen=True)
class Stage:
    """One asset: what it makes, and all that it reads. Its functions take the audit file as `audit`."""

    name: str
    make: Callable[["Task"], "StageResult"]  # its docstring describes the asset
    tables: Sequence[Schema]  # the first is the large one, and the others go into its footer
    # The settings that `make` gets, for one partition and for all. A change, also in a file or model that they name,
    # makes the partition stale. Dagster takes the shared ones as the asset's code version.
    settings: Callable[[Any, Step], Mapping[str, Any]] = lambda audit, step: {}
    dimensions: Callable[[Any], dict[str, list[str]]] = lambda audit: {}
    shared_settings: Callable[[Any], Mapping[str, Any]] = lambda audit: {}
    after: Sequence[str] = ()  # the stages that it reads
    checks: Sequence[Check] = ()
    expectations_on: str | None = None  # the table whose expectations, from the audit file, it runs
    job: str = ""  # stages of one job share their partitions and a Dagster run; by default the stage has its own
    study: str | None = None
    uses_model: bool = False
    can_be_sampled: bool = False  # in a study: its work goes through the cache, so `tertium estimate` can time a sample
    bypasses_cache: bool = False  # it runs a model without the cache, so `VERSION` does not make it stale
    allows_failed_upstream: bool = False  # it goes on without the upstream partitions that failed or are blocked
    records_provenance: bool = False  # it is stale when an earlier partition is made from new inputs, even unchanged
    applies: Callable[[Any], bool] = lambda audit: True
    preflight: Callable[["Task", Any], object] = lambda task, audit: None  # raises for bad input, before any work
    writes: Callable[[Any, Step, Output], Sequence[Location]] = lambda audit, step, output: ()  # beside the partition
    written_bytes: Callable[[Output, Step], Sequence[int]] | None = None  # of those, to notice one that was cut short
    reads: Callable[[Any, Step], Sequence[Path]] = lambda audit, step: ()  # folders that another stage may write
    # From a partition's recorded settings: why it holds only a part of its work, which later steps may still use.
    why_unfinished: Callable[[Mapping[str, Any]], str | None] = lambda inputs: None
    version: int = 1  # raise it with any change to what the stage writes

    @property
    def publishes(self) -> bool:
        return self.job == PUBLISH

    @property
    def has_gates(self) -> bool:
        return bool(self.checks or self.study)

    def steps(self, audit: AuditFile) -> dict[Step, dict[str, str]]:
        """Each partition, with its value in each dimension. Dagster joins those in the order of their names."""
        dimensions = self.dimensions(audit)
        keys = [dict(zip(dimensions, values, strict=True)) for values in product(*dimensions.values())]
        if self.study:
            return {Step(self.name, part="|".join(key[name] for name in sorted(key)) or None): key for key in keys}
        return {Step(self.name, **key): key for key in keys}

    def has_partitions_of(self, upstream: "Stage", audit: AuditFile) -> bool:
        """Whether it has all the other's dimensions, and so reads one of the other's partitions instead of all."""
        dimensions = self.dimensions(audit)
        return all(dimensions.get(name) == values for name, values in upstream.dimensions(audit).items())

    def expectations(self, audit: AuditFile) -> list[Expectation]:
        return [expectation for expectation in audit.checks.expectations if expectation.table == self.expectations_on]

    def all_checks(self, audit: AuditFile) -> list[Check]:
        return [*self.checks, *(expectation.check for expectation in self.expectations(audit))]

    def common_settings(self, audit: AuditFile) -> dict[str, Any]:
        """The shared settings, with those that the engine adds: the versions, the gate's, and a study's seed."""
        settings: dict[str, Any] = {"version": self.version, **self.shared_settings(audit)}
        if not self.bypasses_cache:
            settings[SHARED_VERSION] = VERSION
        if self.has_gates:
            settings["limits"] = audit.checks.limits(self.all_checks(audit))
            settings |= {"seed": audit.seed} if self.study else {"few": audit.checks.few}
        return settings | ({"expectations": self.expectations(audit)} if self.expectations_on else {})

    def declared_settings(self, audit: AuditFile, step: Step) -> list[Mapping[str, Any]]:
        """All that a step is handed, in parts."""
        parts = [self.common_settings(audit), self.settings(audit, step)]
        if not self.has_gates:
            return parts
        names, language = {check.name for check in self.all_checks(audit)}, step.language or audit.source_language
        waivers = (w for w in audit.checks.waivers if self.study or self.publishes or w.language in (None, language))
        return [*parts, {"waivers": [waiver for waiver in waivers if waiver.check in names]}]
