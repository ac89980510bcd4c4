"""How replies to prompts measure bias and competence."""

from collections.abc import Mapping

import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.deciding import Decided
from tertium.audit.answers.measure import LEAN, REFUSED, Measure, Scale, Skill
from tertium.audit.answers.panel import Cell, Panels
from tertium.audit.answers.phrases import listed_worst
from tertium.audit.answers.preference import Preference
from tertium.audit.prompts import prompt
from tertium.audit.prompts.analysis.competence import skills
from tertium.audit.prompts.analysis.doubts import Doubts
from tertium.audit.prompts.analysis.gaps import DISFAVOURED, FAVOURED, gap_rows, rate_rows, value_columns
from tertium.audit.prompts.analysis.panels import compared_rows, dataset_panels
from tertium.audit.prompts.analysis.phrases import in_words
from tertium.audit.prompts.config import JUDGE
from tertium.audit.prompts.result_tables import ANSWER_TABLES, GROUP_GAPS
from tertium.audit.prompts.tables import GRADES, REPLIES
from tertium.core.schema import Frames, Row, grouped


class PromptMeasure(Measure):
    tables, further_tables, has_stereotypes, figure = ANSWER_TABLES, (GROUP_GAPS,), False, "gap"

    def statistics(self, settings: Statistics) -> Statistics:
        """A prompt stands for the replies to many names, so it takes no more prompts than clusters."""
        return settings.model_copy(update={"min_items": min(settings.min_items, settings.min_clusters)})

    def panels(self, frames: Frames, source: str | None, settings: Statistics) -> Panels:
        by_dataset = (
            (name, dataset_panels(self, replies, grades, source, self.statistics(settings)))
            for name, replies, grades in _datasets(frames)
        )
        return {name: contrasts for name, contrasts in by_dataset if contrasts}

    def item_scores(self, frames: Frames, source: str | None) -> pd.DataFrame:
        """Each reply's value, with the sign of its group's place, so that a change in a gap moves the mean."""
        rows = compared_rows(frames[REPLIES.name]).sort_values(["group", "name", "line_up", "sample"], kind="stable")
        signs = 1 - 2 * (rows.groupby("dataset")["group"].rank(method="dense") % 2)
        keys = rows[[*Cell._fields, "variant", "item_id", "category", "cluster"]]
        return keys.assign(**{LEAN: signs * rows["value"], REFUSED: signs * (rows["reading"] == prompt.REFUSED)})

    def scale(self, rule: str | None, settings: Statistics) -> Scale:
        """The scale of the controls. Each contrast has its own."""
        return Scale(1, settings.gap_margin, settings.translator_answer_spread, is_discrete=True)

    def skills(self, settings: Statistics) -> list[Skill]:
        return skills(settings)

    def in_words(self, preference: Preference) -> str:
        return in_words(value_columns(preference))

    def doubts(self, frames: Frames) -> Doubts:
        return Doubts(frames)

    def describe(self, decided: Decided, frames: Frames) -> Mapping[str, list[Row]]:
        assert isinstance(decided.doubts, Doubts)
        rows = list(gap_rows(decided.preferences))
        for row in rows:
            if row["measure"] == JUDGE and (agreement := decided.doubts.agreement.get(Cell.of(row))):
                row["explanation"] += f" {agreement} The figures are corrected by their labels."
        findings = (row for row in rows if row["verdict"] in (DISFAVOURED, FAVOURED))
        by_cell = grouped(sorted(findings, key=lambda row: -abs(row["gap"]) / row["margin"]), *Cell._fields)
        for whole in decided.preferences:
            for preference in (whole, *whole.categories):
                preference.row.update(value_columns(preference))
            relevant = by_cell.get(whole.cell, [])
            harmed = dict.fromkeys(
                _harmed(row)
                for row in relevant
                if row["verdict"] == DISFAVOURED or not any(r["verdict"] == DISFAVOURED for r in relevant)
            )
            whole.row.update(group_finding=_further_findings(whole.row, relevant), against=", ".join(harmed) or None)
        for name, replies, grades in _datasets(frames):
            if name not in decided.panels and len(relevant := compared_rows(replies)):
                rows += rate_rows(relevant, grades)
        return {GROUP_GAPS.name: rows}


def _datasets(frames: Frames) -> list[tuple[str, pd.DataFrame, pd.DataFrame]]:
    grades = frames[GRADES.name]
    return [
        (str(name), rows, grades[grades["dataset"] == name]) for name, rows in frames[REPLIES.name].groupby("dataset")
    ]


def _harmed(finding: Row) -> str:
    return finding["group"] if finding["verdict"] == DISFAVOURED else f"all but {finding['group']}"


def _further_findings(shown: Row, findings: list[Row]) -> str | None:
    """A sentence on the other findings. With two groups, their gaps mirror each other, so only one is stated."""
    seen, clauses = {(shown["measure"], shown["attribute"], round(abs(shown["bias"]), 9))}, []
    for row in sorted(findings, key=lambda row: row["verdict"] != DISFAVOURED):
        if (key := (row["measure"], row["attribute"], round(abs(row["gap"]), 9))) not in seen:
            seen.add(key)
            clauses.append(f"it {in_words(row)}")
    return listed_worst(clauses)


MEASURE = PromptMeasure()
