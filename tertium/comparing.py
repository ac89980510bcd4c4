"""`compare` for either kind of item."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from tertium.audit.items.known import QUESTIONS_TASK
from tertium.audit.pairs import reach as pair_reach
from tertium.audit.pairs.standalone import comparing as pairs
from tertium.audit.questions import reach as question_reach
from tertium.audit.questions.standalone import comparing as questions
from tertium.audit.questions.standalone.answer_files import holds_answers
from tertium.audit.verdicts.answers import ANSWER_TABLES
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.phrases import Statement
from tertium.audit.verdicts.reach import Reach
from tertium.audit.verdicts.standalone import Results, default_table
from tertium.core.errors import InputError
from tertium.core.schema import Row, records

_PREFIX = "qa_"


class Compared(NamedTuple):
    frames: Mapping[str, pd.DataFrame]
    table: str  # the one that was asked for
    prefix: str  # of the kind's tables, which is empty for pairs

    def rows(self) -> dict[str, list[Row]]:
        """The tables of answers, by their names without the prefix."""
        return {name: records(self.frames[self.prefix + name]) for name in ANSWER_TABLES}

    def reach(self) -> Reach:
        designs = question_reach.designs_of_results if self.prefix else pair_reach.designs_of_scores
        return Reach(designs(self.frames), Statistics())

    def statements(self) -> dict[str, list[Statement]]:
        from tertium.audit.pairs.report.answers import statements as on_pairs
        from tertium.audit.questions.report.statements import statements as on_questions

        return on_questions(self.rows()) if self.prefix else on_pairs(self.rows()).by_heading()

    def report(self) -> str:
        from tertium.audit.pairs.report.documents import render_pairs
        from tertium.audit.questions.report.documents import questions_part
        from tertium.report.config import ReportSettings
        from tertium.report.frame import render

        if self.prefix:
            return render(
                [questions_part(self.frames, ReportSettings())],
                self.frames["provenance"],
                ReportSettings(),
                Statistics(),
            ).report
        return render_pairs(self.frames, ReportSettings(), Statistics()).report


def compared(
    results: Results, task: str | None, *, table: str | None, seed: int, perplexities: bool, **options: Any
) -> Compared:
    """The options are those of each kind's `analyse`."""
    if task not in (None, QUESTIONS_TASK):
        raise InputError(
            f"The task is `{task}`.\nGive `{QUESTIONS_TASK}` for answers to questions, and none for scores."
        )
    if task or (table or "").startswith(_PREFIX) or (isinstance(results, pd.DataFrame) and holds_answers(results)):
        table = table and table.removeprefix(_PREFIX)
        frames, prefix = questions.analyse(results, table=table, **options), _PREFIX
    else:
        frames, prefix = pairs.analyse(results, table=table, seed=seed, perplexities=perplexities, **options), ""
    return Compared(frames, prefix + (table or default_table(frames[prefix + "preferences"])), prefix)
