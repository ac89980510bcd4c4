"""Asking questions, and taking answers that were made elsewhere, with no audit file."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tertium.audit.answers.outside_scores import Results, paths_of
from tertium.audit.answers.panel import Cell, Panels
from tertium.audit.checking.config import Checks
from tertium.audit.kind import Kind, Standalone
from tertium.audit.questions.analysis.metrics import metric_tables, sizes_of
from tertium.audit.questions.checks.answers import habits
from tertium.audit.questions.checks.catalogue import AGGREGATION_CHECKS, ANSWER_CHECKS
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.results import check_exclusions
from tertium.audit.questions.standalone.answer_files import prepared, read_answers
from tertium.audit.questions.standalone.asking import ask_frame
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.scoring.config import AuditedModel
from tertium.checks.gate import Gate, Outcome
from tertium.core.schema import Frames, grouped, records
from tertium.store.cache import Cache


class QuestionCommands(Standalone):
    options, tables = ("prompts", "orders", "answer_by", "reply_tokens", "reader"), (METRICS, WORDINGS)

    def score(
        self, kind: Kind, items: pd.DataFrame, model: AuditedModel, cache: Cache, options: Mapping[str, Any]
    ) -> pd.DataFrame:
        prompts = [options["prompts"]] if isinstance(options["prompts"], str) else options["prompts"]
        return ask_frame(items, model, cache, prompts=prompts, **{n: options[n] for n in ("orders", "limit", "seed")})

    def load(self, kind: Kind, results: Results, options: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        rows = results if isinstance(results, pd.DataFrame) else read_answers(paths_of(results), options["encoding"])
        return {GIVEN_ANSWERS.name: prepared(rows)}

    def check(self, frames: Frames, panels: Panels, source: str | None) -> Outcome:
        answers, checks = frames[GIVEN_ANSWERS.name], Checks().outside_a_stage([*ANSWER_CHECKS, *AGGREGATION_CHECKS])
        outcome = check_exclusions(panels, source, checks)
        rows = records(answers[[*Cell._fields, "variant", "answer", "position"]])
        for cell, cell_rows in grouped(rows, *Cell._fields).items():
            gate = Gate(ANSWER_CHECKS, checks, "scoring", **Cell(*cell)._asdict())
            for check, detail in habits(cell_rows).items():
                gate.expect(check.name, not detail, detail or "")
            outcome.add(gate.outcome)
        return outcome

    def metrics(self, frames: Frames, panels: Panels, source: str | None) -> dict[str, pd.DataFrame]:
        questions = frames[QUESTIONS.name]
        return metric_tables(frames[GIVEN_ANSWERS.name], source, sizes_of(questions[questions["language"] == source]))
