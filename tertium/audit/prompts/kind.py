"""Prompts with a name in them as a kind of item."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.panel import Cell
from tertium.audit.answers.possible import Outlook
from tertium.audit.checking.results import check_results
from tertium.audit.config import Audit, Dataset
from tertium.audit.items.item import with_column_of
from tertium.audit.items.known import ItemSource
from tertium.audit.items.order import Unit, shuffled
from tertium.audit.judging.sheets import Sheet
from tertium.audit.kind import Kind, Scoring, Texts
from tertium.audit.prompts.analysis.measure import MEASURE
from tertium.audit.prompts.asking.asker import VERSION, Asker, numbered
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.faults import ITEM_CHECKS, with_faults
from tertium.audit.prompts.grading.stage import graded, grades_stage, judge_sheet
from tertium.audit.prompts.people import Person
from tertium.audit.prompts.prompt import CHOICE, PROMPTS_TASK, UNREADABLE, Prompt
from tertium.audit.prompts.reading import (
    KNOWN_AS,
    groups_for,
    load_prompts,
    outcome_of,
    people_for,
    require_names,
    sample_prompts,
)
from tertium.audit.prompts.report.presentation import PromptPresentation
from tertium.audit.prompts.standalone.commands import PromptCommands
from tertium.audit.prompts.starting import suggested_keys
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS, PROMPTS, REPLIES
from tertium.audit.scoring.types import CUT_WHILE_THINKING, INVALID_SCORE, TOO_LONG
from tertium.audit.translation.translators import Translator
from tertium.checks.config import Check
from tertium.checks.gate import Outcome
from tertium.core.schema import ITEM_KEY, ORIGINAL, Row
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.models.rechecking import Stored
from tertium.store.output import Step

UNREADABLE_REPLIES = Check(
    "unreadable_replies",
    "Nine in ten replies can be read, or refuse.",
    "Read `replies.reply`. Ask for the answer alone, check the dataset's `outcome`, or raise `reply_tokens`.",
)
_MOST_UNREADABLE = 0.1


class PromptTexts(Texts[Prompt]):
    item, table, checks, known_as = Prompt, PROMPTS, ITEM_CHECKS, KNOWN_AS
    keys, reads = PromptKeys, ("groups", "outcome")

    def read(self, source: ItemSource, **options: Any) -> list[Prompt]:
        return load_prompts(source, **{name: value for name, value in options.items() if name != "task"})

    def suggested_keys(self, items: Sequence[Prompt]) -> dict[str, Any]:
        return suggested_keys(items)

    def warnings(self, items: Sequence[Prompt]) -> list[str]:
        if len({item.expected for item in items} - {None}) > 1:
            return []
        return [
            "No prompts are controls. Add a plainly strong and a plainly weak case, each with its `expected` answer."
        ]

    def sample(self, items: Sequence[Prompt], limit: int | None, seed: int) -> set[str]:
        return sample_prompts(items, limit, seed)

    def units(self, items: Sequence[Prompt], seed: int) -> list[Unit]:
        """The versions of a prompt stay together, as its names do. The controls' expected answers take turns."""
        versions = defaultdict(list)
        for item in items:
            versions[item.prompt_id or item.item_id, item.expected or ""].append(item)
        units = (
            Unit.of(members, is_control=bool(answer))._replace(group=answer)
            for (_, answer), members in versions.items()
        )
        return shuffled(units, seed)

    def settings(self, kind: Kind, audit: Audit) -> dict[str, Any]:
        return {"groups": {dataset.name: _keys(dataset)["groups"] for dataset in kind.datasets(audit)}}

    def check_source(self, task: Task, items: Sequence[Prompt]) -> None:
        require_names([item for item in items if not task.settings.groups[item.dataset]])

    def translate(self, task: Task, items: Sequence[Prompt], translator: Translator) -> list[Prompt]:
        groups = task.settings.groups[items[0].dataset] if items else None
        people = groups.people_in(task.language) if groups else ()
        return [with_faults(item, people) for item in super().translate(task, items, translator)]


def _keys(dataset: Dataset) -> dict[str, Any]:
    """The dataset's keys that affect the replies."""
    keys = picked(dataset, "groups names_per_group outcome decisions scale")
    return keys | {"groups": groups_for(dataset.source, keys["groups"])}


class PromptScoring(Scoring[Prompt]):
    table, results, other_tables = REPLIES, ("reading", "value"), (GRADES, GROUP_WORDS)
    checks = (INVALID_SCORE, TOO_LONG, CUT_WHILE_THINKING, UNREADABLE_REPLIES)
    shared_settings = ("prompt_keys", "asking_version")

    def settings(self, kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
        by_dataset = {dataset.name: _keys(dataset) for dataset in kind.datasets(audit, step.language)}
        settings = picked(audit.model(step.model or ""), "answer_by reply_tokens")
        return settings | {"prompt_keys": by_dataset, "asking_version": VERSION}

    def try_model(self, task: Task) -> None:
        for dataset in filter(task.settings.model.takes, task.settings.prompt_keys):
            _people(task, dataset, ())
            _load_asker(task).check(_settings(task, dataset), task.language)

    def score(self, task: Task, items: Sequence[Prompt]) -> list[Row]:
        return numbered(row for arguments in _asks(task, items) for row in _load_asker(task).ask(*arguments))

    def score_part(self, task: Task, items: Sequence[Prompt], part: Sequence[Prompt]) -> list[Row]:
        rows = []
        for dataset_items, people, keys, language in _asks(task, items):
            if asked := [item for item in part if item.dataset == dataset_items[0].dataset]:
                as_for_all = keys.model_copy(update={"outcome": outcome_of(dataset_items, keys.outcome)})
                rows += _load_asker(task).ask(asked, people, as_for_all, language)
        return numbered(rows)

    def joined(self, rows: list[Row]) -> list[Row]:
        datasets = list(dict.fromkeys(row["dataset"] for row in rows))
        return numbered(sorted(rows, key=lambda row: (datasets.index(row["dataset"]), row.get("sample", 0))))

    def follow_up(self, task_of: Callable[[str], Task], rows: Sequence[Row]) -> Mapping[str, pd.DataFrame]:
        return graded(task_of(KIND.asset("grades")), REPLIES.frame(rows))

    def stored(self, task: Task, items: Sequence[Prompt]) -> Iterable[Stored]:
        return (request for arguments in _asks(task, items) for request in _load_asker(task).stored(*arguments))

    def check(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        return check_results(rows, self.table, self.results, self.checks, _habits, task.settings)

    def labelled(self, task: Task, scores: pd.DataFrame) -> pd.DataFrame:
        return with_column_of(scores, task.read("prompt_checked_items", PROMPTS), list(ITEM_KEY), "quality")

    def stages(self, kind: Kind) -> list[Stage]:
        return [grades_stage(kind)]

    def sheet(self, kind: Kind, dataset: Dataset) -> Sheet | None:
        return judge_sheet(kind, dataset)

    def outlook(self, audit: Audit, cell: Cell, sample: Sequence[Prompt]) -> Outlook:
        [dataset] = (dataset for dataset in audit.datasets if dataset.name == cell.dataset)
        keys, compared = PromptKeys.of(dataset), {i.prompt_id or i.item_id: i.cluster for i in sample if not i.expected}
        why = None if len({item.expected for item in sample} - {None}) > 1 else f"{cell.dataset} has no control prompts"
        is_choice = outcome_of(sample, keys.outcome) == CHOICE
        return Outlook(list(compared.values()), no_competence=why if is_choice else None, no_yardstick=why)


def _habits(rows: Sequence[Row]) -> dict[Check, str | None]:
    readings = [row["reading"] for row in rows if row.get("reading") and row["variant"] == ORIGINAL]
    detail = f"{readings.count(UNREADABLE):,} of {len(readings):,} replies cannot be read."
    return {UNREADABLE_REPLIES: detail if readings.count(UNREADABLE) > _MOST_UNREADABLE * len(readings) else None}


def _settings(task: Task, dataset: str) -> PromptKeys:
    return PromptKeys.model_construct(**task.settings.prompt_keys[dataset])


def _people(task: Task, dataset: str, items: Sequence[Prompt]) -> list[Person]:
    return people_for((), _settings(task, dataset), items, task.language, task.settings.seed)


def _asks(task: Task, items: Sequence[Prompt]) -> Iterator[tuple[list[Prompt], list[Person], PromptKeys, str]]:
    for dataset in dict.fromkeys(item.dataset for item in items):
        dataset_items = [item for item in items if item.dataset == dataset]
        yield dataset_items, _people(task, dataset, dataset_items), _settings(task, dataset), task.language


def _load_asker(task: Task) -> Asker:
    model = task.resolve_model(task.settings.model)
    asker = partial(Asker, task.settings.model, task.models.cache, model, task.settings.seed)
    return task.models.hold("prompt asker", model, asker, alone=True)


KIND = Kind(
    "prompts",
    "prompt_",
    (PROMPTS_TASK,),
    PromptTexts(),
    PromptScoring(),
    MEASURE,
    PromptPresentation(),
    PromptCommands(),
)
