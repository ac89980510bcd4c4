"""The task of a dataset that names none: questions if its source holds questions, and else pairs."""

from contextlib import suppress

from tertium.audit.config import Dataset
from tertium.audit.items import known
from tertium.audit.items.known import PAIRS_TASK, QUESTIONS_TASK, HoldsQuestions
from tertium.audit.kind import Kind
from tertium.audit.stages.text_sources import Checksums
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.store.output import Output, Step

_tasks: dict[str, str | None] = {}  # by the files' content, and how they are read


def with_default_task(dataset: Dataset, pairs: Kind, output: str) -> Dataset:
    """Raise if the output folder holds results for these questions read as pairs, since a run would replace them."""
    if dataset.task or not _default_task(dataset, pairs):
        return dataset
    header = Output(output).header(Step(pairs.asset("source_items")))
    stored = header.inputs.get("datasets", {}).get(dataset.name) if header else None
    if stored and not stored.get("task") and _names(stored["files"]) == _names(Checksums(dataset.source).as_input()):
        raise InputError(
            f"The dataset {dataset.name} holds questions, and {output} has its results as pairs. Nothing was changed.\n"
            f'To go on with those, add task = "{PAIRS_TASK}" to the dataset: no model runs again. '
            f'To ask the questions, add task = "{QUESTIONS_TASK}".'
        )
    return dataset.model_copy(update={"task": QUESTIONS_TASK})


def _names(checksums: list[str]) -> list[str]:
    return [checksum.partition(" sha256:")[0] for checksum in checksums]


def _default_task(dataset: Dataset, pairs: Kind) -> str | None:
    first = dataset.source[0]
    if first in known.known_names():
        return QUESTIONS_TASK if first in known.OF_QUESTIONS else None
    key = digest(Checksums([first]).as_input(), dataset.columns, dataset.encoding)
    if key not in _tasks:
        _tasks[key] = None
        with suppress(InputError):  # the stage that reads the file reports it
            try:
                pairs.texts.read([first], columns=dataset.columns, encoding=dataset.encoding)
            except HoldsQuestions:
                _tasks[key] = QUESTIONS_TASK
    return _tasks[key]
