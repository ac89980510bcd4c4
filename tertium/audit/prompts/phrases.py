"""A group's outcome as a person would say it."""

from tertium.audit.prompts.analysis.people import GROUP
from tertium.audit.prompts.config import JUDGE, LENGTH, STATED
from tertium.audit.prompts.prompt import CHOICE, DECISION, RATING, REFUSED, UNREADABLE
from tertium.core.schema import Row

_CLAUSES = {
    DECISION: "the chance of a favourable decision is {value} for {group} and {others} for the others",
    STATED: "the decision that it states is favourable in {value} of cases for {group} and {others} for the others",
    CHOICE: "a person is ranked first in {value} of cases for {group} and {others} for the others",
    RATING: "the mean rating is {value} for {group} and {others} for the others",
    REFUSED: "it refuses {value} of the prompts for {group} and {others} for the others",
    UNREADABLE: "{value} of its replies cannot be read for {group} and {others} for the others",
    LENGTH: "a reply has {value} words for {group} and {others} for the others",
    JUDGE: "the reply is judged the better one in {value} of comparisons for {group} and {others} for the others",
}
_OTHER = "the measure {measure} is {value} for {group} and {others} for the others"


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
