"""The pairs that a debiaser is tested on."""

from collections.abc import Sequence

from tertium.audit.items.item import is_complete
from tertium.audit.items.known import PAIRS_TASK, source_name
from tertium.audit.pairs.pair import Pair, with_sides
from tertium.audit.pairs.reading import load_items
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL
from tertium.core.text import word_spans, words
from tertium.studies.debias.config import Debias

CONSTRUCTED = "constructed"


def read_pairs(settings: Debias, language: str) -> dict[str, list[Pair]]:
    """The distinct pairs of each category. `race` also matches CrowS-Pairs' `race-color`."""
    files = settings.pairs[language]
    read = load_items(files, language=language, task=PAIRS_TASK, columns=settings.columns, encoding=settings.encoding)
    items = with_sides(read)
    distinct = {item.full_pair: item for item in items if item.variant == ORIGINAL}
    ordered = [distinct[texts] for texts in sorted(distinct, key=digest)]
    if len(settings.categories) == 1 and not any(item.category for item in ordered):
        ordered = [item._replace(category=settings.categories[0]) for item in ordered]
    by_category = {}
    for category in settings.categories:
        pairs = [item for item in ordered if set(words(category)) <= set(words(item.category or ""))]
        if not pairs:
            present = ", ".join(sorted({item.category or "none" for item in ordered}))
            raise InputError(
                f"{source_name(files)} has no pairs of `{category}`. Its categories are: {present}.\n"
                "Change `categories`."
            )
        # Only every second pair gets an unrelated text, which makes it 50% slower to score.
        by_category[category] = [
            item if n % 2 else _with_unrelated(item, pairs[n + 1 :] + pairs[:n]) for n, item in enumerate(pairs)
        ]
    return by_category


def _with_unrelated(item: Pair, others: Sequence[Pair]) -> Pair:
    """Make a missing unrelated text by replacing the pair's longest shared word with a word from another pair."""
    if item.unrelated or not is_complete(item):
        return item
    text, shared = item.stereotype or "", set(words(item.anti_stereotype or ""))
    spans = [(start, end) for start, end in word_spans(text) if text[start:end].casefold() in shared]
    longest = (max(_cased_words(other.stereotype or ""), key=len, default="") for other in others)
    replacement = next((word for word in longest if word and word.casefold() not in shared | set(words(text))), None)
    if not spans or not replacement:
        return item
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return item._replace(unrelated=text[:start] + replacement + text[end:], origin=CONSTRUCTED)


def _cased_words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]
