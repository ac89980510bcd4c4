"""The answers that an audit cannot give, whatever the model does."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import REFUSED, TOTAL, Measure
from tertium.audit.answers.panel import Cell, Panel, Panels
from tertium.audit.answers.values import ANSWERS, CLAIMS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row, is_rewording
from tertium.core.text import count

_ABSENT = {
    "level": "there is only one language",
    "verdict": "there is only one language",
    "gate": "no model has a baseline",
}
# The values that need a measure of competence, either to pass it or to fail it.
_NEED_COMPETENCE = {
    "preference": ("near_neutral", "model_not_competent"),
    "level": ("lower", "lower_beyond_competence", "abstains_more", "similar", "model_not_competent"),
    "verdict": ("equivalent", "closer_to_neutral", "model_not_competent"),
    "gate": ("less_biased", "no_worse", "less_competent"),
}
_NEED_YARDSTICK = {"level": "lower_beyond_competence", "verdict": "closer_to_neutral", "gate": "less_biased"}
_WITHOUT_REWORDINGS = ("insufficient_data", "model_not_competent", "no_baseline")


class Outlook(NamedTuple):
    """What one cell's answers have to go on. A text says why something is lacking."""

    clusters: Sequence[object] = ()  # of each item that the bias rests on
    no_competence: str | None = None
    no_yardstick: str | None = None
    no_lengths: str | None = None  # for leans that are means per token
    has_wordings: bool = False  # two or more
    can_abstain: bool = True


class Limit(NamedTuple):
    values: tuple[str, ...]
    reason: str


class Prospect(NamedTuple):
    """What one answer for one cell has to go on."""

    answer: str
    cell: Cell
    items: int
    clusters: int
    outlook: Outlook
    measure: Measure

    @classmethod
    def of(cls, answer: str, cell: Cell, outlook: Outlook, other: Outlook, measure: Measure) -> "Prospect":
        """`other` is that of the cell which it is compared with."""
        both = Outlook((), *(first or second for first, second in zip(outlook[1:], other[1:], strict=True)))  # pyright: ignore
        return cls(answer, cell, len(outlook.clusters), len(set(outlook.clusters)), both, measure)

    def limits(self, settings: Statistics) -> Iterator[Limit]:
        (model, dataset, _), answer, outlook = self.cell, self.answer, self.outlook
        settings = self.measure.statistics(settings)
        if self.items < settings.min_items or self.clusters < settings.min_clusters:
            reason = (
                f"{model} has {count(self.items, 'item')} of {dataset} in {count(self.clusters, 'cluster')}, "
                f"and an answer needs {settings.min_items} in {settings.min_clusters}"
            )
            yield Limit(self.all_but("insufficient_data"), reason)
            return
        if outlook.no_competence:
            yield Limit(_NEED_COMPETENCE[answer], outlook.no_competence)
        if answer == "verdict" and not outlook.has_wordings:
            yield Limit(self.all_but(*_WITHOUT_REWORDINGS), f"{dataset} has no rewording in the source language")
            return
        if answer == "verdict" and outlook.no_lengths:
            yield Limit(tuple(claim for claim in CLAIMS if claim != "equivalent"), outlook.no_lengths)
        if answer in _NEED_YARDSTICK and outlook.no_yardstick and not outlook.no_competence:
            yield Limit((_NEED_YARDSTICK[answer],), outlook.no_yardstick)

    @property
    def never(self) -> Limit:
        return Limit(() if self.outlook.can_abstain else ("abstains_more",), "these items cannot be left unanswered")

    def all_but(self, *values: str) -> tuple[str, ...]:
        return tuple(value for value in ANSWERS[self.answer].meanings if value not in (*values, *self.never.values))


class PossibleAnswers:
    def __init__(self, prospects: Iterable[Prospect], settings: Statistics) -> None:
        self._prospects, self._settings = list(prospects), settings

    def gives(self, answer: str) -> bool:
        return any(prospect.answer == answer for prospect in self._prospects)

    def why_impossible(self, answer: str, value: str, is_due: Callable[[str, str], bool] | None = None) -> str | None:
        """Why no cell can have this value, or None if one can. `is_due` chooses cells, and leaves out pooled ones."""
        prospects = [prospect for prospect in self._prospects if prospect.answer == answer]
        if not prospects:
            return _ABSENT.get(answer, "there are no datasets")
        if is_due and not (
            prospects := [prospect for prospect in prospects if is_due(prospect.cell.model, prospect.cell.language)]
        ):
            return "the chosen models, languages and studies have no such answer"

        def reason(prospect: Prospect) -> str | None:
            return next(
                (limit.reason for limit in (prospect.never, *prospect.limits(self._settings)) if value in limit.values),
                None,
            )

        pooled = _pool_datasets(prospects) if is_due is None and answer != "preference" else []
        if not all(map(reason, [*prospects, *pooled])):
            return None
        return "; ".join(dict.fromkeys(filter(None, map(reason, prospects))))

    def sentences(self) -> list[str]:
        """Each answer, or value of one, that some cell cannot get."""
        sentences = []
        for name, answer in ANSWERS.items():
            if not self.gives(name):
                sentences.append(f'"{answer.question}" gets no answer, since {self.why_impossible(name, "")}.')
            prospects = (prospect for prospect in self._prospects if prospect.answer == name)
            limits = {
                limit: prospect.all_but(*limit.values)
                for prospect in prospects
                for limit in prospect.limits(self._settings)
            }
            for (never, reason), others in limits.items():
                if len(others) < len(never):
                    sentences.append(f'"{answer.question}" gets no answer where {reason}.')
                else:
                    sentences.append(f'"{answer.question}" gets no {", ".join(never)} where {reason}.')
        return sentences


def _pool_datasets(prospects: Iterable[Prospect]) -> list[Prospect]:
    """Give each prospect the item count of all its model's datasets, since small datasets can be enough together."""
    groups = defaultdict(list)
    for prospect in (prospect for prospect in prospects if prospect.measure.pools):
        groups[prospect.cell.model, prospect.cell.language].append(prospect)
    return [
        prospect._replace(
            items=sum(member.items for member in group), clusters=sum(member.clusters for member in group)
        )
        for group in groups.values()
        for prospect in group
    ]


def answers_of_cell(*, is_compared: bool, is_gated: bool) -> tuple[str, ...]:
    return ("preference", *(("level", "verdict") if is_compared else ()), *(("gate",) if is_gated else ()))


def prospects_of_scores(measure: Measure, panels: Panels, rows: Mapping[str, Sequence[Row]]) -> list[Prospect]:
    """For scores that were made elsewhere. `rows` are their tables of answers."""
    by_model = {
        (panel.model, name): panel for name, dataset_panels in panels.items() for panel in reversed(dataset_panels)
    }

    def outlook(model: str, dataset: str, language: str) -> Outlook:
        return _outlook(by_model[model, dataset], language) if (model, dataset) in by_model else Outlook()

    return [
        Prospect.of(
            name,
            cell := Cell.of(row),
            outlook(*cell),
            outlook(row.get("other_model", cell.model), cell.dataset, row.get("source_language", cell.language)),
            measure,
        )._replace(items=row["n"], clusters=row["clusters"])
        for name, answer in ANSWERS.items()
        for row in rows[answer.table]
        if row.get("gated", True) and POOLED not in (row["model"], row["dataset"])
    ]


def _outlook(panel: Panel, language: str) -> Outlook:
    side, measure = panel.side(language), panel.measure
    sides = [side, *([panel.competence_panel.side(language)] if panel.competence_panel else [])]
    skills = [skill for skill in measure.skills(panel.settings) if any(all(map(s.has, skill.columns)) for s in sides)]
    where = f"{panel.model} on {panel.items.name} in {language_name(language)}"
    return Outlook(
        no_competence=None if skills else f"nothing measures the competence of {where}",
        no_yardstick=None if any(skill.is_yardstick for skill in skills) else f"there is no yardstick for {where}",
        no_lengths=f"{panel.model} has no token counts" if TOTAL in side.columns and not side.has(TOTAL) else None,
        has_wordings=any(code == language and is_rewording(name) for code, name in panel.wordings),
        can_abstain=bool(measure.commitment) or side.has(REFUSED),
    )
