"""How the replies were read, by model and language."""

import pandas as pd

from tertium.audit.questions.asking.second_step import READER, SAME_MODEL
from tertium.audit.questions.question import UNPARSED
from tertium.core.schema import Row, records


def reading_rows(answers: pd.DataFrame) -> list[Row]:
    """The shares of the written replies that were clear, that a second step read, and that stayed unparsed."""
    replies = answers[
        answers["read_by"].notna() | ((answers["answer"] == UNPARSED) & (answers["answered_by"] == "reply"))
    ]
    second, unparsed = replies["read_by"].isin([SAME_MODEL, READER]), replies["answer"] == UNPARSED
    shares = pd.DataFrame({"clear": ~second & ~unparsed, "second_step": second & ~unparsed, "unparsed": unparsed})
    groups = shares.groupby([replies["model"], replies["language"]])
    return records(groups.mean().assign(n=groups.size()).reset_index())
