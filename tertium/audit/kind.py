"""A kind of item. It owns its texts, checks, scorer and tables, and the audit's stages do the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial, update_wrapper
from typing import Any, Generic, Self

import pandas as pd
import pyarrow as pa

from tertium.audit.checking.subject import ItemCheck
from tertium.audit.config import Audit, Dataset
from tertium.audit.items.item import AnyItem
from tertium.audit.items.known import ItemSource
from tertium.audit.items.sampling import sample_ids
from tertium.audit.translation.translators import Translator, translated
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.figures import ResultTable
from tertium.audit.verdicts.phrases import Statement
from tertium.audit.verdicts.reach import CellDesign
from tertium.checks.config import Check
from tertium.checks.gate import Outcome
from tertium.core.schema import Frames, Row, Schema, records
from tertium.core.settings import Settings
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.report.config import Part, ReportSettings
from tertium.store.output import Step

# The jobs of an audit, in order. The studies come between the languages and the models.
SOURCE_JOB, LANGUAGES_JOB, MODELS_JOB, SCORES_JOB = "source", "languages", "models", "scores"


class Kind(ABC, Generic[AnyItem]):
    name: str
    tasks: Sequence[str | None]  # the values of a dataset's `task` that make it this kind's
    prefix: str  # of the names of its assets
    item: type[AnyItem]
    items_table: Schema  # the item's columns and QUALITY_COLUMNS
    scores_table: Schema
    other_tables: Sequence[Schema] = ()  # that it publishes
    item_checks: Sequence[ItemCheck]
    score_checks: Sequence[Check] = ()
    known_as: Mapping[str, str] = {}  # the set that it reads for a known name, where that is another
    keys: Mapping[str, Any] = {}  # its sections of the audit file, as pydantic's `create_model` takes fields
    # Its tables of answers, by their names in ANSWERS. The stage `comparisons`, under its prefix, makes them.
    answer_tables: Mapping[str, Schema] = {}
    result_tables: Sequence[ResultTable] = ()  # what a model card shows, starting with the preferences
    other_findings: Sequence[str] = ()  # the headings of `statements` whose sentences a card adds to those tables
    hub_task: str = "text-generation"  # in a card's metadata

    @abstractmethod
    def read(self, source: ItemSource, **options: Any) -> list[AnyItem]:
        """Read known benchmarks and files. The options are those of `tertium.audit.pairs.reading.load_items`."""

    @abstractmethod
    def score(self, task: Task, items: Sequence[AnyItem]) -> list[Row]:
        """Rows of `scores_table` for the usable items of one language, by the model in `task.settings.model`."""

    def sample(self, items: Sequence[AnyItem], limit: int | None, seed: int) -> set[str]:
        """The ids of the items that a `limit` keeps."""
        return sample_ids(items, limit, seed=seed)

    def score_settings(self, audit: Audit, step: Step) -> dict[str, Any]:
        """Further settings that `score` reads."""
        return {}

    def check_scores(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        """Decide `score_checks`. It may mark rows as excluded."""
        return Outcome()

    def try_model(self, task: Task) -> None:
        """Raise what `score` would for a model that does not suit, without loading its weights."""

    def text_settings(self, audit: Audit, *, is_source: bool) -> dict[str, Any]:
        """Settings that `check_source`, or else `translate`, reads."""
        return {}

    def check_source(self, task: Task, items: Sequence[AnyItem]) -> None:
        """Raise if the audit cannot use these source items."""

    def translate(self, task: Task, items: Sequence[AnyItem], translator: Translator) -> list[AnyItem]:
        return translated(items, translator, task.settings.source_language, task.language)

    def combine(self, candidates: Sequence[AnyItem]) -> list[AnyItem]:
        """The rewordings to try, the best first, from an item's translations in the order of their likelihood."""
        return list(candidates)

    def other_stages(self) -> Sequence[Stage]:
        """Its stages besides the shared ones, such as those that turn its scores into answers."""
        return ()

    def published_tables(self, task: Task) -> dict[str, pa.Table]:
        """Those of its tables that are more than their partitions, stacked."""
        return {}

    def publication_settings(self, audit: Audit) -> dict[str, Any]:
        """Settings that `record_publication` finds under its name in `task.settings.history`."""
        return {}

    def record_publication(self, task: Task, tables: Mapping[str, pa.Table], number: int) -> dict[str, pa.Table]:
        """Store its history under the publication's number, and return the tables that hold it."""
        return {}

    @abstractmethod
    def report(self, frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
        """Its part of the report and the summary."""

    def cell_designs(self, audit: Audit) -> list[CellDesign]:
        """What each of its answers has to go on, known before any model runs."""
        return []

    def statements(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, list[Statement]]:
        """Its answers in sentences, by heading. `rows` holds `answer_tables`."""
        return {}

    def statements_of(self, frames: Frames) -> dict[str, list[Statement]]:
        return self.statements({name: records(frames[table.name]) for name, table in self.answer_tables.items()})

    def method(self, frames: Frames, model: str) -> list[str]:
        """The sentences of a model's card on how it was measured."""
        return []

    def recompute(self, frames: Frames, settings: Settings) -> dict[str, pd.DataFrame]:
        """Its `result_tables` from its scores alone. `settings` are those of its stage `comparisons`."""
        return {}

    def charts(self, frames: Frames) -> dict[str, dict[str, Any]]:
        """The report's charts by name, each as a `Drawing` by dataset."""
        return {}

    def asset(self, name: str) -> str:
        return self.prefix + name

    def datasets(self, audit: Audit, language: str | None = None) -> list[Dataset]:
        return [d for d in audit.datasets_in(language or audit.source_language) if d.task in self.tasks]

    def cells(self, audit: Audit) -> list[tuple[str, str, str]]:
        """Each model, dataset and language that it scores."""
        return [
            (model.name, dataset.name, language)
            for model in audit.models
            for language in audit.all_languages
            for dataset in self.datasets(audit, language)
            if model.takes(dataset.name)
        ]

    def stage(self, name: str, make: Callable[[Self, Task], StageResult], table: Schema, **options: Any) -> Stage:
        """A shared stage for this kind, under its prefix. It applies where the audit has a dataset of the kind."""
        bound = update_wrapper(partial(make, self), make)
        return Stage(self.asset(name), bound, [table], applies=lambda audit: bool(self.datasets(audit)), **options)


def by_language(audit: Audit) -> dict[str, list[str]]:
    return {"language": audit.all_languages}


def by_model_and_language(audit: Audit) -> dict[str, list[str]]:
    return {"model": audit.model_names, "language": audit.all_languages}
