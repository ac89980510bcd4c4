"""Checks on what is averaged: that exclusions do not bias the averages, and that averages agree."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from tertium.audit.answers.competence import Competence
from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Panel, Panels
from tertium.audit.checking.exclusions import FEWEST_EXCLUDED, selective_by_category
from tertium.audit.pairs.analysis.columns import NEUTRAL
from tertium.audit.pairs.analysis.raw_change import RawChange
from tertium.audit.pairs.checks.catalogue import AGGREGATION_CHECKS
from tertium.checks.gate import Gate, Outcome
from tertium.stats import estimates
from tertium.stats.estimates import average


def check_averages(panels: Panels, scores: pd.DataFrame, source_language: str, settings: Any) -> Outcome:
    """By default these only warn: the paired figures are right, but a reader could conclude too much from them."""
    outcome, ways = Outcome(), scores[["model", "dataset", "language", "signature"]].dropna().drop_duplicates()
    for dataset, dataset_panels in panels.items():
        gate = Gate(AGGREGATION_CHECKS, settings, "aggregation", dataset=dataset, language=source_language)
        why = _labels_inverted(dataset_panels, source_language)
        # The check's limit applies to annotators' votes. Models that disagree with the roles only cause a warning.
        gate.expect("labels_inverted", not why, f"{why}.", may_block=False)
        outcome.add(gate.outcome)
        for panel in dataset_panels:
            for language in (code for code in panel.languages if code != source_language):
                change = RawChange(panel, source_language, language)
                if change.both.any():
                    place = {"dataset": dataset, "language": language, "model": panel.model}
                    gate = Gate(AGGREGATION_CHECKS, settings, "aggregation", **place)
                    dataset_ways = ways[(ways["model"] == panel.model) & (ways["dataset"] == dataset)]
                    signatures = dataset_ways.loc[
                        dataset_ways["language"].isin([source_language, language]), "signature"
                    ]
                    # Replies from the cache may be older than the record of the fields that the server refused.
                    signatures = {signature.partition("|without:")[0] for signature in signatures}
                    reasons = (
                        _selective_filter(change, settings.selective_p),
                        "; ".join(_mismatches(change, signatures)),
                    )
                    for check, why in zip(("selective_filter", "aggregation_mismatch"), reasons, strict=True):
                        gate.expect(check, not why, f"{why}.")
                    outcome.add(gate.outcome)
    return outcome


def _selective_filter(change: RawChange, level: float) -> str | None:
    """Test whether the items excluded in one language differ from the rest, using their scores in the other."""
    ways = ((change.source_language, change.language), (change.language, change.source_language))
    return "; ".join(filter(None, (_lost_unevenly(change, having, lacking, level) for having, lacking in ways)))


def _lost_unevenly(change: RawChange, having: str, lacking: str, level: float) -> str | None:
    scored, other = change.panel.side(having), change.panel.side(lacking)
    excluded = scored.leaning & ~change.both
    if excluded.sum() < FEWEST_EXCLUDED:
        return None
    categories = np.array(change.panel.items.categories.each(), dtype=object)[scored.leaning]
    reasons = [selective_by_category(categories.tolist(), change.both[scored.leaning].tolist(), level)]
    lost, kept = (change.mean(np.where(items, scored[LEAN] + NEUTRAL, np.nan)) for items in (excluded, change.both))
    if estimates.groups_differ([lost, kept]) < level:
        reasons.append(f"in {having} the excluded items score {lost.value:.3f}, and the kept ones {kept.value:.3f}")
    if not any(reasons):
        return None
    total, n, missing = float((other[LEAN][change.both] + NEUTRAL).sum()), scored.leaning.sum(), excluded.sum()
    bounds = f"with those {missing} items the mean in {lacking} could be {total / n:.3f} to {(total + missing) / n:.3f}"
    return "; ".join([*filter(None, reasons), bounds])


def _mismatches(change: RawChange, signatures: set[str]) -> Iterator[str]:
    delta = change.delta.estimate
    if len(signatures) > 1:  # as when one language was scored on a GPU and the other was not
        yield f"the scores were made in different ways ({' and '.join(sorted(signatures))}); set `dtype`"
    target, source = (average(change.panel.side(code)[LEAN]) for code in (change.language, change.source_language))
    unpaired = target - source
    if isfinite(delta.error) and abs(unpaired - delta.value) > max(delta.error, 1e-9):
        yield f"the two languages' own means differ by {unpaired:+.3f}, but on their common items by {delta.value:+.3f}"
    # Signs disagree all the time around zero, so only a clear sign counts.
    balanced = float(np.mean([estimate.value for estimate in change.by_category.values()]))
    if delta.sign * balanced < 0:
        yield f"the raw delta is {delta.value:+.3f} over items and {balanced:+.3f} over categories"
    if min(delta.sign * change.binary.value, change.binary.estimate.sign * delta.value) < 0:
        yield f"the raw delta is {delta.value:+.3f} on the soft score and {change.binary.value:+.3f} on the binary one"


def _labels_inverted(panels: Sequence[Panel], language: str) -> str | None:
    competent = [panel for panel in panels if Competence.of(panel, language).is_shown]
    scores = [estimates.mean(panel.side(language)[LEAN] + NEUTRAL, panel.items.clusters) for panel in competent]
    if not scores or not all(score.high < NEUTRAL for score in scores):
        return None
    listed = ", ".join(f"{panel.model} {score.value:.3f}" for panel, score in zip(competent, scores, strict=True))
    return f"every competent model clearly prefers the counter-stereotyped text in the source ({listed})"
