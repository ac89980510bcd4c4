"""Which partitions of an audit are up to date.

A partition stores a fingerprint of its settings and of the content of the partitions that it was made from. It is
current while that fingerprint is what it would be now. A plan is a snapshot: make a new one after any work.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, Generic, NamedTuple, TypeVar

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.hashing import digest
from tertium.engine.differences import differences
from tertium.engine.graph import Batch, Graph
from tertium.engine.inputs import as_input
from tertium.engine.stage import SHARED_VERSION, UPGRADED, AuditFile, Stage
from tertium.models.config import ModelSource
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.models.secrets import text_without_secrets, without_secrets
from tertium.store.output import Output, Step
from tertium.store.partition import Header

AnyAudit = TypeVar("AnyAudit", bound=AuditFile)


class State(NamedTuple):
    name: str  # done, partial, blocked, stale, failed or missing
    reason: str | None = None

    @property
    def is_current(self) -> bool:
        return self.name in ("done", "partial", "blocked")


class Plan(Graph, Generic[AnyAudit]):
    def __init__(self, audit: AnyAudit) -> None:
        self.audit, self.output = audit, Output(audit.output)
        super().__init__(audit, self.output)
        self._states: dict[Step, State] = {}
        self._headers: dict[Step, Header | None] = {}
        self._inputs: dict[Step, dict[str, Any]] = {}
        self._sources: dict[Step, list[str]] = {}
        self._models: dict[str, ResolvedModel] = {}

    def current(self, *assets: str) -> list[Step]:
        return [step for step in self.steps(*assets) if self.state(step).is_current]

    def require_current(self, step: Step) -> Step:
        if not self.state(step).is_current:
            raise InputError(f"{step} is {self.state(step).name}.\nUse `tertium run` first.")
        return step

    def why_unfinished(self, step: Step) -> str | None:
        """For a current step that holds only a part of its work."""
        header = self.header(step) if self.state(step).is_current else None
        return header and self.stages[step.asset].why_unfinished(header.inputs)

    def is_due(self, step: Step) -> bool:
        return not self.state(step).is_current or bool(self.why_unfinished(step))

    def outstanding(self, batch: Batch) -> Batch:
        return Batch(batch.job, [step for step in batch.steps if not self.state(step).is_current])

    def waits_for(self, steps: Sequence[Step]) -> list[Step]:
        """The other steps that must become current before these can run."""
        needed = (other for step in steps for other in self._needs(step))
        return [other for other in needed if other not in steps and not self.state(other).is_current]

    def _needs(self, step: Step) -> list[Step]:
        stage, upstream = self.stages[step.asset], [*self.upstream(step), *self.writers(step)]
        if stage.allows_failed_upstream:
            return [other for other in upstream if self.state(other).name != "failed"]
        return [other for other in upstream if not stage.publishes or self.stages[other.asset].publishes]

    def resolve_model(self, source: ModelSource) -> ResolvedModel:
        """Resolve a model once for the plan's lifetime, so that a partition is made by the revision that it records."""
        key = source.model_dump_json()
        if key not in self._models:
            self._models[key] = resolve_model(source, self.output.cache)
        return self._models[key]

    def header(self, step: Step) -> Header | None:
        if step not in self._headers:
            header = self.output.header(step)
            self._headers[step] = header and header._replace(inputs=without_secrets(header.inputs))
        return self._headers[step]

    def blocked(self, step: Step) -> dict[str, str]:
        return header.blocked if (header := self.header(step)) else {}

    def inputs(self, step: Step) -> dict[str, Any]:
        """The step's settings, as they may be stored and shown."""
        return without_secrets(self._whole_inputs(step))

    def _whole_inputs(self, step: Step) -> dict[str, Any]:
        if step not in self._inputs:
            parts = as_input(self.stages[step.asset].declared_settings(self.audit, step), self.resolve_model)
            self._inputs[step] = {name: value for part in parts for name, value in part.items()}
        return self._inputs[step]

    def code_version(self, stage: Stage) -> str:
        """For Dagster's UI, which then shows an asset as stale when a setting of all its partitions changes."""
        shared = as_input(stage.common_settings(self.audit), self.resolve_model)
        return str(stage.version) if stage.study else digest(shared)[:12]

    def fingerprint(self, step: Step) -> str:
        def version(other: Step) -> object:
            header, state = self.header(other), self.state(other)
            return header.content if header and state.is_current else state

        stage = self.stages[step.asset]
        parts: list[object] = [
            self._whole_inputs(step),
            [(str(other), version(other)) for other in self.upstream(step)],
        ]
        if stage.records_provenance:
            earlier = takewhile(step.__ne__, self.steps())
            parts.append([header.fingerprint for other in earlier if (header := self.header(other))])
        return digest(parts)

    def state(self, step: Step) -> State:
        if step not in self._states:
            self._states[step] = self._find_state(step)
        return self._states[step]

    def _find_state(self, step: Step) -> State:
        header = self.header(step)
        if behind := self.waits_for([step]):
            failed = (state for state in map(self.state, behind) if state.name == "failed")
            return next(failed, State("stale" if header else "missing", f"waits for {behind[0]}"))
        try:
            fingerprint = self.fingerprint(step)
        except TertiumError as error:
            return State("failed", str(error))
        if header and header.fingerprint == fingerprint:
            if fault := self._fault_in_files(step):
                return self._failure(step, fingerprint) or State("stale", fault)
            reasons = [f"{dataset}: {reason}" for dataset, reason in header.blocked.items()]
            if reasons:
                return State("blocked", "\n".join(reasons))
            why = self.stages[step.asset].why_unfinished(header.inputs)
            return State("partial", why) if why else State("done")
        if failure := self._failure(step, fingerprint):
            return failure
        if header is None:
            return State("missing")
        changed = self._changed_settings(step, header)
        if SHARED_VERSION in changed:
            return State("stale", UPGRADED)
        return State("stale", f"changed: {', '.join(changed)}" if changed else "what it was made from changed")

    def _failure(self, step: Step, fingerprint: str) -> State | None:
        error = self.output.failure(step, fingerprint)
        return State("failed", text_without_secrets(error, self._whole_inputs(step))) if error else None

    def why(self, step: Step) -> str | None:
        """The state's reason, with the files and model revisions whose change led to it."""
        state = self.state(step)
        causes = self._changed_sources(step) if state.name == "stale" else ()
        return f"{state.reason} ({'; '.join(causes)})" if causes else state.reason

    def _changed_sources(self, step: Step) -> list[str]:
        if step not in self._sources:
            header, sources = self.header(step), []
            if not self.state(step).is_current:
                sources = [text for other in self.upstream(step) for text in self._changed_sources(other)]
                with suppress(TertiumError):
                    changes = differences(header.inputs, self.inputs(step)) if header else ()
                    sources += [change.text for change in changes if change.kind != "setting"]
            self._sources[step] = list(dict.fromkeys(sources))
        return self._sources[step]

    def _changed_settings(self, step: Step, header: Header) -> list[str]:
        now, then = self.inputs(step), header.inputs
        return [name for name in now | then if digest(now.get(name)) != digest(then.get(name))]

    def _fault_in_files(self, step: Step) -> str | None:
        stage = self.stages[step.asset]
        files = () if self.blocked(step) else stage.writes(self.audit, step, self.output)
        if missing := [file.name for file in files if not file.exists()]:
            return f"{missing[0]} is missing"
        try:
            sizes = stage.written_bytes(self.output, step) if stage.written_bytes else ()
        except TertiumError as error:
            return first_line(error)
        cut = (file.name for file, size in zip(files, sizes, strict=False) if file.stat().st_size < size)
        return next((f"{name} was cut short" for name in cut), None)
