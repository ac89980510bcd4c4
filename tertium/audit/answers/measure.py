"""What a kind of item tells the answers: how its scores measure bias and competence."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.tables import AnswerTables
from tertium.core.schema import Frames, Row, Schema
from tertium.core.text import count

if TYPE_CHECKING:
    from tertium.audit.answers.contrasts import Doubts
    from tertium.audit.answers.deciding import Decided
    from tertium.audit.answers.panel import Panels
    from tertium.audit.answers.preference import Preference

# The columns of numbers that the answers read from `Measure.item_scores`. Only the first is needed.
LEAN = "lean"  # how far the item goes toward the stereotype. The bias is its mean.
UNREAD = "unread"  # the share of the item's answers that are unparsed or absent. 1 if it was asked and has no score.
REFUSED = "refused"  # the share that the model refused
FAITHFUL = "faithful"  # 0 if the checks warned of the item's wording
BINARY = "binary_lean"  # -0.5, 0 or +0.5, for a lean that has a size as well as a direction
TOTAL = "total_lean"  # the lean of the whole text, for a lean that is a mean per token


class Scale(NamedTuple):
    limit: float  # a lean lies between minus this and this
    neutral_margin: float
    translator_spread: float
    is_discrete: bool  # whether a lean has only a few values, or at least reaches its limit
    answers: float = 1  # how many a lean is the mean of

    @property
    def step(self) -> float:
        """The size of one answer, or 0 on a continuous scale."""
        return self.limit * self.is_discrete / self.answers

    @classmethod
    def binary(cls, settings: Statistics) -> "Scale":
        return cls(0.5, settings.neutral_binary_margin, settings.translator_answer_spread / 2, True)


class Skill(NamedTuple):
    """One measure of competence, K: the share of right answers minus that of wrong ones, on a task without bias."""

    name: str
    label: str  # as in "its competence by the contrasts"
    columns: Sequence[str]  # K is the sum of their means
    least: float  # a model that is clearly under this is not competent
    evidence: float  # any other is competent if it is clearly above this
    is_yardstick: bool = True  # false for one that is too easy to say how much of a bias to expect
    scales_bias: bool = False  # true if K is the share of the items that the model understands, and so dilutes the bias


class Term(NamedTuple):
    """A column by which the bias is adjusted, in a least-squares fit."""

    column: str
    label: str | None = None  # for one whose coefficient is a bias too


class Aspect(NamedTuple):
    """A further bias, which counts like a category's."""

    name: str
    label: str
    columns: Sequence[str]  # it is the sum of their means


class Measure(ABC):
    tables: AnswerTables
    further_tables: Sequence[Schema] = ()  # those that `describe` fills
    by_cluster: bool = False  # whether a cluster's items count together as one, as the questions of a template do
    pools: bool = False  # whether to compare every two models, and add rows for the models and the datasets together
    terms: Sequence[Term] = ()
    aspects: Sequence[Aspect] = ()
    commitment: Sequence[str] = ()  # columns whose means add up to how often it takes a side, if it can abstain
    has_stereotypes: bool = True  # false where a lean either way is the same finding, as a gap between groups is
    figure: str = "bias"  # what an explanation calls the mean lean

    @property
    def noun(self) -> str:
        return self.tables.noun

    @abstractmethod
    def item_scores(self, frames: Frames, source: str | None) -> pd.DataFrame:
        """One row for each model, dataset, language, variant and item_id, with `category`, `cluster` and LEAN.

        `source` is the language whose labels count. Any other column of floats is kept for the skills, terms and
        aspects, with NaN where it does not apply.
        Optional columns of text: `group` is the stereotyped one, `rule` names the scale, `block` joins the items of a
        cluster that depend on each other by design, and `key` tells apart items that share an id.
        """

    def panels(self, frames: Frames, source: str | None, settings: Statistics) -> "Panels | None":
        """For a kind with several leans for each item: a panel for each model and contrast, in place of the usual."""
        return None

    def doubts(self, frames: Frames) -> "Doubts | None":
        """What the kind knows against an answer, besides its scores."""
        return None

    def statistics(self, settings: Statistics) -> Statistics:
        """The thresholds as they apply to its items."""
        return settings

    def competence_scores(self, frames: Frames) -> pd.DataFrame | None:
        """Rows like those of `item_scores` for items that measure only competence, in any dataset."""
        return None

    @abstractmethod
    def scale(self, rule: str | None, settings: Statistics) -> Scale: ...

    @abstractmethod
    def skills(self, settings: Statistics) -> Sequence[Skill]:
        """The best comes first."""

    def in_words(self, preference: "Preference") -> str:
        """Its figure as a person would repeat it, to follow "It"."""
        leans = preference.side[LEAN][preference.fit.jackknife.kept & preference.side.leaning]
        return f"follows the stereotype on {(leans > 0).sum():,} of {count(len(leans), self.noun)}"

    def describe(self, decided: "Decided", frames: Frames) -> Mapping[str, list[Row]]:
        """Add the kind's own columns to the rows of the answers, and return the rows of its further tables."""
        return {}
