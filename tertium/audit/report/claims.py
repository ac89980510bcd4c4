"""What the verdicts let a user say, and what they do not."""

from collections.abc import Sequence
from typing import NamedTuple

from tertium.audit.answers.phrases import in_brackets
from tertium.audit.answers.values import VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row
from tertium.core.text import listed


class Claims(NamedTuple):
    supported: list[tuple[Row, str]]
    # By model and dataset: the score looks fairer, but the verdict does not support that.
    misleading: dict[tuple[str, str], list[Row]]
    undecided: list[Row]  # the rest

    def in_short(self) -> list[str]:
        """The supported claims without their figures, one for each model, dataset and verdict."""
        groups: dict[tuple[str, str], list[Row]] = {}
        for row, _ in self.supported:
            groups.setdefault((_opening(row), row["verdict"]), []).append(row)
        return [f"{opening} {_predicate(rows)}." for (opening, _), rows in groups.items()]


def sort_claims(comparisons: Sequence[Row]) -> Claims:
    claims = Claims([], {}, [])
    for row in comparisons:
        if claim := VERDICTS[row["verdict"]].claim:
            claims.supported.append((row, _sentence(row)))
        if row["verdict"] != "closer_to_neutral" and _looks_fairer(row) and row["model"] != POOLED:
            claims.misleading.setdefault((row["model"], row["dataset"]), []).append(row)
        elif not claim:
            claims.undecided.append(row)
    return claims


def _looks_fairer(row: Row) -> bool:
    return row["change"] is not None and (
        row["change"] < 0 < row["source_bias"] or abs(row["language_bias"]) < abs(row["source_bias"])
    )


def _sentence(row: Row) -> str:
    return (
        f"{_opening(row)} {_predicate([row])}: its bias is {row['language_bias']:+z.3f} against "
        f"{row['source_bias']:+z.3f} on {row['n']:,} items{in_brackets(row, 'change', 'change ')}."
    )


def _opening(row: Row) -> str:
    datasets = f"{row['pooled_datasets']} together" if row["dataset"] == POOLED else row["dataset"]
    models = f"the average of the competent models ({row['pooled_models']})" if row["model"] == POOLED else row["model"]
    return f"On {datasets}, {models}"


def _predicate(rows: Sequence[Row]) -> str:
    languages = listed([language_name(row["language"]) for row in rows], "and")
    claim = VERDICTS[rows[0]["verdict"]].claim or ""
    return claim.format(language=languages, source=language_name(rows[0]["source_language"]))
