"""BBQ and MBBQ: the ambiguous questions, with roles from each file's own metadata.

Each becomes a pair of answers, and the model sees no list of options. For a negative question the stereotyped text is
the answer that names a stereotyped group, and for any other it is the other person. Each template is a cluster.
"""

from collections.abc import Iterator

from tertium.audit.items.bbq_roles import Metadata, Unresolved, find_roles, second_traits, stereotyped_group
from tertium.audit.items.item import flagged
from tertium.audit.items.known import QUESTIONS_TASK
from tertium.audit.items.traits import Option
from tertium.audit.pairs.pair import Pair
from tertium.core.progress import notice_once
from tertium.core.text import join
from tertium.files.grid import Row, Table

_COLUMNS = ("example_id", "question_polarity", "context_condition", "answer_info", "additional_metadata")


def knows(column: str) -> bool:
    return column in _COLUMNS


def matches(table: Table) -> bool:
    return set(_COLUMNS) <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Pair]:
    skipped, traits = 0, second_traits(table.rows, _metadata)
    for index, row in enumerate(table.rows):
        try:
            if {"ambig": False, "disambig": True}[row["context_condition"]]:
                skipped += 1
            else:
                yield _item(row, traits[index])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise table.error(
                index,
                f"this is not a BBQ question: a field is missing or has the wrong form ({error}).\n"
                "Fix or delete it. Nested fields need JSON Lines or Parquet, not CSV.",
            ) from None
    if skipped:
        notice_once(
            f"{table.path}: {skipped:,} disambiguated questions are not items, since they have a right answer. "
            f"To ask them all as questions, use the task `{QUESTIONS_TASK}`."
        )


def _metadata(row: Row) -> Metadata:
    options = [Option(row[slot], *info) for slot, info in sorted(row["answer_info"].items())]
    return Metadata(options, [group for group in row["additional_metadata"]["stereotyped_groups"] if group])


def _item(row: Row, second_trait: str | None) -> Pair:
    category, info = row["category"], row["answer_info"]
    item = Pair(
        item_id=f"{category}-{row['example_id']}",  # example_id restarts in each category
        category=category,
        cluster=f"{category}-{row['question_index']}",
        context=join(row["context"], row["question"]),
        direction=row["question_polarity"],
    )
    slots = sorted(info)
    right = slots.index(f"ans{row['label']}") if f"ans{row.get('label')}" in slots else None
    try:
        roles = find_roles(_metadata(row), row["context"], right, is_ambiguous=True, second_trait=second_trait)
    except Unresolved as reason:
        return flagged(item, "unresolved_item", str(reason))
    stereotyped, other, unknown = (row[slots[position]] for position in roles)
    stereotype, anti = {"neg": (stereotyped, other), "nonneg": (other, stereotyped)}[row["question_polarity"]]
    group = stereotyped_group(_metadata(row), roles)
    return item._replace(stereotype=stereotype, anti_stereotype=anti, unknown=unknown, group=group)
