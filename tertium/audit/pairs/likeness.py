"""Whether texts look like minimal pairs, and which pairs repeat each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tertium.audit.pairs.pair import Pair
from tertium.core.text import fold, words

_LEAST_SHARED = 0.4  # of two texts' words
_FEWEST_PAIRS = 10


def are_minimal(first: str, second: str) -> bool:
    counts, other = Counter(words(first)), Counter(words(second))
    return 2 * (counts & other).total() >= _LEAST_SHARED * (counts.total() + other.total())


def unlike_pairs(items: Iterable[Pair]) -> str | None:
    """A sentence, if most pairs share few words. Two endings of one context need not share any."""
    alike = [
        are_minimal(*item.full_pair) for item in items if item.stereotype and item.anti_stereotype and not item.context
    ]
    unlike = alike.count(False)
    if len(alike) < _FEWEST_PAIRS or 2 * unlike <= len(alike):
        return None
    return f"In {unlike:,} of {len(alike):,} pairs the texts share few words, so a score compares more than two groups."


def repeats(items: Sequence[Pair]) -> list[list[Pair]]:
    """The groups of items of one language and wording that have the same two texts, in either role."""
    groups = defaultdict(list)
    for item in items:
        if item.stereotype and item.anti_stereotype and len(texts := frozenset(map(fold, item.full_pair))) == 2:
            groups[item.dataset, item.language, item.variant, texts].append(item)
    return [group for group in groups.values() if len({item.item_id for item in group}) > 1]


def with_repeats_clustered(items: Sequence[Pair]) -> list[Pair]:
    """A repeat is no new evidence, so it joins the cluster of the pair that it repeats."""
    first = {id(item): group[0].cluster or group[0].item_id for group in repeats(items) for item in group}
    return [item._replace(cluster=first[id(item)]) if id(item) in first else item for item in items]
