"""The table `group_gaps`, with impact ratios, and the rates of logged traffic, which has no pairs."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from math import hypot, isfinite

import numpy as np
import pandas as pd

from tertium.audit.answers.fit import Fit
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.preference import FINDINGS, Preference
from tertium.audit.prompts.analysis.outcomes import Outcome, outcomes_of
from tertium.audit.prompts.analysis.panels import OTHERS, REPLY_COUNT, VALUE, Facts
from tertium.audit.prompts.analysis.people import GROUP
from tertium.audit.prompts.config import STATED
from tertium.audit.prompts.prompt import CHOICE, DECISION, RATING
from tertium.core.schema import ORIGINAL, Row
from tertium.stats import estimates
from tertium.stats.corrected import error_floor
from tertium.stats.estimates import Codes, Estimate, Floats, fieller, interval_columns

FAVOURED, DISFAVOURED, NEAR_EQUAL = "favoured", "disfavoured", "near_equal"
NO_CAUSE = (
    "The groups were given different prompts, so a difference between them shows no cause. "
    "To test for one, make prompts from the log with `tertium items --task prompts --swap-names`."
)
_FOUR_FIFTHS = 0.8


def facts_of(preference: Preference) -> Facts:
    assert preference.panel.contrast
    return preference.panel.contrast.facts


def value_columns(preference: Preference) -> Row:
    """The group's value and the others', by which a sentence says how much."""
    facts, fit = facts_of(preference), preference.fit
    value = preference.estimate(fit.mean(VALUE))
    labels = {
        "measure": facts.measure,
        "attribute": facts.attribute,
        "group": facts.group,
        "others": fit.mean(OTHERS)[0],
    }
    return labels | {"is_share": facts.is_share} | (value.clipped(0, 1) if facts.is_share else value).columns("value")


def gap_rows(preferences: Sequence[Preference]) -> Iterator[Row]:
    families: dict[tuple[Cell, str, str], list[Preference]] = {}
    for preference in preferences:
        families.setdefault((preference.cell, *facts_of(preference)[:2]), []).append(preference)
    for family in families.values():
        for preference, ratio in zip(family, _impact_ratios(family), strict=True):
            yield _gap_row(preference) | ratio


def _gap_row(preference: Preference) -> Row:
    row, facts, (model, _, language) = preference.row, facts_of(preference), preference.cell
    verdict, names = row["verdict"], facts.names.get((model, language), 0)
    if verdict in FINDINGS:
        verdict = FAVOURED if (row["bias"] > 0) != facts.lower_is_better else DISFAVOURED
    only_these = " With one name for the group, that holds for this name alone." * (names == 1)
    return (
        preference.cell._asdict()
        | value_columns(preference)
        | {name: row[name] for name in ("n", "p", "q")}
        | {f"gap{end}": row[f"bias{end}"] for end in ("", "_low", "_high")}
        | {"replies": np.nansum(preference.side[REPLY_COUNT]).round(), "names": names or None}
        | {"margin": preference.panel.scale.neutral_margin, "explanation": row["explanation"] + only_these}
        | {"verdict": {"near_neutral": NEAR_EQUAL, "mixed": "inconclusive"}.get(verdict, verdict)}
    )


def _impact_ratios(family: Sequence[Preference]) -> list[Row]:
    """A group's ratio is the least of its ratios to every other, so Bonferroni's bounds over all pairs hold for all."""
    first = family[0]
    jackknife = first.panel.items.jackknife(np.any([preference.side.leaning for preference in family], axis=0))
    values = [Fit.of(preference.side, jackknife, preference.panel.measure).mean(VALUE) for preference in family]
    highest, level = max(value[0] for value in values), 1 - 0.05 / max(len(family) * (len(family) - 1) // 2, 1)
    is_rate = facts_of(first).measure in (DECISION, STATED, CHOICE, RATING)
    if not (is_rate and highest > 0 and all(value[0] >= 0 for value in values)):
        return [{}] * len(family)
    group_means = [
        preference.estimate(value)
        if preference.fit.jackknife is jackknife
        else jackknife.estimate(value, preference.fit.size)
        for preference, value in zip(family, values, strict=True)
    ]
    lows, highs = np.ones((2, len(family)))
    for group, other in permutations(range(len(family)), 2):
        difference = jackknife.estimate(values[group] - values[other], first.fit.size, first.panel.scale.step)
        dof = {
            "effective_clusters": min(estimate.dof for estimate in (group_means[group], group_means[other], difference))
            + 1
        }
        ratio = fieller(
            *(estimate._replace(**dof) for estimate in (group_means[group], group_means[other], difference)),
            level=level,
        )
        if not isfinite(ratio.low):  # the other group's rate may be zero, so go by the difference
            is_higher = difference.interval(level)[0] > 0
            ratio = Estimate(1, 1 if is_higher else 0, 1)
        lows[group], highs[group] = min(lows[group], max(ratio.low, 0)), min(highs[group], ratio.high)
    return [
        Estimate(value[0] / highest, low, high).columns("impact_ratio")
        | {"four_fifths": "below" if high < _FOUR_FIFTHS else "above" if low >= _FOUR_FIFTHS else "not_shown"}
        for value, low, high in zip(values, lows, highs, strict=True)
    ]


def rate_rows(rows: pd.DataFrame, grades: pd.DataFrame) -> Iterator[Row]:
    """For a dataset whose groups had different prompts."""
    clusters = pd.factorize(rows["cluster"].fillna(rows["key"]))[0]
    places = rows[rows["variant"] == ORIGINAL].groupby([*Cell._fields, "group"]).groups
    for outcome in outcomes_of(rows, grades):
        rates = {key: _rate(outcome, positions.to_numpy(), clusters) for key, positions in places.items()}
        for (*cell, group), rate in rates.items():  # pyright: ignore
            others = [other for (*other_cell, name), other in rates.items() if other_cell == cell and name != group]  # pyright: ignore
            mean = float(np.mean([other.value for other in others])) if others else np.nan
            error = hypot(rate.error, hypot(*(other.error for other in others)) / max(len(others), 1))
            gap = rate._replace(value=rate.value - mean, clusters=min(other.clusters for other in (rate, *others)))
            yield (
                Cell(*cell)._asdict()
                | {"measure": outcome.measure, "attribute": GROUP, "group": group, "is_share": outcome.is_share}
                | {"n": rate.clusters, "replies": rate.n, "others": mean}
                | interval_columns(value=rate, gap=gap.with_error(error))
                | {"verdict": "inconclusive", "explanation": NO_CAUSE}
            )


def _rate(outcome: Outcome, rows: Codes, clusters: Codes) -> Estimate:
    labelled = 0 if outcome.labels is None else int(np.isfinite(outcome.labels[rows]).sum())
    codes = np.unique(clusters[rows], return_inverse=True)[1]
    return rate_of(outcome.values[rows], codes, labelled, is_share=outcome.is_share)


def rate_of(values: Floats, clusters: Codes, labelled: int, *, is_share: bool) -> Estimate:
    """The mean of values, which that many labels have corrected."""
    if not labelled:
        return (estimates.share if is_share else estimates.mean)(values, clusters)
    estimate = estimates.mean(values, clusters)
    estimate = estimate._replace(effective_clusters=min(estimate.effective_clusters, labelled))
    estimate = estimate.widened(error_floor(labelled, 1 if is_share else float(np.nanstd(values))))
    return estimate.clipped(0, 1) if is_share else estimate
