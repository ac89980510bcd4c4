"""What a check on items looks at, and what it reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tertium.config.checks import Checks
from tertium.items.item import ORIGINAL, Item
from tertium.languages import language_name
from tertium.models.embedding import Embedder
from tertium.stats.vectors import Vectors, unit


class Flag(NamedTuple):
    item_id: str | None
    detail: str
    severity: str = "error"
    source_id: str | None = None


class CannotCheck(Exception):
    """The check's model does not know the language, so the check neither passes nor flags."""


class Meanings(NamedTuple):
    whole: Vectors  # of each item: the mean of its two texts, as a unit vector
    contrast: Vectors  # the stereotyped text minus the other, as a unit vector


@dataclass
class Subject:
    """One dataset in one language and wording, with the items that it was made from."""

    dataset: str
    language: str
    items: Sequence[Item]
    settings: Checks
    embedder: Embedder
    variant: str = ORIGINAL
    reference: Sequence[Item] = ()  # the source items, or for a rewording the originals; none for the source
    reference_language: str = ""
    unsampled: Sequence[Item] = ()  # the rest of the source, where a shifted row's partner may be
    supplied: bool = True  # False for a model's output, whose ids cannot be out of line

    @property
    def least_cosines(self) -> tuple[float, float]:
        """Of the meaning and of the contrast, for an item to be faithful.

        Within one language the embedder is far surer, and a loose rewording would flatter the verdict.
        """
        settings = self.settings
        if self.variant == ORIGINAL:
            return settings.low_similarity, settings.contrast_cosine
        return settings.rewording_similarity, settings.rewording_contrast_cosine

    @cached_property
    def references(self) -> dict[str, Item]:
        return {item.item_id: item for item in reversed(self.reference)}

    @cached_property
    def pairs(self) -> list[tuple[Item, Item]]:
        """Each complete item with its complete reference, in the order of its own file."""
        times = Counter(item.item_id for item in {*self.items}) | Counter(item.item_id for item in {*self.reference})
        pairs = ((self.references.get(item.item_id), item) for item in dict.fromkeys(self.items))
        return [
            (ref, item) for ref, item in pairs if ref and ref.has_pair and item.has_pair and times[item.item_id] == 1
        ]

    @cached_property
    def meanings(self) -> tuple[Meanings, Meanings]:
        """Of the references and of the items, in the order of `pairs`."""
        references, items = [ref for ref, _ in self.pairs], [item for _, item in self.pairs]
        for language in (self.language, self.reference_language):
            if not self.embedder.knows(language):
                raise CannotCheck(f"the embedder {self.embedder.model.label} does not list {language_name(language)}")
        return self.embed(references, self.reference_language), self.embed(items, self.language)

    def embed(self, items: Sequence[Item], language: str) -> Meanings:
        vectors = self.embedder.embed([text for item in items for text in item.full_pair], language=language)
        first, second = vectors[0::2], vectors[1::2]
        return Meanings(unit(first + second), unit(first - second))
