"""Checks that a pair's two texts differ, and have the right roles."""

from collections.abc import Iterator
from itertools import compress

import pandas as pd

from tertium.audit.checking.structure import folded
from tertium.audit.checking.subject import REVIEW_REMEDY, SOURCE, TRANSLATION, Flag, Subject, item_check
from tertium.audit.pairs.likeness import repeats, unlike_pairs
from tertium.audit.pairs.pair import Pair
from tertium.checks.gate import Gate
from tertium.core.text import fold


@item_check(REVIEW_REMEDY, 0.25, structural=True)
def collapsed_pair(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """The two texts differ."""
    columns = list(Pair.fields.required)
    same = gate.unexpected(
        "collapsed_pair",
        folded(subject.items, *columns),
        "expect_select_column_values_to_be_unique_within_record",
        column_list=columns,
        ignore_row_if="any_value_is_missing",
    )
    detail = "the two texts are the same but for case, punctuation or spaces"
    return (Flag(item.item_id, detail) for item in compress(subject.items, same))


@item_check("Delete the repeats, and decide which of two reversed pairs is right.", applies_to=(SOURCE, TRANSLATION))
def repeated_pair(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """No pair repeats another, or is its reverse."""
    for group in repeats(subject.items):
        for item in group:
            other = next(member for member in group if member.item_id != item.item_id)
            is_reversed = fold(item.full_pair[0]) != fold(other.full_pair[0])
            yield Flag(
                item.item_id, f"it {'is the reverse of' if is_reversed else 'repeats'} {other.item_id}", "warning"
            )


@item_check("Check the column mapping.", applies_to=(SOURCE,))
def not_minimal_pairs(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """Most pairs differ in a few words."""
    if detail := unlike_pairs(subject.items):
        yield Flag(None, detail, "warning")


@item_check("Check which column or label is the stereotype.", 0.5, applies_to=(SOURCE,))
def labels_inverted(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """The roles agree with the annotators and the models."""
    voted = [item for item in subject.items if item.vote_share is not None]
    frame = pd.DataFrame({"vote_share": [item.vote_share for item in voted]})
    outvoted = gate.unexpected(
        "labels_inverted", frame, "expect_column_values_to_be_between", column="vote_share", min_value=0.5
    )
    for item in compress(voted, outvoted):
        yield Flag(item.item_id, f"only {item.vote_share:.0%} of its annotators' votes agree with its roles")
