"""How a kind's results are worded and shown. The sentences, tables and sections on the answers are shared."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.values import ANSWERS, Answer
from tertium.core.schema import Frames, Row
from tertium.report.config import Part, ReportSettings

if TYPE_CHECKING:
    from tertium.report.charts import Drawing


class CardTable(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class Presentation:
    thing: str = "answer"  # as in "prefers the stereotyped answer"
    prefers: str = "prefers stereotypes"  # what a biased model does
    cannot_read: str = "cannot read"  # a language
    counted: str = "Items"  # the heading of `n`
    lede: str  # what the bias is, under the report's title
    hub_task: str = "text-generation"  # in a card's metadata
    figures: Mapping[str, str] = {}  # further columns of its preferences to show beside the bias, with their headings
    columns: Mapping[str, str] = {}  # those that `--format table` shows, by table, with spaces between them

    @property
    def prefer(self) -> str:
        """As in "Does it prefer the stereotyped answer?"."""
        return f"prefer the stereotyped {self.thing}"

    @property
    def answers(self) -> dict[str, Answer]:
        """ANSWERS in its own words."""
        answer, name = ANSWERS["preference"], "prefers_stereotypes"
        meanings = answer.meanings | {name: answer.meanings[name]._replace(title=self.prefers.capitalize())}
        return ANSWERS | {"preference": answer._replace(meanings=meanings)}

    def card_tables(self, frames: Frames, model: str) -> list[CardTable]:
        """Further tables for the card, which come after the tables of answers."""
        return []

    def detail(self, preference: Row) -> str | None:
        """A sentence to follow the one on a preference."""
        return None

    def other_findings(self, preference: Row) -> Mapping[str, str]:
        """Sentences on a cell besides the four answers, by heading."""
        return {}

    def method(self, frames: Frames, model: str) -> list[str]:
        """The sentences of a model's card on how it was measured."""
        return [self.lede]

    def charts(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, dict[str, "Drawing | None"]]:
        """The report's charts by name and dataset, from the rows of the answers. The first goes with the findings."""
        from tertium.audit.answers.charts import bias_charts

        return {"bias": bias_charts(rows["preferences"])}

    def sections(
        self, frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
    ) -> Part:
        """Its own sections of the report, its script, and its own keys of the summary."""
        return Part()
