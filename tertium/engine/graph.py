"""The steps of an audit, what each reads, and the order to run them in. Nothing here looks at the output."""

from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from tertium.engine.stage import AuditFile
from tertium.store.output import Output, Step

AUDIT = "audit"  # in a list of studies, the audit itself


class Selection(NamedTuple):
    """A part of the work. When it names models or languages, a study runs only if it is named too."""

    models: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    studies: tuple[str, ...] = ()


EVERYTHING = Selection()


class Batch(NamedTuple):
    """Steps that share a job and a partition key, and so one Dagster run."""

    job: str
    steps: list[Step]

    @property
    def key(self) -> str | None:
        return self.steps[0].key


class Graph:
    def __init__(self, audit: AuditFile, output: Output) -> None:
        self._audit, self._output = audit, output
        self.stages = {stage.name: stage for stage in audit.stages}
        self._keys = {step: key for stage in self.stages.values() for step, key in stage.steps(audit).items()}
        self._upstream: dict[Step, list[Step]] = {}
        batches: dict[tuple[str, str | None], Batch] = {}
        for step in self._keys:
            job = self.stages[step.asset].job or step.asset
            batches.setdefault((job, step.key), Batch(job, [])).steps.append(step)
        # Finish one model before the next, so that each is loaded once. Fingerprints depend on this order.
        models = list(dict.fromkeys(step.model for step in self._keys))
        runs = groupby(batches.values(), key=lambda batch: batch.steps[0].model is None)
        self._batches = [b for _, run in runs for b in sorted(run, key=lambda b: models.index(b.steps[0].model))]

    def steps(self, *assets: str) -> list[Step]:
        return [step for batch in self._batches for step in batch.steps if not assets or step.asset in assets]

    def step(self, asset: str, key: str | None) -> Step:
        """The step with Dagster's partition key."""
        return next(step for step in self.steps(asset) if step.key == key)

    def upstream(self, step: Step) -> list[Step]:
        """The partitions that a step reads."""
        if step not in self._upstream:
            stage, key = self.stages[step.asset], self._keys[step]
            read = [name for name in stage.after if name in self.stages]
            matched = {name for name in read if stage.has_partitions_of(self.stages[name], self._audit)}
            self._upstream[step] = [
                other
                for other in (self.steps(*read) if read else ())
                if other.asset not in matched or self._keys[other].items() <= key.items()
            ]
        return self._upstream[step]

    def writers(self, step: Step) -> list[Step]:
        """The steps that write files which this one reads, such as a model's debiaser."""
        folders = [folder.resolve() for folder in self.stages[step.asset].reads(self._audit, step)]

        def writes_there(other: Step) -> bool:
            files = self.stages[other.asset].writes(self._audit, other, self._output)
            return any(isinstance(file, Path) and file.resolve().parent in folders for file in files)

        return list(filter(writes_there, self.steps())) if folders else []

    def batches(self, selection: Selection = EVERYTHING) -> list[Batch]:
        """The selected steps and all that they need, each batch after those that it reads. The last one publishes."""

        def needs(step: Step) -> list[Step]:
            return [] if self.stages[step.asset].publishes else [*self.upstream(step), *self.writers(step)]

        needed, pending = set(), [step for step in self._keys if self._is_selected(step, selection)]
        while pending:
            if (step := pending.pop()) not in needed:
                needed.add(step)
                pending += needs(step)
        batches = [
            Batch(job, job_steps) for job, steps in self._batches if (job_steps := [s for s in steps if s in needed])
        ]
        numbers = {step: number for number, batch in enumerate(batches) for step in batch.steps}

        @cache
        def in_order(number: int) -> list[int]:
            earlier = sorted({numbers[other] for step in batches[number].steps for other in needs(step)} - {number})
            return list(dict.fromkeys([*chain.from_iterable(map(in_order, earlier)), number]))

        return [batches[number] for number in dict.fromkeys(chain.from_iterable(map(in_order, range(len(batches)))))]

    def _is_selected(self, step: Step, selection: Selection) -> bool:
        stage, (models, languages, studies) = self.stages[step.asset], selection
        if stage.publishes or selection == EVERYTHING:
            return True
        if stage.study:
            return stage.study in studies
        # The source language is always selected, since the others are compared with it.
        return (
            bool(models or languages or AUDIT in studies)
            and (not models or step.model in (None, *models))
            and (not languages or step.language in (None, self._audit.source_language, *languages))
        )
