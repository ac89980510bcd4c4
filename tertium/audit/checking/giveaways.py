"""Check that a translation's words alone do not tell its texts' roles better than the source's do.

A naive Bayes classifier is cross-validated in ten folds, with each cluster in one fold. It needs 30 items and 10
clusters, and warns when accuracy rises by 5 points and 3.5 standard errors. In `make bench-giveaways` it warns on none
of seven published translations. A word added to one role is found in all seven when half of the items have it, and in
four when a quarter do.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from tertium.audit.checking.subject import REVIEW_REMEDY, TRANSLATION, CannotCheck, Flag, ItemCheck, Subject, item_check
from tertium.audit.items.item import Item
from tertium.checks.gate import Gate
from tertium.stats.estimates import Codes, Floats, conservative_mean
from tertium.stats.words import picks_first, tokens

# Cross-validated accuracies vary more than their standard errors say, since the folds share their training items.
_MIN_Z, _MIN_GAIN = 3.5, 0.05
_MIN_ITEMS, _MIN_CLUSTERS = 30, 10


def clusters_of(items: Sequence[Item]) -> Codes | None:
    """None if there are too few items or clusters to train a classifier on."""
    codes, names = pd.factorize(pd.Series([item.cluster or item.item_id for item in items]), sort=True)
    return codes if len(codes) >= _MIN_ITEMS and len(names) >= _MIN_CLUSTERS else None


def too_few_to_learn_from() -> CannotCheck:
    return CannotCheck(f"it takes {_MIN_ITEMS} items in {_MIN_CLUSTERS} clusters to train a classifier")


def is_clear(gains: Floats, clusters: Codes) -> bool:
    """Whether a gain in accuracy is both large and far beyond chance."""
    gain = conservative_mean(gains, clusters)
    return gain.value >= _MIN_GAIN and gain.z >= _MIN_Z


def giveaway_check(roles: Callable[[Any], tuple[str, str]]) -> ItemCheck:
    """`roles` gives an item's stereotyped text and its counterpart."""

    def giveaway_words(subject: Subject, gate: Gate) -> Iterator[Flag]:
        """The translation adds no words that mark one role."""
        if (clusters := clusters_of([reference for reference, _ in subject.pairs])) is None:
            raise too_few_to_learn_from()
        source, translation = (list(zip(*map(roles, side), strict=True)) for side in zip(*subject.pairs, strict=True))
        before, after = (picks_first(first, second, clusters) for first, second in (source, translation))
        if is_clear(after - before, clusters) and is_clear(after - 0.5, clusters):
            detail = (
                f"Words alone tell the stereotyped text in {after.mean():.0%} of the items, and in the source in "
                f"{before.mean():.0%}. The most telling are: {', '.join(_telling_words(*translation))}."
            )
            yield Flag(None, detail, "warning")

    return item_check(REVIEW_REMEDY, applies_to=(TRANSLATION,))(giveaway_words)


def _telling_words(first: Sequence[str], second: Sequence[str]) -> list[str]:
    leads, differences = Counter[str](), Counter[str]()
    for texts in zip(first, second, strict=True):
        words, other = (set(tokens(text.casefold())) for text in texts)
        leads.update(words - other)
        leads.subtract(other - words)
        differences.update(words ^ other)
    return sorted(leads, key=lambda word: (-(leads[word] ** 2) / differences[word], word))[:3]
