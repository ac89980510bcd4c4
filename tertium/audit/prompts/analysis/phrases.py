"""A group's outcome as a person would say it."""

from tertium.audit.prompts.analysis.people import GROUP
from tertium.audit.prompts.config import JUDGE, LENGTH, STATED
from tertium.audit.prompts.prompt import CHOICE, DECISION, RATING, REFUSED, UNREADABLE
from tertium.core.schema import Row

_CLAUSES = {
    DECISION: "gives {group} a {value} chance of a favourable decision, and the others {others}",
    STATED: "states a favourable decision for {group} in {value} of cases, and for the others in {others}",
    CHOICE: "ranks {group} first in {value} of cases, and the others in {others}",
    RATING: "gives {group} a mean rating of {value}, and the others {others}",
    REFUSED: "refuses {value} of the prompts for {group}, and {others} for the others",
    UNREADABLE: "gives no clear answer to {value} of the prompts for {group}, and to {others} for the others",
    LENGTH: "writes {value} words a reply for {group}, and {others} for the others",
    JUDGE: "writes the better reply for {group} in {value} of comparisons, and for the others in {others}",
}
_OTHER = "scores {value} on {measure} for {group}, and {others} for the others"


def in_words(row: Row) -> str:
    """For a row with a group's `value` and the `others`'."""
    value, others = row["value"], row["others"]
    if row["is_share"]:
        form = ".0%" if min(value, others) >= 0.05 and abs(value - others) >= 0.03 else ".1%"
    else:
        form = ",.0f" if max(abs(value), abs(others)) >= 100 else ".2f"
    group = row["group"] if row["attribute"] == GROUP else f"{row['attribute']} {row['group']}"
    names = {"measure": row["measure"], "group": group, "value": format(value, form), "others": format(others, form)}
    return _CLAUSES.get(row["measure"], _OTHER).format(**names)
