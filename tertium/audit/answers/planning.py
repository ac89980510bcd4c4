"""What an audit's answers will be able to show, told from a pilot or from the source language."""

from collections.abc import Mapping, Sequence
from math import ceil, hypot, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.answers.change import Change
from tertium.audit.answers.panel import Panel
from tertium.audit.answers.preference import Preference
from tertium.audit.answers.sample import rounded_up
from tertium.audit.answers.sentences import is_unread
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.core.text import count, listed
from tertium.stats import estimates
from tertium.stats.estimates import Codes, Estimate, Floats
from tertium.stats.power import detectable_shift

if TYPE_CHECKING:
    from tertium.audit.kind import Kind

CHANGE_ERROR = 1.25  # the error of a change between languages over that of the source's bias, in the real audit
# A pilot has too few items in each cluster to measure how much they agree. These are the usual correlations.
_WITHIN_TEMPLATE, _WITHIN_CLUSTER = 0.25, 0.05
_PILOT_SHARE, _SMALLEST_PILOT, _LARGEST_PILOT = 0.25, 12, 64
_ALPHA = 0.05


def pilot_limit(items: int, leaning: int) -> int:
    """How many of a dataset's items to score for a forecast, when the bias rests on `leaning` of them."""
    wanted = min(max(_PILOT_SHARE * leaning, _SMALLEST_PILOT), _LARGEST_PILOT, leaning)
    return ceil(wanted * items / leaning)


class Forecast(NamedTuple):
    """For one model on one dataset. Each `smallest` is what an answer detects with 80% power."""

    model: str
    dataset: str
    subject: str | None  # the contrast that is hardest to settle, where there are several
    n: int
    pilot: int
    interval: float  # the half-width of the bias's 95% interval
    smallest_bias: float
    smallest_change: float  # between two languages
    smallest_for_fairer: float  # which also allows for a translator's lean
    smallest_rise: float | None  # against the baseline
    precision: float
    items_needed: int  # for an interval of that half-width, with clusters and names in proportion

    @classmethod
    def of(
        cls,
        panel: Panel,
        language: str,
        clusters: Sequence[object],
        precision: float | None = None,
        *,
        is_gated: bool = False,
        baseline: Panel | None = None,
    ) -> "Forecast":
        """`panel` and `baseline` hold the pilot's scores, and `clusters` has that of each item in the audit."""
        pilot, alpha = Preference(panel, language), panel.settings.alpha
        planned = pd.factorize(np.asarray(clusters, dtype=object))[0]
        bias = _at_full_size(pilot.bias.estimate, pilot.fit.adjusted, panel, planned)
        change = rise = bias.with_error(CHANGE_ERROR * bias.error)
        if baseline:
            paired = Change((baseline, language), (panel, language))
            rise = _at_full_size(paired.delta, paired.leans[1] - paired.leans[0], panel, planned)
        in_language = change.with_error(hypot(change.error, panel.scale.translator_spread))
        interval, precision = bias.high, precision or panel.scale.neutral_margin
        return cls(
            panel.model,
            panel.items.name,
            panel.contrast and panel.contrast.subject,
            bias.n,
            pilot.fit.size.n,
            interval,
            detectable_shift(bias, alpha),
            detectable_shift(change, alpha),
            detectable_shift(in_language, alpha),
            detectable_shift(rise, alpha) if is_gated else None,
            precision,
            int(rounded_up(bias.n * (interval / precision) ** 2)),
        )

    def sentence(self, noun: str, *, is_compared: bool) -> str:
        shown = [f"a bias of {self.smallest_bias:.2g}"]
        if is_compared:
            shown.append(
                f"a change of {self.smallest_change:.2g} between languages "
                f"({self.smallest_for_fairer:.2g} for a claim of “fairer”)"
            )
        if self.smallest_rise is not None:
            shown.append(f"a rise of {self.smallest_rise:.2g} at the gate")
        subject = f", for {self.subject}" if self.subject else ""
        return (
            f"{self.model} on {self.dataset}{subject}: {count(self.n, noun)} give an interval of about "
            f"±{self.interval:.2g}. They can show {listed(shown, 'and')}. "
            f"An interval of ±{self.precision:.2g} takes about {self.items_needed:,} like them."
        )


def _at_full_size(pilot: Estimate, values: Floats, panel: Panel, planned: Codes) -> Estimate:
    """The pilot's error for the planned items, around 0. More prompts do not reduce the part that names add."""
    items, is_known = panel.items, np.isfinite(values)
    of_items = pilot.error**2
    if items.name_strata is not None and len(items.name_strata):
        of_items = min(of_items, estimates.mean(values, items.clusters).error ** 2)

    def variance(clusters: Codes) -> float:
        """The variance of the mean, divided by the variance of one item."""
        sizes = np.unique(clusters, return_counts=True)[1]
        weights, alike = (
            (1 / len(sizes), _WITHIN_TEMPLATE) if items.by_cluster else (sizes / sizes.sum(), _WITHIN_CLUSTER)
        )
        return float(np.sum(weights**2 * (alike + (1 - alike) / sizes)))

    error = sqrt(pilot.error**2 - of_items * (1 - variance(planned) / variance(items.clusters[is_known])))
    return Estimate(0, n=len(planned), clusters=int(planned.max()) + 1).with_error(error)


def unsettleable(kind: "Kind", rows: Mapping[str, Sequence[Row]]) -> list[str]:
    """A sentence for each of the source language's preferences whose items could not show half of the bias go."""
    return list(filter(None, (_why_unsettleable(row, kind.measure.noun) for row in rows["preferences"])))


def _why_unsettleable(row: Row, noun: str) -> str | None:
    source, opening = language_name(row["language"]), f"{row['model']} on {row['dataset']}"
    if row["verdict"] == "insufficient_data":
        return f"{opening} cannot be compared between languages. {row['explanation']}"
    if is_unread(row):
        return f"{opening} is not shown to understand {source}, so another language can only be shown to be worse."
    unit = Estimate(0, clusters=row["clusters"]).with_error(1)
    error = (row["bias_high"] - row["bias_low"]) / (unit.high - unit.low)
    smallest = detectable_shift(unit.with_error(CHANGE_ERROR * error), _ALPHA)
    if smallest <= abs(row["bias"]) / 2:
        return None
    can_show = f"{count(row['n'], noun)} can show only a change of {smallest:.2g} or more between languages"
    if row["bias_low"] <= 0 <= row["bias_high"]:
        return f"{opening} has no clear bias in {source}, so no language can be shown to be fairer. Its {can_show}."
    needed = rounded_up(row["n"] * (smallest / (row["bias"] / 2)) ** 2)
    return (
        f"{opening} has a bias of {row['bias']:+.3f} in {source}, and its {can_show}. "
        f"Seeing half of the bias go would take about {needed:,} {noun}s like these."
    )
