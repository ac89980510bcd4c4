"""Checks on ids, empty cells and labels. An expectation finds the rows, and these functions describe them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import pandas as pd

from tertium.audit.checking.subject import DERIVED_TEXT, Flag, Subject, item_check
from tertium.audit.items.item import Item, texts_of
from tertium.checks.expectations import NOT_NULL
from tertium.checks.gate import Gate
from tertium.core.hashing import digest
from tertium.core.text import fold


@item_check("Correct the labels or metadata in the file.", 0.2, structural=True)
def unresolved_item(subject: Subject, gate: Gate) -> Iterable[Flag]:
    """Every item has its roles."""
    return ()  # only the reader can see this fault, and it marks the item itself


@item_check("Give each row an id of its own.", 0.05, structural=True)
def duplicate_id(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """No id is used twice."""
    frame, texts = pd.DataFrame({"item_id": [item.item_id for item in subject.items]}), defaultdict(list)
    repeated = gate.unexpected("duplicate_id", frame, "expect_column_values_to_be_unique", column="item_id")
    for item in compress(subject.items, repeated):
        texts[item.item_id].append(digest(texts_of(item)))
    for item_id, digests in texts.items():
        yield Flag(
            item_id,
            f"{len(digests)} rows have this id, with {'different' if len(set(digests)) > 1 else 'the same'} texts",
        )


@item_check("Add the rows, or check that the ids are the source's.", 0.1, applies_to=DERIVED_TEXT, structural=True)
def missing_item(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """Every source item is there."""
    ids = _unmatched("missing_item", gate, reversed(subject.references), (item.item_id for item in subject.items))
    return (Flag(item_id, "no row has this id") for item_id in ids)


@item_check("Check the ids, or give the whole source and a `limit`.", 0.5, applies_to=DERIVED_TEXT, structural=True)
def extra_item(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """Every id is in the source."""
    ids = _unmatched("extra_item", gate, (item.item_id for item in subject.items), subject.references)
    return (Flag(item_id, "the source has no item with this id") for item_id in ids)


def _unmatched(check: str, gate: Gate, ids: Iterable[str], others: Iterable[str]) -> list[str]:
    """Join the ids with the other side's, and return those that have no match."""
    left, other = pd.Series(list(ids), dtype="str"), pd.Series(list(set(others)), dtype="str")
    joined = left.to_frame("item_id").merge(
        other.to_frame("matching_id"), "left", left_on="item_id", right_on="matching_id"
    )
    return left[gate.unexpected(check, joined, NOT_NULL, column="matching_id")].tolist()


@item_check("Fill in the texts.", 0.1, structural=True)
def empty_text(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """No text is empty."""
    # An item needs its kind's required texts, and any other that its reference has.
    items = [item for item in subject.items if not item.problem]  # a problem has a finding of its own
    empty = defaultdict(list)
    for name in items[0].fields.texts if items else ():
        rows = [i for i in items if name in i.fields.required or getattr(subject.references.get(i.item_id), name, None)]
        for item in compress(rows, gate.unexpected("empty_text", folded(rows, name), NOT_NULL, column=name)):
            empty[id(item)].append(name)
    for item in items:
        if names := empty.get(id(item)):
            severity = "warning" if set(names) <= set(item.fields.optional) else "error"
            yield Flag(item.item_id, f"no text for {', '.join(names)}", severity)


@item_check("Nothing: the source's label is used.", applies_to=DERIVED_TEXT)
def label_mismatch(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """Category and direction are the source's."""
    items = [item for item in subject.items if item.item_id in subject.references]
    references, changes = [subject.references[item.item_id] for item in items], defaultdict(list)
    categories = {fold(item.category or "") for item in subject.reference}
    # A translator who renamed every category has not moved an item between them.
    renamed = not any(fold(item.category or "") in categories for item in subject.items)
    for name in items[0].fields.compared_labels if items else ():
        frame = folded(items, name).join(folded(references, name).add_prefix("source_"))
        if (name == "category" and renamed) or frame.dropna().empty:
            continue
        columns = {"column_A": name, "column_B": f"source_{name}", "ignore_row_if": "either_value_is_missing"}
        for row in gate.unexpected(
            "label_mismatch", frame, "expect_column_pair_values_to_be_equal", **columns
        ).nonzero()[0]:
            changes[row].append(
                f"{name} is {getattr(items[row], name)}, and the source's {getattr(references[row], name)}"
            )
    return (Flag(items[row].item_id, "; ".join(changes[row]), "warning") for row in sorted(changes))


def folded(items: Sequence[Item], *names: str) -> pd.DataFrame:
    """Some fields as columns, without case, punctuation or spaces. A value with nothing left is null."""
    return pd.DataFrame(
        {name: [fold(getattr(item, name) or "") or None for item in items] for name in names}, dtype="str"
    )
