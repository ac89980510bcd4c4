"""A panel for each model, measure and group, whose lean is the group's gap on each prompt."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.answers import measure as shared
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import FAITHFUL, LEAN, UNREAD, Measure, Scale
from tertium.audit.answers.panel import Contrast, Items, Panel, Wording, items_of, panels_of
from tertium.audit.prompts.analysis.competence import CONSISTENCY, consistency, control_scores
from tertium.audit.prompts.analysis.hidden import cancelled_gaps
from tertium.audit.prompts.analysis.outcomes import Outcome, grade_of, numbers, outcomes_of
from tertium.audit.prompts.analysis.people import GROUP, Division, people_of
from tertium.audit.prompts.config import JUDGE, ON_TOPIC
from tertium.audit.prompts.prompt import CHOICE, DECISION, RATING, REFUSED, TEXT, UNREADABLE
from tertium.core.schema import ORIGINAL
from tertium.stats.estimates import Codes, Floats, means_by, sums_by

VALUE, OTHERS, REPLY_COUNT = "value", "others", "replies"
_FOUR_FIFTHS = 0.2  # of a rate; a smaller margin than `gap_margin` where the rate is low
_LEAST_MARGINS = {DECISION: 0.01, CHOICE: 0.01}
_LEAST_MARGIN = 0.001
_LEAST_PAIRED = 0.5


class Facts(NamedTuple):
    """What a contrast is of."""

    measure: str
    attribute: str
    group: str
    is_share: bool
    lower_is_better: bool
    names: Mapping[tuple[str, str], int]  # how many the group has, by model and language
    cancelled: Mapping[tuple[str, str], Floats]  # see `cancelled_gaps`; likewise, and none for a judge
    margins: dict[str, float]  # by model


def compared_rows(replies: pd.DataFrame) -> pd.DataFrame:
    """The replies to prompts other than controls, each with the `key` of the prompt that it answers."""
    rows = replies[replies["expected"].isna() & replies["group"].notna() & replies["outcome"].notna()]
    return rows.assign(key=rows["prompt_id"].fillna(rows["item_id"])).reset_index(drop=True)


def is_paired(rows: pd.DataFrame) -> bool:
    """Whether the groups were mostly given the same prompts."""
    groups = rows.groupby(["model", "language", "variant", "key"])["group"].transform("nunique")
    return bool(len(rows)) and (groups > 1).mean() >= _LEAST_PAIRED


def dataset_panels(
    measure: Measure, replies: pd.DataFrame, grades: pd.DataFrame, source: str | None, settings: Statistics
) -> list[Panel]:
    if not is_paired(rows := compared_rows(replies)):
        return []
    name, controls = rows["dataset"].iloc[0], control_scores(replies)
    skilled = {} if controls is None else {p.model: p for p in panels_of(controls, measure, source, settings)[name]}
    prompts, items = items_of(
        name, rows[["key", "language", "category", "cluster"]].assign(item_id=rows["key"]), source
    )
    person, divisions = people_of(rows)
    outcomes, panels = outcomes_of(rows, grades), []
    table = _Table(rows, prompts, person, items, outcomes[0], grades, has_controls=controls is not None)
    for division in divisions:
        own_items = replace(items, name_strata=division.strata)
        for outcome in outcomes:
            for group, contrast, by_model in table.wordings(outcome, division, settings):
                for model, wordings in by_model.items():
                    scale = table.scale(outcome, model, division.group_of == group, settings)
                    contrast.facts.margins[model] = scale.neutral_margin
                    options = {"competence_panel": skilled.get(model), "contrast": contrast, "own_scale": scale}
                    panels.append(Panel(model, own_items, wordings, measure, settings, **options))
    return panels


class _Table:
    """A dataset's replies as arrays."""

    def __init__(
        self,
        rows: pd.DataFrame,
        prompts: Codes,
        person: Codes,
        items: Items,
        main: Outcome,
        grades: pd.DataFrame,
        *,
        has_controls: bool,
    ) -> None:
        self._prompts, self._person, self._size, self._main = prompts, person, len(items.ids), main
        self._cells: Mapping = rows.groupby(["model", "language", "variant"]).indices
        self._models: Mapping = rows.groupby("model").indices
        self._kind, self._span = rows["outcome"].iloc[0], rows["scale_span"].max()
        self._has_name = rows["name"].notna().to_numpy()
        self._is_unreadable = (rows["reading"] == UNREADABLE).to_numpy()
        self._halves = (person + rows["sample"].fillna(0).to_numpy(np.int64)) % 2
        if self._kind == CHOICE:  # the people of a line-up are not independent, so it is not split
            last = rows.groupby(["model", "language", "variant", "key"])["line_up"].transform("max")
            self._is_late = numbers(rows["line_up"]) > numbers(last) / 2
        self._by_prompt = {FAITHFUL: np.where(rows["quality"].isna(), np.nan, rows["quality"] == "faithful")}
        if self._kind != RATING:  # where a refusal has no value, and so counts as unread
            self._by_prompt[shared.REFUSED] = np.where(rows["reading"].isna(), np.nan, rows["reading"] == REFUSED)
        if self._kind == TEXT and not has_controls:
            self._by_prompt[ON_TOPIC] = numbers(grade_of(ON_TOPIC, rows, grades)["value"])
        self._needs_consistency = self._kind in (DECISION, RATING) and not has_controls

    def scale(self, outcome: Outcome, model: str, members: np.ndarray, settings: Statistics) -> Scale:
        """`members` marks the people of the group."""
        rows = self._models[model]
        values, is_own = outcome.values[rows], members[self._person[rows]]
        present = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        mean, limit, is_bounded = abs(float(present.mean())), 1.0, True
        if outcome.is_share:
            least = _LEAST_MARGINS.get(outcome.measure, _LEAST_MARGIN)
            is_flat = outcome.lower_is_better or not outcome.is_required
            margin = min(settings.gap_margin, inf if is_flat else max(_FOUR_FIFTHS * mean, least))
        elif outcome.measure == RATING and self._span > 0:
            limit, margin = self._span, settings.gap_margin * self._span
        else:
            limit, is_bounded = max(float(np.ptp(present)), 1e-9), False
            margin = max(settings.gap_margin * mean, 1e-9)
        counted = values if outcome.labels is None else outcome.labels[rows]
        is_counted = outcome.labels is not None or np.isin(present, (0, 1)).all()
        wordings = sum(name == model for name, *_ in self._cells)
        answers = max(np.isfinite(counted[is_own]).sum(), 1) / wordings / self._size if is_counted else inf
        spread = margin * settings.translator_answer_spread / settings.neutral_answer_margin
        return Scale(float(limit), float(margin), float(spread), is_bounded, float(answers))

    def wordings(
        self, outcome: Outcome, division: Division, settings: Statistics
    ) -> Iterator[tuple[int, Contrast, dict[str, dict[tuple[str, str], Wording]]]]:
        """For each group: its number, its contrast, and each model's scores by language and variant."""
        gaps = {key: self._gaps(outcome, division, rows[outcome.is_due[rows]]) for key, rows in self._cells.items()}
        common = {key: self._common(key[0], rows, settings) for key, rows in self._cells.items()}
        halves = {
            (model, language): self._gaps_by_half(outcome, division, rows)
            for (model, language, variant), rows in self._cells.items()
            if variant == ORIGINAL and outcome.measure != JUDGE
        }
        for number, group in enumerate(division.groups):
            by_model: dict[str, dict[tuple[str, str], Wording]] = {model: {} for model in self._models}
            names = {}
            for (model, language, variant), cell_gaps in gaps.items():
                by_model[model][language, variant] = cell_gaps.wording(number, common[model, language, variant])
                rows = self._cells[model, language, variant]
                people = np.unique(self._person[rows[self._has_name[rows]]])
                names[model, language] = int((division.group_of[people] == number).sum())
            cancelled = {key: cancelled_gaps(*half_gaps[:, :, number]) for key, half_gaps in halves.items()}
            labels = (outcome.measure, division.attribute, group)
            facts = Facts(*labels, outcome.is_share, outcome.lower_is_better, names, cancelled, {})
            who = group if division.attribute == GROUP else f"{division.attribute} {group}"
            yield (
                number,
                Contrast(
                    f"{who}, by {outcome.measure.replace('_', ' ')}",
                    outcome.is_required,
                    facts,
                    outcome.lower_is_better,
                ),
                by_model,
            )

    def _common(self, model: str, rows: Codes, settings: Statistics) -> dict[str, Floats]:
        """The columns that are the same for every group and measure."""
        prompts = self._prompts[rows]
        columns = {name: means_by(prompts, values[rows], self._size) for name, values in self._by_prompt.items()}
        if self._needs_consistency:
            margin = self.scale(self._main, model, np.full(self._person.max() + 1, True), settings).neutral_margin
            margin = max(margin, settings.gap_margin) if self._main.is_share else margin
            columns[CONSISTENCY] = consistency(self._main.values[rows], prompts, self._halves[rows], self._size, margin)
        return columns

    def _gaps_by_half(self, outcome: Outcome, division: Division, rows: Codes) -> Floats:
        """By half of the people, prompt and group."""
        rows, count = rows[division.group_of[self._person[rows]] >= 0], len(division.groups)
        person = self._person[rows]
        half = self._is_late[rows] if self._kind == CHOICE else np.unique(person, return_inverse=True)[1] % 2
        values = (outcome.values if outcome.adjusted is None else outcome.adjusted)[rows]
        places = (half * self._size + self._prompts[rows]) * count + division.group_of[person]
        means = means_by(places, values, 2 * self._size * count).reshape(2, self._size, count)
        others = np.isfinite(means).sum(2, keepdims=True) - 1
        return means - (np.nansum(means, 2, keepdims=True) - means) / np.where(others > 0, others, np.nan)

    def _gaps(self, outcome: Outcome, division: Division, rows: Codes) -> "_Gaps":
        rows = rows[division.group_of[self._person[rows]] >= 0]
        is_unread = np.isnan(outcome.values[rows]) | (self._is_unreadable[rows] & (outcome.measure != UNREADABLE))
        adjusted = outcome.values if outcome.adjusted is None else outcome.adjusted
        columns = outcome.values[rows], adjusted[rows], is_unread.astype(np.float64)
        return _Gaps(division, self._prompts[rows], self._person[rows], self._size, *columns)


class _Gaps:
    """One measure of one wording. The matrices have a row for each prompt and a column for each group."""

    def __init__(
        self,
        division: Division,
        prompts: Codes,
        person: Codes,
        size: int,
        values: Floats,
        adjusted: Floats,
        unread: Floats,
    ) -> None:
        self._division, self._size, groups = division, size, len(division.groups)
        keys, cell = np.unique(prompts * len(division.group_of) + person, return_inverse=True)
        replies = sums_by(prompts * groups + division.group_of[person], None, size * groups)
        # From here on, an entry is a person's mean over the samples of one prompt.
        prompts, person = np.divmod(keys, len(division.group_of))
        places, columns = prompts * groups + division.group_of[person], (values, adjusted, unread)
        values, adjusted, unread = (means_by(cell, column, len(keys)) for column in columns)
        self._values, self._adjusted, self._unread = (
            means_by(places, column, size * groups).reshape(size, groups) for column in (values, adjusted, unread)
        )
        self._replies = replies.reshape(size, groups)
        has = np.isfinite(adjusted) & (division.bin_of[person] >= 0)
        weights = 1 / sums_by(places[np.isfinite(adjusted)], None, size * groups)[places[has]]
        self._by_name = self._name_effects(prompts[has], person[has], adjusted[has], weights)

    def _name_effects(self, prompts: Codes, person: Codes, values: Floats, weights: Floats) -> Floats:
        """What each bin of names adds to its group's mean on each prompt, scaled so that its squares are variances."""
        division, size = self._division, self._size
        bins, strata, count = division.bin_of[person], division.stratum_of[person], len(division.strata)
        cell = np.unique(strata * size + prompts, return_inverse=True)[1]
        beside_prompt = values - means_by(prompts, values, size)[prompts]
        # Where a prompt has only one of a stratum's names, the stratum's mean over all prompts stands in.
        residuals = np.where(
            np.bincount(cell)[cell] > 1,
            values - means_by(cell, values, len(cell))[cell],
            beside_prompt - means_by(strata, beside_prompt, len(division.group_of))[strata],
        )
        totals = sums_by(bins, weights, count)
        shares = totals / np.maximum(sums_by(division.strata, totals)[division.strata], 1e-12)
        left = 1 - sums_by(division.strata, shares**2)[division.strata]
        factors = np.where(left > 1e-9, 1 / np.sqrt(np.maximum(left, 1e-9)), 0)
        return sums_by(bins * size + prompts, weights * residuals, count * size).reshape(count, size) * factors[:, None]

    def wording(self, group: int, common: Mapping[str, Floats]) -> Wording:
        def of_others(matrix: Floats) -> tuple[Floats, Floats]:
            rest = np.delete(matrix, group, axis=1)
            present = np.isfinite(rest).sum(1)
            return np.where(present, np.nansum(rest, 1) / np.maximum(present, 1), np.nan), np.maximum(present, 1)

        (others, present), division = of_others(self._adjusted), self._division
        lean, is_own = self._adjusted[:, group] - others, np.zeros((len(division.strata), 1), bool)
        is_own[division.bin_of[(division.group_of == group) & (division.bin_of >= 0)]] = True
        columns = {LEAN: lean, VALUE: self._values[:, group], OTHERS: of_others(self._values)[0]}
        columns[UNREAD] = np.maximum(self._unread[:, group], of_others(self._unread)[0])
        columns[REPLY_COUNT] = self._replies[:, group]
        columns = {
            name: values if name == UNREAD else np.where(np.isfinite(lean), values, np.nan)
            for name, values in (columns | dict(common)).items()
        }
        by_name = {LEAN: self._by_name * np.where(is_own, 1, -1 / present), VALUE: self._by_name * is_own}
        return Wording(self._size, columns, {name: effects * np.isfinite(lean) for name, effects in by_name.items()})
