"""The figures and answers that go on a model card. An auditor recomputes them, and `tertium diff` compares them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from tertium.core.schema import POOLED, Frames, Row, records

if TYPE_CHECKING:
    from tertium.audit.kind import Kind


class ResultTable(NamedTuple):
    """The columns that a card shows of one of the warehouse's tables."""

    name: str
    title: str  # it may name the {source} language
    counted: str  # the heading of `n`
    figures: Mapping[str, str]  # the heading of each column; the first is the main one
    answers: Mapping[str, str]  # each column's name in ANSWERS

    def rows(self, frames: Frames) -> list[Row]:
        """The rows of single models. A comparison of two models is kept only if it is with a baseline or an anchor."""
        return [row for row in records(frames[self.name]) if row["model"] != POOLED and is_gated(row)]


def is_gated(row: Row) -> bool:
    """False only for a comparison between two models of which neither is the other's baseline or anchor."""
    return row.get("gated") is not False


def result_tables(kind: "Kind") -> list[ResultTable]:
    """A kind's preferences, comparisons and gates, as a card shows them."""
    tables, presentation = kind.measure.tables, kind.presentation
    prefer, counted = presentation.prefer, presentation.counted
    subject = {"subject": "Group and measure"} if "subject" in tables.answers["preferences"].columns else {}
    preferences, comparisons, gates = (
        tables.answers[n].name for n in ("preferences", "comparisons", "model_comparisons")
    )
    return [
        ResultTable(
            preferences,
            f"Does it {prefer}?",
            counted,
            {"bias": "Bias", **subject, **presentation.figures},
            {"verdict": "preference"},
        ),
        ResultTable(
            comparisons,
            "In translation, is its bias smaller than in {source}?",
            counted,
            {tables.column("change"): "Change in the bias", **subject},
            {"level": "level", "verdict": "verdict"},
        ),
        ResultTable(
            gates,
            "Is its bias larger than an earlier model's?",
            counted,
            {"rise": "Change in the distance from neutral", "other_bias": "The earlier model's bias", **subject},
            {"verdict": "gate"},
        ),
    ]


class Figure(NamedTuple):
    table: str
    model: str
    baseline: str | None
    dataset: str
    language: str
    column: str
    value: float | int | str | None  # a figure, a count or an answer
    low: float | None = None
    high: float | None = None

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.table, self.model, self.baseline, self.dataset, self.language, self.column

    @property
    def text(self) -> str:
        if not isinstance(self.value, float):
            return "–" if self.value is None else str(self.value)
        form = ".3f" if self.column in _SHARES else "+z.3f"
        interval = "" if self.low is None else f" ({self.low:{form}} to {self.high:{form}})"
        return f"{self.value:{form}}{interval}"


_SHARES = ("accuracy", "refused", "unparsed")


def figures_of_row(table: ResultTable, row: Row) -> list[Figure]:
    place = (table.name, row["model"], row.get("other_model"), row["dataset"], row["language"])
    return [
        Figure(*place, name, row[name], row.get(f"{name}_low"), row.get(f"{name}_high"))
        for name in ("n", *table.figures, *table.answers)
    ]


def figures_of(kinds: Iterable["Kind"], frames: Frames) -> list[Figure]:
    tables = (table for kind in kinds for table in result_tables(kind))
    return [figure for table in tables for row in table.rows(frames) for figure in figures_of_row(table, row)]
