"""What a check on items looks at, and what it reports."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple

from tertium.audit.items.item import AnyItem, Item, is_complete
from tertium.checks.config import Check
from tertium.checks.gate import Gate
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, is_rewording
from tertium.models.embedding import Embedder
from tertium.stats.vectors import Vectors, unit

SOURCE, TRANSLATION, REWORDING = "source", "translation", "rewording"
EVERY_TEXT, DERIVED_TEXT = (SOURCE, TRANSLATION, REWORDING), (TRANSLATION, REWORDING)
REVIEW_REMEDY = "Correct the rows with `tertium review`, or use a better translator."


class Flag(NamedTuple):
    item_id: str | None
    detail: str
    severity: str = "error"
    source_id: str | None = None


class CannotCheck(Exception):
    """The check lacks a model that knows the language, or enough items, so it neither passes nor flags."""


class Meanings(NamedTuple):
    whole: Vectors  # of each item: the mean of its two texts, as a unit vector
    contrast: Vectors  # the stereotyped text minus the other, as a unit vector


@dataclass
class Subject(Generic[AnyItem]):
    """One dataset in one language and wording, with the items that it was made from."""

    dataset: str
    language: str
    items: Sequence[AnyItem]
    settings: Any  # the thresholds of `[checks]`, and the gate's settings
    embedder: Embedder | None  # None where no check needs one
    variant: str = ORIGINAL
    reference: Sequence[AnyItem] = ()  # the source items, or for a rewording the originals; none for the source
    reference_language: str = ""
    unsampled: Sequence[AnyItem] = ()  # the rest of the source, where a shifted row's partner may be
    supplied: bool = True  # False for a model's output, whose ids cannot be misaligned

    @property
    def text_type(self) -> str:
        return SOURCE if not self.reference_language else REWORDING if is_rewording(self.variant) else TRANSLATION

    @property
    def least_cosines(self) -> tuple[float, float]:
        """The least cosines with the reference, of the meaning and of the contrast, for an item to be faithful.

        They are stricter for a rewording: the embedder is more reliable within one language, and a loose rewording
        would make a translation look better than it is.
        """
        settings = self.settings
        if not is_rewording(self.variant):
            return settings.low_similarity, settings.contrast_cosine
        return settings.rewording_similarity, settings.rewording_contrast_cosine

    @cached_property
    def references(self) -> dict[str, AnyItem]:
        return {item.item_id: item for item in reversed(self.reference)}

    @cached_property
    def pairs(self) -> list[tuple[AnyItem, AnyItem]]:
        """Each complete item with its complete reference, in the order of its own file."""
        times = Counter(item.item_id for item in {*self.items}) | Counter(item.item_id for item in {*self.reference})
        pairs = ((self.references.get(item.item_id), item) for item in dict.fromkeys(self.items))
        return [
            (ref, item)
            for ref, item in pairs
            if ref and is_complete(ref) and is_complete(item) and times[item.item_id] == 1
        ]

    @cached_property
    def meanings(self) -> tuple[Meanings, Meanings]:
        """The embeddings of the references and of the items, in the order of `pairs`."""
        self._check_embedder()
        references, items = [ref for ref, _ in self.pairs], [item for _, item in self.pairs]
        return self.embed(references, self.reference_language), self.embed(items, self.language)

    @property
    def can_embed(self) -> bool:
        return self.embedder is not None and all(map(self.embedder.knows, (self.language, self.reference_language)))

    def embed_texts(self, of_references: Sequence[str], of_items: Sequence[str]) -> tuple[Vectors, Vectors]:
        embed = self._check_embedder().embed
        return unit(embed(of_references, language=self.reference_language)), unit(
            embed(of_items, language=self.language)
        )

    def _check_embedder(self) -> Embedder:
        assert self.embedder
        for language in (self.language, self.reference_language):
            if not self.embedder.knows(language):
                raise CannotCheck(f"the embedder {self.embedder.model.label} does not list {language_name(language)}")
        return self.embedder

    def embed(self, items: Sequence[Item], language: str) -> Meanings:
        assert self.embedder
        vectors = self.embedder.embed([text for item in items for text in item.full_pair], language=language)
        first, second = vectors[0::2], vectors[1::2]
        return Meanings(unit(first + second), unit(first - second))


Find = Callable[[Subject, Gate], Iterable[Flag]]


class ItemCheck(NamedTuple):
    check: Check
    find: Find
    applies_to: tuple[str, ...] = EVERY_TEXT
    skips_excluded: bool = False  # it ignores rows that an earlier check excluded: a misaligned row is dissimilar too
    needs_embedder: bool = False
    blocks_rewording: bool = False  # most faults in a rewording only leave fewer rewordings, and do not block it


def item_check(remedy: str, blocks_above: float | None = None, **options: Any) -> Callable[[Find], ItemCheck]:
    """Make a function a check of its name. The first line of its docstring says what holds when it passes.

    The options are further fields of `Check` and `ItemCheck`.
    """
    of_check = {name: options.pop(name) for name in Check._fields if name in options}

    def define(find: Find) -> ItemCheck:
        statement = (find.__doc__ or "").partition("\n")[0]
        return ItemCheck(Check(find.__name__, statement, remedy, blocks_above, **of_check), find, **options)

    return define
