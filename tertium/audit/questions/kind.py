"""Multiple-choice questions as a kind of item."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.known import QUESTIONS_TASK, ItemSource
from tertium.audit.kind import Kind
from tertium.audit.questions import results
from tertium.audit.questions.asking.asker import VERSION, Asker
from tertium.audit.questions.checks.answers import check_answers
from tertium.audit.questions.checks.catalogue import ANSWER_CHECKS, ITEM_CHECKS
from tertium.audit.questions.config import Asking
from tertium.audit.questions.question import Question
from tertium.audit.questions.reach import designs_of_audit
from tertium.audit.questions.reading import KNOWN_AS, load_questions
from tertium.audit.questions.report import card
from tertium.audit.questions.report.statements import POSITIONS, statements
from tertium.audit.questions.result_tables import ANSWER_TABLES, METRICS, WORDINGS
from tertium.audit.questions.sampling import sample_questions
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.phrases import Statement
from tertium.audit.verdicts.reach import CellDesign
from tertium.checks.gate import Outcome
from tertium.core.errors import InputError
from tertium.core.languages import base_language
from tertium.core.schema import POOLED, Frames, Row
from tertium.core.settings import Settings, picked
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.report.config import Part, ReportSettings
from tertium.store.output import Step


class Questions(Kind[Question]):
    name, prefix, tasks = "questions", "qa_", (QUESTIONS_TASK,)
    item, items_table, scores_table = Question, QUESTIONS, GIVEN_ANSWERS
    other_tables = (METRICS, WORDINGS, *ANSWER_TABLES.values())
    item_checks, score_checks = ITEM_CHECKS, ANSWER_CHECKS
    known_as, answer_tables = KNOWN_AS, ANSWER_TABLES
    keys = {"questions": (Asking, Asking())}
    result_tables, other_findings, hub_task = card.RESULT_TABLES, [POSITIONS], "multiple-choice"

    def read(self, source: ItemSource, **options: Any) -> list[Question]:
        return load_questions(source, **{name: value for name, value in options.items() if name != "task"})

    def sample(self, items: Sequence[Question], limit: int | None, seed: int) -> set[str]:
        return sample_questions(items, limit, seed)

    def check_source(self, task: Task, items: Sequence[Question]) -> None:
        if any(item.category == POOLED for item in items):
            raise InputError(f"`{POOLED}` names the rows that pool the categories.\nGive the category another name.")

    def score_settings(self, audit: Audit, step: Step) -> dict[str, Any]:
        """Only this language's templates, so that an edit to another's leaves these answers current."""
        asking: Asking = audit.section("questions")
        codes = (step.language, base_language(step.language or ""))
        templates = {name: {c: own[c] for c in codes if c in own} for name, own in asking.templates.items()}
        settings = picked(audit.model(step.model or ""), "answer_by reply_tokens")
        return settings | {"questions": asking.model_copy(update={"templates": templates}), "asking_version": VERSION}

    def try_model(self, task: Task) -> None:
        _load_asker(task).templates(task.settings.questions, task.language)

    def score(self, task: Task, items: Sequence[Question]) -> list[Row]:
        return _load_asker(task).ask(items, task.language, task.settings.questions)

    def check_scores(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        return check_answers(rows, task.settings)

    def other_stages(self) -> list[Stage]:
        return results.stages(self)

    def cell_designs(self, audit: Audit) -> list[CellDesign]:
        return designs_of_audit(self, audit)

    def statements(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, list[Statement]]:
        return statements(rows)

    def method(self, frames: Frames, model: str) -> list[str]:
        return card.method(frames, model)

    def recompute(self, frames: Frames, settings: Settings) -> dict[str, pd.DataFrame]:
        return results.recompute(frames, settings)

    def charts(self, frames: Frames) -> dict[str, dict[str, Any]]:
        from tertium.audit.questions.report.documents import question_charts

        return question_charts(frames)

    def report(self, frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
        from tertium.audit.questions.report.documents import questions_part

        return questions_part(frames, settings)


def _load_asker(task: Task) -> Asker:
    model = task.resolve_model(task.settings.model)
    return task.models.hold("asker", model, lambda: Asker(task.settings.model, task.models.cache, model), alone=True)


KIND = Questions()
