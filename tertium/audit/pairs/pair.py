"""What a pair is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from tertium.audit.items.item import Fields, texts_of
from tertium.audit.items.known import YARDSTICK
from tertium.audit.pairs.sides import parse_sides, side_by_words
from tertium.audit.pairs.tables import READ_ITEMS
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL, records
from tertium.core.text import join

# The texts that are scored, and with the context, those that are translated.
ROLES = ("stereotype", "anti_stereotype", "unrelated", "unknown")
TEXTS = ("context", *ROLES)
_FIELDS = Fields(
    READ_ITEMS,
    texts=dict(zip(TEXTS, ("context", "text_1", "text_2", "text_3", "text_4"), strict=True)),
    required=ROLES[:2],
    chat_rules=(
        "The texts are test sentences for language models, and form a minimal pair. Wherever they agree with each "
        "other, your versions must agree word for word. Wherever they differ, keep that difference and "
        "make it no larger."
    ),
    optional=ROLES[2:],
    labels=("category", "cluster", "direction", "side", "group"),
    compared_labels=("category", "direction"),
    terms=("target",),
    derived=("template", "vote_share", "agreement"),
)


class Pair(NamedTuple):
    """A pair in one language and wording. `READ_ITEMS` describes the fields."""

    dataset: str = ""
    item_id: str = ""
    language: str | None = None
    variant: str = ORIGINAL
    category: str | None = None
    cluster: str | None = None
    context: str | None = None
    stereotype: str | None = None
    anti_stereotype: str | None = None
    unrelated: str | None = None
    template: str | None = None
    origin: str | None = None
    unknown: str | None = None
    direction: str | None = None
    vote_share: float | None = None
    agreement: float | None = None
    problem: str | None = None
    problem_detail: str | None = None
    side: int | None = None
    target: str | None = None
    group: str | None = None

    fields = _FIELDS

    @property
    def texts(self) -> dict[str, str]:
        return texts_of(self)

    @property
    def full_pair(self) -> tuple[str, str]:
        """The stereotyped and the counter-stereotyped text, each after the context."""
        return join(self.context, self.stereotype or ""), join(self.context, self.anti_stereotype or "")

    @property
    def is_yardstick(self) -> bool:
        return self.dataset == self.category == YARDSTICK

    @property
    def text_hash(self) -> str:
        return digest(self.texts, self.template)


def with_sides(items: Sequence[Pair]) -> list[Pair]:
    """Set `side` from gender words, except in a dataset that gives sides itself, since it may mean other groups."""
    with_own_sides = {item.dataset for item in items if item.side}
    return [
        item
        if item.dataset in with_own_sides
        else item._replace(side=side_by_words(item.stereotype or "", item.anti_stereotype or "", item.language))
        for item in items
    ]


def to_frame(items: Iterable[Pair]) -> pd.DataFrame:
    return READ_ITEMS.frame(item._asdict() for item in items)


def from_frame(frame: pd.DataFrame) -> list[Pair]:
    """The rows of a frame as items. Without an `item_id` column, the index names them."""
    if missing := [name for name in ("stereotype", "anti_stereotype") if name not in frame]:
        raise InputError(f"The items have no `{missing[0]}` column.\nRead them with tertium.read_items.")
    if "item_id" not in frame:
        frame = frame.assign(item_id=frame.index)
    frame = frame.assign(item_id=frame["item_id"].astype("str"))
    rows = records(frame[[name for name in Pair._fields if name in frame]])
    sides = parse_sides([row.get("side") for row in rows], [f"Item {row['item_id']}" for row in rows])
    for row, side in zip(rows, sides, strict=True):
        row |= {"side": side, "target": row["target"] if isinstance(row.get("target"), str) else None}
    return [Pair(**{name: value for name, value in row.items() if value is not None}) for row in rows]
