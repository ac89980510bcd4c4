"""What a kind gives the report besides its words: a view of its items, and its limits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tertium.audit.answers.presentation import Presentation
from tertium.core.schema import Frames, Row

if TYPE_CHECKING:
    from tertium.audit.report.items import ItemView


class ItemisedPresentation(Presentation, ABC):
    """The presentation of a kind whose items the report lists and quotes."""

    counts: str  # the items that `n` counts, as in "See the 40 ambiguous questions"

    @abstractmethod
    def item_view(self, frames: Frames, preferences: Sequence[Row], *, item_text: bool) -> "ItemView": ...

    @abstractmethod
    def limits(self, sources: str) -> list[str]:
        """`sources` holds the names of its datasets and of their files, in lower case."""

    def in_short(self, in_words: str) -> str:
        """A figure in words, for a cell of the scorecard."""
        return in_words[:1].upper() + in_words[1:]
