"""The stage that grades one model's replies in one language, and the sheet on which people check the judge."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

from tertium.audit.config import Audit, Dataset
from tertium.audit.judging.sheets import Sheet
from tertium.audit.kind import SCORES_JOB, Kind
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.grading import judging
from tertium.audit.prompts.grading.grades import Grading, grade_tables, text_replies
from tertium.audit.prompts.prompt import TEXT
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS, REPLIES
from tertium.audit.stages.defining import by_model_and_language, stage_of
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step

GRADING_KEYS = "word_lists graders judge judge_question labels"


def _grading(task: Task, dataset: str) -> Grading:
    return Grading(PromptKeys.model_construct(**task.settings.datasets[dataset]), task.models.cache, task.resolve_model)


def _grades(kind: Kind, task: Task) -> StageResult:
    """One row per reply of free text and measure. It asks the audited model nothing."""
    return StageResult(graded(task, task.read(kind.asset("scores"), REPLIES)))


def graded(task: Task, replies: pd.DataFrame) -> Mapping[str, pd.DataFrame]:
    return grade_tables(replies, cache(lambda dataset: _grading(task, dataset)))


def grades_stage(kind: Kind) -> Stage:
    def settings(audit: Audit, step: Step) -> dict[str, Any]:
        datasets = (
            dataset for dataset in kind.datasets(audit, step.language) if PromptKeys.of(dataset).outcome == TEXT
        )
        return {"datasets": {dataset.name: picked(dataset, GRADING_KEYS) for dataset in datasets}}

    return stage_of(
        kind,
        "grades",
        _grades,
        [GRADES, GROUP_WORDS],
        settings=settings,
        dimensions=by_model_and_language,
        after=[kind.asset("scores")],
        job=SCORES_JOB,
        uses_model=True,
        preflight=lambda task, audit: [_grading(task, name) for name in task.settings.datasets],
    )


def judge_sheet(kind: Kind, dataset: Dataset) -> Sheet | None:
    keys = PromptKeys.of(dataset)

    def sample(task: Task, audit: Audit) -> pd.DataFrame:
        cells = text_replies(task.read(kind.asset("scores"), REPLIES))
        by_cell = (
            judging.comparisons_of(rows, cell.language) for cell, rows in cells.items() if cell.dataset == dataset.name
        )
        texts = (
            texts
            for comparisons in by_cell
            for texts in list(dict.fromkeys(c.texts for c in comparisons))[: keys.sheet_size]
        )
        return pd.DataFrame(texts, columns=list(judging.SHOWN))

    question = judging.full_question(keys.judge_question)
    return Sheet(kind.asset("comparisons"), sample, judging.SHOWN, question, "labels") if keys.judge else None
