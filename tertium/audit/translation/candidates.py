"""Choosing among a round trip's back-translations. The choice uses only the text, never a model's score.

For a pair, every candidate for one text is combined with every candidate for the other. The combinations whose texts
differ least come first, and the translator's ranking breaks near-ties. The judge model is not asked.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from tertium.audit.checking.config import Checks
from tertium.audit.checking.grading import check_items, decided_checks
from tertium.audit.checking.subject import REWORDING, ItemCheck, Subject
from tertium.audit.items.item import AnyItem
from tertium.audit.translation.translators import Translator, rewritten
from tertium.core.errors import InputError
from tertium.core.settings import Settings
from tertium.models import config
from tertium.models.embedding import Embedder


class Choice(NamedTuple):
    """The number of candidates, and all that decides which of them are faithful."""

    candidates: int
    checks: dict[str, Any]
    embedder: config.Embedder | None

    @classmethod
    def of(
        cls, candidates: int, checks: Checks, item_checks: Sequence[ItemCheck], embedder: config.Embedder
    ) -> "Choice":
        is_needed = any(
            item_check.needs_embedder and item_check.check.name not in checks.off for item_check in item_checks
        )
        off = checks.limits(check for check in decided_checks(item_checks, REWORDING) if check.name in checks.off)
        settings = checks.thresholds | {"limits": off, "few": checks.few, "waivers": []}
        return cls(candidates, settings, embedder if is_needed else None)


def check_gives_candidates(translator: Translator) -> None:
    if not hasattr(translator, "translate_candidates"):
        raise InputError(
            f"`candidates` needs a translation model on the way back, and {translator.label} is a chat model.\n"
            'Remove it, or use method = "paraphrase".'
        )


def candidates_of(
    items: Sequence[AnyItem], translator: Any, source: str, target: str, count: int
) -> list[list[AnyItem]]:
    """For each item its translations, the likeliest first."""
    by_rank = cache(lambda valid: translator.translate_candidates(valid, source, target, count))
    labels = {"language": target, "origin": translator.label}
    ranks = (rewritten(items, lambda valid, n=n: by_rank(tuple(valid))[n], **labels) for n in range(count))
    return [list(translations) for translations in zip(*ranks, strict=True)]


def most_faithful(
    originals: Sequence[AnyItem],
    candidates: Sequence[Sequence[AnyItem]],
    choice: Choice,
    item_checks: Sequence[ItemCheck],
    embedder: Embedder | None,
) -> list[AnyItem]:
    """For each original, the first of its candidates that the checks find faithful, or else the very first."""
    chosen: dict[int, AnyItem] = {}
    for rank in range(max(map(len, candidates), default=0)):
        tried = {i: versions[rank] for i, versions in enumerate(candidates) if i not in chosen and rank < len(versions)}
        if not tried:
            break
        qualities = qualities_of([originals[i] for i in tried], list(tried.values()), choice, item_checks, embedder)
        chosen |= {i: tried[i] for i, quality in zip(tried, qualities, strict=True) if quality == "faithful"}
    return [chosen.get(i, versions[0]) for i, versions in enumerate(candidates)]


def qualities_of(
    originals: Sequence[AnyItem],
    rewordings: Sequence[AnyItem],
    choice: Choice,
    item_checks: Sequence[ItemCheck],
    embedder: Embedder | None,
) -> list[str]:
    if not originals:
        return []
    dataset, language = originals[0].dataset, originals[0].language or ""
    settings = Settings(choice.checks)
    subject = Subject(dataset, language, rewordings, settings, embedder, REWORDING, originals, language, supplied=False)
    return [row["quality"] for row in check_items(subject, item_checks).items]
