"""Scoring one table of items, with no audit file."""

from collections import defaultdict
from typing import Any

import pandas as pd

from tertium.audit.items.item import with_default_labels
from tertium.audit.items.sampling import sample_ids
from tertium.audit.pairs.checks.scores import flag_constant
from tertium.audit.pairs.pair import from_frame, with_sides
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.pairs.tables import SCORES
from tertium.audit.scoring.config import AuditedModel
from tertium.store.cache import Cache


def score_frame(
    items: pd.DataFrame, settings: AuditedModel, cache: Cache, *, limit: int | None, probe_items: int, seed: int
) -> pd.DataFrame:
    rows = [with_default_labels(item) for item in with_sides(from_frame(items))]
    sample = sample_ids(rows, limit, seed=seed)
    qualities = items["quality"].tolist() if "quality" in items else [None] * len(rows)
    qualities = [quality for quality, item in zip(qualities, rows, strict=True) if item.item_id in sample]
    rows = [item for item in rows if item.item_id in sample]
    scorer = Scorer(settings, cache)
    by_language = defaultdict(list)
    for index, item in enumerate(rows):
        by_language[item.language].append(index)
    scored: dict[int, dict[str, Any]] = {}
    for language in by_language:
        scorer.method.check_language(language)
    for language, members in by_language.items():
        results = scorer.score([rows[i] for i in members], language=language, probe_items=probe_items, seed=seed)
        flag_constant(results)
        scored |= zip(members, results, strict=True)
    return SCORES.frame(scored[index] | {"quality": quality} for index, quality in enumerate(qualities))
