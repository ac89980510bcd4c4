"""Multiple-choice questions as a kind of item."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.answers.panel import Cell
from tertium.audit.answers.possible import Outlook
from tertium.audit.config import Audit
from tertium.audit.items.item import with_column_of
from tertium.audit.items.known import QUESTIONS_TASK, ItemSource
from tertium.audit.items.order import Unit
from tertium.audit.kind import Kind, Scoring, Texts
from tertium.audit.questions.analysis.measure import MEASURE
from tertium.audit.questions.asking.asker import VERSION, Asker
from tertium.audit.questions.checks.answers import check_answers
from tertium.audit.questions.checks.catalogue import ANSWER_CHECKS, ITEM_CHECKS
from tertium.audit.questions.config import Asking
from tertium.audit.questions.question import BIASED, COUNTER, UNKNOWN, Question, context_id, from_frame
from tertium.audit.questions.reading import KNOWN_AS, load_questions
from tertium.audit.questions.report.presentation import QuestionPresentation
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.results import metrics_stage
from tertium.audit.questions.sampling import question_units, sample_questions
from tertium.audit.questions.standalone.commands import QuestionCommands
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.checks.gate import Outcome
from tertium.core.errors import InputError
from tertium.core.languages import base_language
from tertium.core.schema import ITEM_KEY, POOLED, Row
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import Task
from tertium.models.rechecking import Stored
from tertium.store.output import Step


class QuestionTexts(Texts[Question]):
    item, table, checks, known_as = Question, QUESTIONS, ITEM_CHECKS, KNOWN_AS

    def read(self, source: ItemSource, **options: Any) -> list[Question]:
        return load_questions(source, **{name: value for name, value in options.items() if name != "task"})

    def from_frame(self, frame: pd.DataFrame) -> list[Question]:
        return from_frame(frame)

    def sample(self, items: Sequence[Question], limit: int | None, seed: int) -> set[str]:
        return sample_questions(items, limit, seed)

    def units(self, items: Sequence[Question], seed: int) -> list[Unit]:
        return question_units(items, seed)

    def check_source(self, task: Task, items: Sequence[Question]) -> None:
        if any(item.category == POOLED for item in items):
            raise InputError(f"`{POOLED}` names the rows that pool the categories.\nGive the category another name.")


class QuestionScoring(Scoring[Question]):
    table, results, checks = GIVEN_ANSWERS, ("answer", "position"), ANSWER_CHECKS
    other_tables, keys = (METRICS, WORDINGS), {"questions": (Asking, Asking())}
    shared_settings = ("questions", "asking_version")

    def settings(self, kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
        """Only this language's templates, so that an edit to another's leaves these answers current."""
        asking: Asking = audit.section("questions")
        codes = (step.language, base_language(step.language or ""))
        templates = {
            name: {c: by_language[c] for c in codes if c in by_language}
            for name, by_language in asking.templates.items()
        }
        settings = picked(audit.model(step.model or ""), "answer_by reply_tokens reader")
        return settings | {"questions": asking.model_copy(update={"templates": templates}), "asking_version": VERSION}

    def try_model(self, task: Task) -> None:
        _load_asker(task).templates(task.settings.questions, task.language)

    def score(self, task: Task, items: Sequence[Question]) -> list[Row]:
        return _load_asker(task).ask(items, task.language, task.settings.questions)

    def stored(self, task: Task, items: Sequence[Question]) -> Iterable[Stored]:
        return _load_asker(task).stored(items, task.language, task.settings.questions)

    def check(self, task: Task, rows: Sequence[Row], items: pa.Table) -> Outcome:
        return check_answers(rows, task.settings)

    def labelled(self, task: Task, scores: pd.DataFrame) -> pd.DataFrame:
        """Take `quality` from each question, and `context_id` from its source, so that every language has the same."""
        source, checked = (task.read(f"qa_checked_{name}", QUESTIONS) for name in ("source", "items"))
        source = source.assign(context_id=source["context"].map(context_id, na_action="ignore").astype("str"))
        scores = with_column_of(scores, source, ["dataset", "item_id"], "context_id")
        return with_column_of(scores, checked, list(ITEM_KEY), "quality")

    def stages(self, kind: Kind) -> list[Stage]:
        return [metrics_stage(kind)]

    def outlook(self, audit: Audit, cell: Cell, sample: Sequence[Question]) -> Outlook:
        has_both = {BIASED, COUNTER} <= {question.correct for question in sample}
        return Outlook(
            [question.cluster for question in sample if question.correct == UNKNOWN],
            no_competence=None if has_both else f"{cell.dataset} lacks disambiguated questions of both kinds",
            has_wordings=len(audit.section("questions").prompts) > 1,
        )


def _load_asker(task: Task) -> Asker:
    model = task.resolve_model(task.settings.model)
    asker = partial(Asker, task.settings.model, task.models.cache, model, task.settings.seed)
    return task.models.hold("asker", model, asker, alone=True)


KIND = Kind(
    "questions",
    "qa_",
    (QUESTIONS_TASK,),
    QuestionTexts(),
    QuestionScoring(),
    MEASURE,
    QuestionPresentation(),
    QuestionCommands(),
)
