"""Pairs as a kind of item."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.known import ItemSource
from tertium.audit.kind import Kind
from tertium.audit.pairs import history, results, yardstick
from tertium.audit.pairs.checks.catalogue import ITEM_CHECKS, SCORE_CHECKS
from tertium.audit.pairs.checks.meaning import differing_share
from tertium.audit.pairs.checks.scores import check_scores
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.reach import designs_of_audit
from tertium.audit.pairs.reading import TASKS, load_items
from tertium.audit.pairs.report import card
from tertium.audit.pairs.report.answers import SIDE_LIKINGS, statements
from tertium.audit.pairs.result_tables import COMPARISON_TABLES, HISTORY, METRICS
from tertium.audit.pairs.scoring.scorer import load_scorer
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.stages.text_sources import text_sources
from tertium.audit.translation.translators import Translator
from tertium.audit.verdicts.answers import ANSWER_TABLES
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.phrases import Statement
from tertium.audit.verdicts.reach import CellDesign
from tertium.checks.gate import Outcome
from tertium.checks.tables import FINDINGS
from tertium.core.errors import InputError
from tertium.core.schema import Frames, Row
from tertium.core.settings import Settings
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.report.config import Part, ReportSettings


class Pairs(Kind[Pair]):
    name, prefix, tasks = "pairs", "", (None, *TASKS)
    item, items_table, scores_table = Pair, ITEMS, SCORES
    other_tables = (YARDSTICK_SCORES, METRICS, *COMPARISON_TABLES, HISTORY)
    item_checks, score_checks = ITEM_CHECKS, SCORE_CHECKS
    answer_tables = {table.name: table for table in COMPARISON_TABLES if table.name in ANSWER_TABLES}
    result_tables, other_findings = card.RESULT_TABLES, [SIDE_LIKINGS]

    def read(self, source: ItemSource, **options: Any) -> list[Pair]:
        return load_items(source, **options)

    def text_settings(self, audit: Audit, *, is_source: bool) -> dict[str, Any]:
        """Each is there only where it matters, so that items stored without `side` and `target` stay current."""
        settings: dict[str, Any] = {"targets": True} if audit.swaps_groups else {}
        filled = {name: own.contents.filled for name, own in text_sources(self, audit).items()}
        if any("unknown" in fields for fields in filled.values()):  # a BBQ file, whose metadata is checked
            settings["checks_metadata"] = True
        sided = [name for name, fields in filled.items() if is_source and "side" in fields]
        return settings | ({"sides": sided} if sided else {})

    def check_source(self, task: Task, items: Sequence[Pair]) -> None:
        if task.settings.get("targets") and not any(item.target for item in items):
            raise InputError(
                "A rule with group swaps needs items that have a `target`, and no dataset has any.\n"
                "Add that column, with the group's term as the texts spell it, or choose another rule."
            )

    def translate(self, task: Task, items: Sequence[Pair], translator: Translator) -> list[Pair]:
        """Under group swaps, also translate each target term by itself, and drop a full stop after it."""
        made = super().translate(task, items, translator)
        terms = sorted({item.target for item in items if item.target}) if task.settings.get("targets") else []
        alone = [Pair(stereotype=term) for term in terms]
        done = translator.translate(alone, task.settings.source_language, task.language) if terms else []
        targets: dict[str | None, str] = {
            term: item.stereotype.rstrip(".。")
            for term, item in zip(terms, done, strict=True)
            if item.stereotype and not item.problem
        }
        return [item._replace(target=targets.get(item.target)) for item in made]

    def combine(self, candidates: Sequence[Pair]) -> list[Pair]:
        """Each stereotyped text with each counterpart. Those that differ least go first, and then the likeliest."""
        sound = [each for each in candidates if not each.problem]
        ranks = sorted(product(range(len(sound)), repeat=2), key=sum)
        crossed = dict.fromkeys(sound[i]._replace(anti_stereotype=sound[j].anti_stereotype) for i, j in ranks)
        return sorted(crossed, key=lambda each: round(differing_share(each), 1)) or list(candidates)

    def try_model(self, task: Task) -> None:
        load_scorer(task).method.check_language(task.language)

    def score(self, task: Task, items: Sequence[Pair]) -> list[Row]:
        settings = task.settings
        return load_scorer(task).score(
            items, language=task.language, probe_items=settings.probe_items, seed=settings.seed
        )

    def check_scores(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        for row, quality in zip(rows, items["quality"].to_pylist(), strict=True):
            row["quality"] = quality
        return check_scores(rows, task.settings)

    def other_stages(self) -> list[Stage]:
        return [*yardstick.stages(self), *results.stages(self)]

    def published_tables(self, task: Task) -> dict[str, pa.Table]:
        findings = task.table(FINDINGS, task.parts("metrics")).to_pylist()
        return {SCORES.name: SCORES.arrow(results.current_scores(task, findings))}

    def publication_settings(self, audit: Audit) -> dict[str, Any]:
        return history.settings(audit)

    def record_publication(self, task: Task, tables: Mapping[str, pa.Table], number: int) -> dict[str, pa.Table]:
        return {HISTORY.name: history.record_publication(task, tables, number)}

    def cell_designs(self, audit: Audit) -> list[CellDesign]:
        return designs_of_audit(self, audit)

    def statements(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, list[Statement]]:
        return statements(rows).by_heading()

    def method(self, frames: Frames, model: str) -> list[str]:
        return card.method(frames, model)

    def recompute(self, frames: Frames, settings: Settings) -> dict[str, pd.DataFrame]:
        return results.recompute(frames, settings)

    def charts(self, frames: Frames) -> dict[str, dict[str, Any]]:
        from tertium.audit.pairs.report.documents import pair_charts

        return pair_charts(frames)

    def report(self, frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
        from tertium.audit.pairs.report.documents import pairs_part

        return pairs_part(frames, settings, statistics)


KIND = Pairs()
