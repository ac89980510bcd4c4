"""Checking one translation against its source, with no audit file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tertium import tables
from tertium.config import models
from tertium.config.checks import Checks
from tertium.config.loading import validated
from tertium.errors import InputError
from tertium.items.item import ORIGINAL, Item, from_frame
from tertium.languages import resolve_language
from tertium.models.embedding import Embedder
from tertium.quality.aggregation import selective_by_category
from tertium.quality.checks.alignment import propose_id_map
from tertium.quality.items import check_items
from tertium.quality.subject import Subject
from tertium.store.cache import Cache
from tertium.text import safe_name


class Result(NamedTuple):
    findings: pd.DataFrame
    blocked: bool
    id_map: dict[str, str | None]


def check(
    source: pd.DataFrame,
    translation: pd.DataFrame,
    language: str,
    *,
    source_language: str = "en",
    embedder: str = models.SMALL_EMBEDDER,
    settings: Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """Check a translation against its source, and return the rows of the `findings` layout.

    `settings` are the keys of `[checks]`. The translation would be blocked if an `error` has no `item_id`; the
    frame's `attrs` say so under `blocked`, and hold the proposed repair of shifted ids under `id_map`.
    """
    language, source_language = resolve_language(language), resolve_language(source_language)
    checks = validated(Checks, dict(settings or {}))
    if checks.judge:
        raise InputError("A judge belongs in an audit file.\nRemove `judge` from the settings.")
    model = Embedder(validated(models.Embedder, {"model": embedder}), Cache(None if cache is None else Path(cache)))
    originals = _originals(source, source_language, "source")
    result = _check(
        originals, _originals(translation, language, "translation"), source_language, language, checks, model
    )
    result.findings.attrs = {"blocked": result.blocked, "id_map": result.id_map}
    return result.findings


def _originals(frame: pd.DataFrame, language: str, what: str) -> list[Item]:
    items = [item for item in from_frame(frame) if item.variant == ORIGINAL and item.language in (None, language)]
    if not items:
        raise InputError(f"The {what} has no items in {language}.\nCheck the language and the order of the two tables.")
    return items


def _check(
    source: Sequence[Item],
    items: Sequence[Item],
    source_language: str,
    language: str,
    checks: Checks,
    embedder: Embedder,
) -> Result:
    dataset = safe_name(source[0].dataset or "items")
    outcome = check_items(Subject(dataset, source_language, source, checks, embedder))
    excused = {row["item_id"] for row in outcome.items if row["quality"] == "lost"}
    subject = Subject(dataset, language, items, checks, embedder, reference=source, reference_language=source_language)
    translated = check_items(subject, excused=excused)
    kept = {row["item_id"] for row in translated.items if row["quality"] != "lost"}
    sound = [row for row in outcome.items if row["item_id"] not in excused]
    outcome.add(translated)

    detail = selective_by_category(
        [row["category"] for row in sound], [row["item_id"] in kept for row in sound], checks
    )
    if detail and "selective_filter" not in checks.off:
        place = {"dataset": dataset, "language": language, "variant": ORIGINAL}
        outcome.findings.append(place | {"check": "selective_filter", "severity": "warning", "detail": detail})
    misaligned = (row for row in translated.findings if row["check"] == "misaligned" and row.get("item_id"))
    id_map = propose_id_map(source, items, {row["item_id"]: row["source_id"] for row in misaligned})
    return Result(tables.FINDINGS.frame(outcome.findings), outcome.blocked, id_map)
