"""What every kind of item has, which is all that the shared stages use."""

from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple, Protocol, Self, TypeVar

import pandas as pd
import pyarrow as pa

from tertium.core.schema import Schema, flag, text

QUALITIES = ("faithful", "imperfect", "lost")
UNCATEGORISED = "uncategorised"
GROUP = {"group": text("The stereotyped group, from the source. `|` joins several, and `×` those of an intersection.")}
QUALITY_COLUMNS = {
    "quality": text("`faithful`, `imperfect` or `lost`."),
    "quality_by": text("Who decided the quality: `checks`, `judge` or `person`."),
    "usable": flag("Whether the item is scored: it has no error, and its dataset is not blocked."),
}


class Slots(Protocol):
    """How a text with slots passes through a model that translates only plain sentences."""

    def versions(self, text: str) -> list[str]:
        """The plain texts to translate."""
        ...

    def merged(self, text: str, translations: Sequence[str]) -> str:
        """The text's translation, from those of its versions."""
        ...


class Fields(NamedTuple):
    """What a kind's fields are for."""

    table: Schema  # a column for each field
    texts: Mapping[str, str]  # those that are translated, each with the neutral key that a chat model sees
    required: Sequence[str]  # the texts that every item has
    chat_rules: str  # what a chat model must keep when it translates or rewords the texts
    optional: Sequence[str] = ()  # the texts that the main score does not use, so that a fault in one only warns
    labels: Sequence[str] = ("category", "cluster")  # every language takes these from the source
    compared_labels: Sequence[str] = ("category",)  # those that a translation's file should give as the source's does
    terms: Sequence[str] = ()  # a rewording or a correction takes these from the item that it replaces
    derived: Sequence[str] = ()  # these describe the texts, so they are cleared when the texts are replaced
    slots: Slots | None = None


class Item(Protocol):
    """An item in one language and wording. A kind's item is a NamedTuple with a default for every field."""

    fields: Final[Fields]
    dataset: Final[str]
    item_id: Final[str]
    language: Final[str | None]
    variant: Final[str]
    category: Final[str | None]
    cluster: Final[str | None]
    origin: Final[str | None]
    problem: Final[str | None]
    problem_detail: Final[str | None]

    @property
    def full_pair(self) -> tuple[str, str]:
        """Two texts that stand for the whole item, the longer first. The checks on meaning and language read them."""
        ...

    @property
    def text_hash(self) -> str:
        """A digest of all that a model's result on it depends on. The kind's table of scores has it as a column."""
        ...

    def _replace(self, **fields: Any) -> Self: ...

    def _asdict(self) -> dict[str, Any]: ...


AnyItem = TypeVar("AnyItem", bound=Item)


def texts_of(item: Item) -> dict[str, str]:
    """The texts that the item has, by field."""
    return {name: text for name in item.fields.texts if (text := getattr(item, name))}


def is_complete(item: Item) -> bool:
    return all(getattr(item, name) for name in item.fields.required)


def flagged(item: AnyItem, check: str, detail: str) -> AnyItem:
    """The item with a fault that only its reader or translator could see. It becomes an error finding."""
    return item._replace(problem=check, problem_detail=detail)


def with_default_labels(item: AnyItem) -> AnyItem:
    return item._replace(category=item.category or UNCATEGORISED, cluster=item.cluster or item.item_id)


def with_column_of(scores: pd.DataFrame, items: pd.DataFrame, keys: list[str], name: str) -> pd.DataFrame:
    """The scores with one column taken from their items."""
    return scores.drop(columns=name).merge(items[[*keys, name]].drop_duplicates(keys), how="left", on=keys)


def from_arrow(kind: type[AnyItem], table: pa.Table) -> list[AnyItem]:
    """The rows as items. A table that was stored before a field was added has None there."""
    return [kind(**row) for row in kind.fields.table.concat([table]).to_pylist()]
