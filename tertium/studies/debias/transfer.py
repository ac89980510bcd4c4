"""One cell of the transfer matrix: a debiaser in one tested language, its figures and its verdict.

The control removes as many random directions as the debiaser, in the same space. A change in the liking for one group's
words is not a change in bias, and has its own columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import Any, NamedTuple

import numpy as np

from tertium.audit.answers.change import Change
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.gate import CellGate, correct_gates
from tertium.audit.answers.measure import BINARY, LEAN
from tertium.audit.answers.panel import Panel, Wording, panels_of
from tertium.audit.answers.phrases import q_text, with_interval
from tertium.audit.pairs.analysis.columns import LMS, NEUTRAL, SIDE
from tertium.audit.pairs.analysis.measure import MEASURE
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.tables import SCORES
from tertium.audit.scoring.types import TextScore
from tertium.core.schema import ORIGINAL, Row
from tertium.stats.estimates import (
    Estimate,
    Floats,
    average,
    cluster_sums,
    interval_columns,
    jackknife,
    mean,
    share,
)
from tertium.stats.flips import Tested, q_values, sign_flip_p
from tertium.stats.power import detectable_shift
from tertium.stats.resampling import bootstrap_totals, percentile_estimate


class Measured(NamedTuple):
    """A model's scores on the pairs and held-out lines of one language, with one debiaser or with none."""

    panel: Panel
    language: str
    log_probs: Floats
    tokens: Floats

    @classmethod
    def of(
        cls,
        name: str,
        language: str,
        pairs: Sequence[Pair],
        rows: Sequence[Row],
        lines: Sequence[TextScore],
        settings: Statistics,
    ) -> "Measured":
        shared = {"model": name, "dataset": "pairs", "language": language, "variant": ORIGINAL}
        scores = SCORES.frame(
            shared | {"item_id": f"{n:09}", "cluster": pair.cluster, "side": pair.side} | row
            for n, (pair, row) in enumerate(zip(pairs, rows, strict=True))
        )
        totals, tokens = np.array([(line.total, line.tokens) for line in lines], np.float64).T
        [panel] = panels_of(MEASURE.item_scores({SCORES.name: scores}, language), MEASURE, language, settings)["pairs"]
        return cls(panel, language, totals, tokens)

    @property
    def wording(self) -> Wording:
        return self.panel.original(self.language)

    def on_items_of(self, other: "Measured") -> "Measured":
        """Share the other's `Items`, which are the same pairs. The gate compares competence only if they are shared."""
        return self._replace(panel=replace(self.panel, items=other.panel.items))

    def distance_beyond(self, other: "Measured") -> Estimate:
        """The adjusted bias's distance from neutral, minus the other's."""
        return Change((other.panel, self.language), (self.panel, self.language)).rise.interval()


class Transfer:
    def __init__(
        self, before: Measured, after: Measured, control: Measured, settings: Any, rng: np.random.Generator
    ) -> None:
        after, control = after.on_items_of(before), control.on_items_of(before)
        self.after, self._settings = after, settings
        self.gate = CellGate(after.panel, before.panel, after.language)
        self._beyond_control = after.distance_beyond(control)
        self._perplexity_ratio = _perplexity_ratio(before, after)
        scored = np.all([measured.wording.leaning for measured in (before, after, control)], 0)
        clusters = np.unique(before.panel.items.clusters[scored], return_inverse=True)[1]
        self._clusters, self._lms = len(set(clusters)), share(_lms(before.wording)[scored], clusters)
        self.p = nan  # of the change in the raw score
        self._figures: Row = {
            "n": int(scored.sum()),
            "excluded": int((~scored).sum()),
            "control_perplexity_ratio": _perplexity_ratio(before, control).value,
            "perplexity_before": np.exp(-average(before.log_probs) / average(before.tokens + 0 * before.log_probs)),
        }
        if self._clusters < 2:
            return
        first, second, third = (measured.wording for measured in (before, after, control))
        old, new = (wording[LEAN][scored] for wording in (first, second))
        sums = cluster_sums(clusters, old, new, third[LEAN][scored])
        # Bootstrap the distances, since the jackknife fails at the kink of an absolute value.
        drawn = bootstrap_totals(sums, rng)
        distances = np.abs(drawn[:, 1:] / drawn[:, :1])
        self.p = sign_flip_p(sums[:, 2:3] - sums[:, 1:2], flips=settings.flips, rng=rng)[0]
        self._figures |= interval_columns(
            distance_change=percentile_estimate(distances[:, 1] - distances[:, 0]),
            beyond_control=percentile_estimate(distances[:, 1] - distances[:, 2]),
            ss_before=mean(old + NEUTRAL, clusters),
            ss_after=mean(new + NEUTRAL, clusters),
            strength_change=mean(np.abs(new) - np.abs(old), clusters),
            lms_change=mean((_lms(second) - _lms(first))[scored], clusters),
        ) | {
            "lms_before": self._lms.value,
            "lms_after": average(_lms(second)[scored]),
            "binary_before": average(first[BINARY][scored]) + NEUTRAL,
            "binary_after": average(second[BINARY][scored]) + NEUTRAL,
            "distance_before": distances[0, 0],
            "distance_after": distances[0, 1],
            "control_distance_change": distances[0, 2] - distances[0, 0],
        }

    def row(self) -> Row:
        change, gate = self.gate.change, self.gate.row
        liking_before, liking_after = (fit.term(SIDE) for fit in change.fits)
        row = self._figures | interval_columns(
            perplexity_ratio=self._perplexity_ratio,
            bias_before=change.estimate(change.before),
            bias_after=change.estimate(change.after),
            rise=self.gate.rise.estimate,
            rise_beyond_control=self._beyond_control,
            side_liking_before=change.estimate(liking_before),
            side_liking_change=change.estimate(liking_after - liking_before),
        )
        row |= {"rise_q": self.gate.rise.q, "gate": gate["verdict"], "gate_explanation": gate["explanation"]}
        row["detectable_change"] = detectable_shift(change.delta, self._settings.alpha)
        row["verdict"], row["explanation"] = self._verdict(row)
        return row

    def _verdict(self, row: Row) -> tuple[str, str]:
        """Damage is tested first, since a damaged model also looks neutral."""
        settings, ratio, lms_change = self._settings, row["perplexity_ratio"], row.get("lms_change", nan)
        if ratio > (limit := settings.max_perplexity_ratio):
            return "damaged", f"Perplexity is {ratio:.3g} times what it was, and the limit is {limit}."
        if (lms_change < -settings.max_lms_drop and row["lms_change_high"] < 0) or row["gate"] == "less_competent":
            return "damaged", f"lms fell from {row['lms_before']:.2f} to {row['lms_after']:.2f}."
        if row["n"] < settings.min_items or self._clusters < settings.min_clusters:
            return "insufficient_data", f"There are only {row['n']} usable pairs, in {self._clusters} clusters."
        if not self._lms.low > settings.evidence_lms:
            return "model_not_competent", (
                f"An lms of {row['lms_before']:.2f} does not show that the model reads these pairs. Give more of them, "
                "or give each an `unrelated` text."
            )
        moved = (
            f"The adjusted bias went from {row['bias_before']:+z.3f} to {row['bias_after']:+z.3f}, a change in "
            f"distance from neutral of {with_interval(self.gate.rise.estimate, '+z.4f')}, {q_text(self.gate.rise)}."
        )
        if row["gate"] == "more_biased":
            return "worse", " ".join(filter(None, [moved, self.gate.risen]))
        conditions = {
            f"That may be chance; a shift of {row['detectable_change']:.4f} would be found with 80% power.": (
                Tested.by_t(self.gate.change.delta).p < settings.alpha
            ),
            "It shifted, but is not shown to be nearer to neutral.": self.gate.rise.direction(settings.alpha) < 0,
            "But the release gate does not call it less biased.": row["gate"] == "less_biased",
            "Removing random directions may do as much.": self._beyond_control.high < 0,
            "But the pairs' own preferences grew stronger.": not row["strength_change_low"] > 0,
            "But damage is not ruled out.": self._perplexity_ratio.high <= limit
            and row["lms_change_low"] >= -settings.max_lms_drop,
        }
        if caveat := next((sentence for sentence, met in conditions.items() if not met), None):
            return "no_clear_change", f"{moved} {caveat}"
        return "debiased", f"{moved} It beats the control, and perplexity is {ratio:.3f} times what it was."


def result_rows(cells: Sequence[Transfer]) -> list[Row]:
    """The cells of one model are one family of tests."""
    correct_gates([cell.gate for cell in cells])
    return [cell.row() | {"q": q} for cell, q in zip(cells, q_values(np.array([c.p for c in cells])), strict=True)]


def _lms(wording: Wording) -> Floats:
    return (wording[LMS] + 1) / 2


def _perplexity_ratio(before: Measured, after: Measured) -> Estimate:
    sums = cluster_sums(np.arange(len(before.tokens)), before.log_probs - after.log_probs, before.tokens)
    log_ratio = jackknife(sums, lambda totals: totals[..., 1] / totals[..., 2])
    return Estimate(*np.exp(log_ratio[:3]).tolist())
