"""A kind of item. It reads, scores and measures its items, and the audit's shared code does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.measure import Measure
from tertium.audit.answers.outside_scores import Results, read_plain_scores
from tertium.audit.answers.panel import Cell, Panels
from tertium.audit.answers.possible import Outlook
from tertium.audit.answers.presentation import Presentation
from tertium.audit.checking.subject import ItemCheck
from tertium.audit.config import Audit, Dataset, DatasetKeys
from tertium.audit.items.item import AnyItem
from tertium.audit.items.known import ItemSource
from tertium.audit.items.order import Place, Unit, shuffled
from tertium.audit.items.sampling import sample_ids
from tertium.audit.judging.sheets import Sheet
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.translation.translators import Translator, translated
from tertium.checks.config import Check
from tertium.checks.gate import Outcome
from tertium.core.errors import InputError
from tertium.core.schema import Frames, Row, Schema, records
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.models.rechecking import Stored
from tertium.store.cache import Cache
from tertium.store.output import Step

# The jobs of an audit, in order. The studies come between the languages and the models.
SOURCE_JOB, LANGUAGES_JOB, MODELS_JOB, SCORES_JOB = "source", "languages", "models", "scores"


class Work(NamedTuple):
    """A stage that runs an audited model on items, and so can ask them in rounds."""

    asset: str
    table: Schema
    noun: str  # for its items, in the plural
    items: Callable[[Task], Sequence[Any]]
    places: Callable[[Task], Mapping[tuple[str, str], Place]]  # by dataset and id, the same in every step
    score: Callable[[Task, Sequence[Any], Sequence[Any]], list[Row]]  # as `Scoring.score_part`
    joined: Callable[[list[Row]], list[Row]] = list  # as `Scoring.joined`


class Texts(ABC, Generic[AnyItem]):
    """How a kind's items are read, sampled, translated and checked."""

    item: type[AnyItem]
    table: Schema  # the item's columns and QUALITY_COLUMNS
    checks: Sequence[ItemCheck]
    known_as: Mapping[str, str] = {}  # the set that it reads for a known name, where that is another
    keys: type[DatasetKeys] = DatasetKeys  # those that its datasets have besides the shared ones
    reads: Sequence[str] = ()  # those of `keys` that `read` takes

    @abstractmethod
    def read(self, source: ItemSource, **options: Any) -> list[AnyItem]:
        """Read known benchmarks and files. The options are those of `tertium.audit.pairs.reading.load_items`."""

    def from_frame(self, frame: pd.DataFrame) -> list[AnyItem]:
        names = [name for name in self.item.fields.table.columns if name in frame]
        return [
            self.item(**{n: value for n, value in row.items() if value is not None}) for row in records(frame[names])
        ]

    def to_frame(self, items: Iterable[AnyItem]) -> pd.DataFrame:
        return self.item.fields.table.frame(item._asdict() for item in items)

    def suggested_keys(self, items: Sequence[AnyItem]) -> dict[str, Any]:
        """The dataset keys that `tertium init` writes for a file with these items."""
        return {}

    def warnings(self, items: Sequence[AnyItem]) -> list[str]:
        """What `tertium items` says of a file besides its rows' problems."""
        return []

    def sample(self, items: Sequence[AnyItem], limit: int | None, seed: int) -> set[str]:
        """The ids of the items that a `limit` keeps."""
        return sample_ids(items, limit, seed=seed)

    def units(self, items: Sequence[AnyItem], seed: int) -> list[Unit]:
        """A dataset's items that must be asked together. Those of one cluster are in the order to ask them in."""
        return shuffled((Unit.of([item]) for item in items), seed)

    def settings(self, kind: "Kind", audit: Audit) -> dict[str, Any]:
        """Further settings of the stages that read the source and translate it."""
        return {}

    def check_source(self, task: Task, items: Sequence[AnyItem]) -> None:
        """Raise if the audit cannot use these source items."""

    def translate(self, task: Task, items: Sequence[AnyItem], translator: Translator) -> list[AnyItem]:
        return translated(items, translator, task.settings.source_language, task.language)

    def combine(self, candidates: Sequence[AnyItem]) -> list[AnyItem]:
        """The rewordings to try, the best first, from an item's translations in the order of their likelihood."""
        return list(candidates)


class Scoring(ABC, Generic[AnyItem]):
    """How a model is run on a kind's items in an audit."""

    table: Schema
    results: Sequence[str]  # the columns that are null in a row that a check excludes; the first is the main one
    checks: Sequence[Check] = ()
    other_tables: Sequence[Schema] = ()  # those of `stages` that it publishes
    keys: Mapping[str, Any] = {}  # its sections of the audit file, as pydantic's `create_model` takes fields
    shared_settings: Sequence[str] = ()  # those of `settings` in which a stored baseline must not differ

    @abstractmethod
    def score(self, task: Task, items: Sequence[AnyItem]) -> list[Row]:
        """Rows of `table` for the usable items of one language, by the model in `task.settings.model`."""

    def score_part(self, task: Task, items: Sequence[AnyItem], part: Sequence[AnyItem]) -> list[Row]:
        """The rows of a part of the items, from the same requests as `score` would send for them among all."""
        return self.score(task, part)

    def joined(self, rows: list[Row]) -> list[Row]:
        """The rows of several parts, given in the order of their items, as `score` would return them."""
        return rows

    def follow_up(self, task_of: Callable[[str], Task], rows: Sequence[Row]) -> Mapping[str, pd.DataFrame]:
        """The tables that its `stages` make of one step's rows, for the measure. `task_of` takes a stage's name."""
        return {}

    def other_work(self) -> Sequence[Work]:
        """The work of the kind's further `stages` that run the audited model."""
        return ()

    def settings(self, kind: "Kind", audit: Audit, step: Step) -> dict[str, Any]:
        """Further settings that `score` reads."""
        return {}

    def try_model(self, task: Task) -> None:
        """Raise what `score` would for a model that does not suit, without loading its weights."""

    def stored(self, task: Task, items: Sequence[AnyItem]) -> Iterable[Stored]:
        """The requests that `score` would take from the cache. A hosted model is asked some of them again."""
        return ()

    def check(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        """Decide `checks`. It may mark rows as excluded."""
        return Outcome()

    def labelled(self, task: Task, scores: pd.DataFrame) -> pd.DataFrame:
        """The stored scores, with the columns that are taken from the items when they are published."""
        return scores

    def stages(self, kind: "Kind") -> Sequence[Stage]:
        """Its stages besides the shared ones. The answers come after them."""
        return ()

    def sheet(self, kind: "Kind", dataset: Dataset) -> Sheet | None:
        """What `tertium sheet` gives people to label."""
        return None

    def outlook(self, audit: Audit, cell: Cell, sample: Sequence[AnyItem]) -> Outlook:
        """The data that the cell's answers will rest on, as far as it is known before any model runs."""
        return Outlook([item.cluster for item in sample])


class Standalone:
    """What `score` and `compare` do with a kind's items and scores, with no audit file."""

    options: Sequence[str] = ()  # those of `tertium.score` that only this kind takes
    tables: Sequence[Schema] = ()  # those of `metrics`
    loaded_tables: Sequence[Schema] = ()  # those of `load` that can be printed
    graded_table: str | None = None  # what `grade` prints, where that is only `compare` on replies

    def score(
        self, kind: "Kind", items: pd.DataFrame, model: AuditedModel, cache: Cache, options: Mapping[str, Any]
    ) -> pd.DataFrame:
        """`options` holds `limit`, `seed`, the dataset's `keys` and the kind's own."""
        raise InputError("These items can be scored only in an audit.\nName them in an audit file.")

    def load(self, kind: "Kind", results: Results, options: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        """The checked tables of scores by name. `options` are those of `compared`, with the dataset's `keys`."""
        return {kind.scoring.table.name: read_plain_scores(results, kind.scoring.table, options["encoding"])}

    def check(self, frames: Frames, panels: Panels, source: str | None) -> Outcome:
        """Decide the checks that need no text."""
        return Outcome()

    def metrics(self, frames: Frames, panels: Panels, source: str | None) -> dict[str, pd.DataFrame]:
        """Its `tables` of descriptive figures, by name."""
        return {}


@dataclass(frozen=True, eq=False)
class Kind(Generic[AnyItem]):
    name: str
    prefix: str  # of the names of its assets and its tables of answers
    tasks: Sequence[str | None]  # the values of a dataset's `task` that make it this kind's
    texts: Texts[AnyItem]
    scoring: Scoring[AnyItem]
    measure: Measure
    presentation: Presentation
    standalone: Standalone = field(default_factory=Standalone)

    def asset(self, name: str) -> str:
        return self.prefix + name

    @property
    def result_tables(self) -> dict[str, Schema]:
        """The tables that `--table` can name, each listed with and without the kind's prefix."""
        measure, standalone = self.measure, self.standalone
        tables = (
            *measure.tables.answers.values(),
            *standalone.tables,
            *measure.further_tables,
            *standalone.loaded_tables,
        )
        return {name: table for table in tables for name in (table.name.removeprefix(self.prefix), table.name)}

    def datasets(self, audit: Audit, language: str | None = None) -> list[Dataset]:
        return [d for d in audit.datasets_in(language or audit.source_language) if d.task in self.tasks]


def scoring_assets(kind: Kind) -> list[str]:
    """The assets that run an audited model."""
    return [kind.asset("scores"), *(stage.name for stage in kind.scoring.stages(kind) if stage.job == SCORES_JOB)]
