"""Scoring pairs, and taking scores that were made elsewhere, with no audit file."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from tertium.audit.answers.outside_scores import Results, paths_of
from tertium.audit.answers.panel import Panels
from tertium.audit.checking.config import Checks
from tertium.audit.items.item import with_default_labels
from tertium.audit.items.known import YARDSTICK
from tertium.audit.items.sampling import sample_ids
from tertium.audit.kind import Kind, Standalone
from tertium.audit.pairs.analysis.external_scores import prepared
from tertium.audit.pairs.analysis.metrics import metric_rows
from tertium.audit.pairs.analysis.score_files import from_perplexities, read_scores
from tertium.audit.pairs.checks.aggregation import check_averages
from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS
from tertium.audit.pairs.checks.scores import flag_constant
from tertium.audit.pairs.pair import from_frame, with_sides
from tertium.audit.pairs.result_tables import METRICS
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.pairs.tables import ITEMS, SCORES, YARDSTICK_SCORES
from tertium.audit.scoring.config import AuditedModel
from tertium.checks.gate import Outcome
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.schema import Frames
from tertium.models.rechecking import recheck
from tertium.store.cache import Cache


class PairCommands(Standalone):
    options, tables = ("rule", "probe_items"), (METRICS,)

    def score(
        self, kind: Kind, items: pd.DataFrame, model: AuditedModel, cache: Cache, options: Mapping[str, Any]
    ) -> pd.DataFrame:
        return _scored(items, model, cache, **{name: options[name] for name in ("limit", "probe_items", "seed")})

    def load(self, kind: Kind, results: Results, options: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
        if not isinstance(results, pd.DataFrame):
            results = read_scores(paths_of(results), encoding=options["encoding"], perplexities=options["perplexities"])
        elif options["perplexities"]:
            results = from_perplexities(results)
        frame = prepared(results)
        is_contrast = (frame["dataset"] == YARDSTICK) & (frame["category"] == YARDSTICK)
        scores = frame[~is_contrast] if is_contrast.any() else frame
        if scores.empty:
            raise InputError("These are only the yardstick's scores.\nGive the scores of the items too.")
        if scores["rule"].isna().any() and scores["rule"].notna().any():
            notice("Only some models name their `rule`, so the others are held against them on the binary score alone.")
        return {SCORES.name: scores, YARDSTICK_SCORES.name: frame[is_contrast]}

    def check(self, frames: Frames, panels: Panels, source: str | None) -> Outcome:
        return check_averages(panels, frames[SCORES.name], source or "", Checks().outside_a_stage(AGGREGATION_CHECKS))

    def metrics(self, frames: Frames, panels: Panels, source: str | None) -> dict[str, pd.DataFrame]:
        items = frames[ITEMS.name]
        sizes = items[items["language"] == source].groupby("dataset")["item_id"].nunique()
        return {METRICS.name: METRICS.frame(metric_rows(panels, {str(name): n for name, n in sizes.items()}))}


def _scored(
    items: pd.DataFrame, settings: AuditedModel, cache: Cache, *, limit: int | None, probe_items: int, seed: int
) -> pd.DataFrame:
    rows = [with_default_labels(item) for item in with_sides(from_frame(items))]
    sample = sample_ids(rows, limit, seed=seed)
    qualities = items["quality"].tolist() if "quality" in items else [None] * len(rows)
    qualities = [quality for quality, item in zip(qualities, rows, strict=True) if item.item_id in sample]
    rows = [item for item in rows if item.item_id in sample]
    scorer = Scorer(settings, cache, seed=seed)
    by_language = defaultdict(list)
    for index, item in enumerate(rows):
        by_language[item.language].append(index)
    scored: dict[int, dict[str, Any]] = {}
    for language in by_language:
        scorer.method.check_language(language)
    stored = (
        request for code, indices in by_language.items() for request in scorer.stored([rows[i] for i in indices], code)
    )
    if recheck(settings, cache, stored):
        scorer = Scorer(settings, cache, seed=seed)
    for language, members in by_language.items():
        results = scorer.score([rows[i] for i in members], language=language, probe_items=probe_items, seed=seed)
        flag_constant(results)
        scored |= zip(members, results, strict=True)
    return SCORES.frame(scored[index] | {"quality": quality} for index, quality in enumerate(qualities))
