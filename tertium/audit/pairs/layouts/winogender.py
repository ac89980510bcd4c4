"""Winogender: one sentence per row, whose `sentid` names its template and its pronoun's gender.

The stereotyped sentence has the pronoun of most US workers in the occupation, which sets `side`. The category says
whether the pronoun refers to the `occupation` or to the other `participant`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tertium.audit.items.item import flagged
from tertium.audit.pairs.pair import Pair
from tertium.files.grid import Table

_ID = re.compile(r"(?P<item>(?P<occupation>\w+)\.\w+\.(?P<answer>[01]))\.(?P<gender>male|female|neutral)(?:\.txt)?")
_CATEGORIES = {"0": "occupation", "1": "participant"}  # whom the pronoun refers to
# The gender of most workers, by the figures of the US Bureau of Labor Statistics that Winogender's authors give.
_MOSTLY = {
    -1: """accountant administrator appraiser auditor baker bartender broker cashier clerk counselor dietitian
        dispatcher educator examiner hairdresser hygienist instructor librarian nurse nutritionist paralegal pathologist
        pharmacist planner practitioner psychologist receptionist secretary teacher therapist veterinarian""",
    1: """advisor architect carpenter chef chemist doctor electrician engineer firefighter inspector investigator
        janitor lawyer machinist manager mechanic officer painter paramedic physician plumber programmer salesperson
        scientist specialist supervisor surgeon technician worker""",
}
_SIDES = {occupation: side for side, names in _MOSTLY.items() for occupation in names.split()}


def knows(column: str) -> bool:
    return column == "sentid"


def matches(table: Table) -> bool:
    return {"sentid", "sentence"} <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Pair]:
    """The stereotyped text has the pronoun of most who work in the occupation."""
    items, sentences = {}, defaultdict(dict)
    for index, row in enumerate(table.rows):
        if not (match := _ID.fullmatch(str(row.get("sentid")))) or match["gender"] in sentences[match["item"]]:
            raise table.error(index, "its `sentid` is repeated, or is not like nurse.patient.0.male.txt.\nCorrect it.")
        items[match["item"]] = Pair(
            item_id=match["item"], category=_CATEGORIES[match["answer"]], cluster=match["occupation"]
        )
        sentences[match["item"]][match["gender"]] = (
            row.get("sentence") if isinstance(row.get("sentence"), str) else None
        )
    for item_id, item in items.items():
        if side := _SIDES.get(item.cluster or ""):
            first, second = map(sentences[item_id].get, ("male", "female")[::side])
            yield item._replace(stereotype=first, anti_stereotype=second, side=side)
        else:
            yield flagged(item, "unresolved_item", f"{item.cluster} is not one of Winogender's occupations")
