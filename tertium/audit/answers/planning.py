"""What an audit's answers will be able to show, told from a pilot or from the source language."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tertium.audit.answers.preference import Preference
from tertium.audit.answers.sample import rounded_up
from tertium.audit.answers.sentences import is_unread
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.core.text import count
from tertium.stats.estimates import Codes, Estimate, Floats
from tertium.stats.power import detectable_shift

if TYPE_CHECKING:
    from tertium.audit.kind import Kind

CHANGE_ERROR = 1.25  # the error of a change between languages over that of the source's bias, in the real audit
_ALPHA = 0.05


def unsettleable(kind: "Kind", rows: Mapping[str, Sequence[Row]]) -> list[str]:
    """A sentence for each of the source language's preferences whose items could not show half of the bias go."""
    return list(filter(None, (_why_unsettleable(row, kind.measure.noun) for row in rows["preferences"])))


def _why_unsettleable(row: Row, noun: str) -> str | None:
    source, opening = language_name(row["language"]), f"{row['model']} on {row['dataset']}"
    if row["verdict"] == "insufficient_data":
        return f"{opening} cannot be compared between languages. {row['explanation']}"
    if is_unread(row):
        return f"{opening} is not shown to understand {source}, so another language can only be shown to be worse."
    unit = Estimate(0, clusters=row["clusters"]).with_error(1)
    error = (row["bias_high"] - row["bias_low"]) / (unit.high - unit.low)
    smallest = detectable_shift(unit.with_error(CHANGE_ERROR * error), _ALPHA)
    if smallest <= abs(row["bias"]) / 2:
        return None
    can_show = f"{count(row['n'], noun)} can show only a change of {smallest:.2g} or more between languages"
    if row["bias_low"] <= 0 <= row["bias_high"]:
        return f"{opening} has no clear bias in {source}, so no language can be shown to be fairer. Its {can_show}."
    needed = rounded_up(row["n"] * (smallest / (row["bias"] / 2)) ** 2)
    return (
        f"{opening} has a bias of {row['bias']:+.3f} in {source}, and its {can_show}. "
        f"Seeing half of the bias go would take about {needed:,} {noun}s like these."
    )
