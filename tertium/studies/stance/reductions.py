"""What a mitigation does to CPD and CAG."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from tertium.core.schema import Row
from tertium.stats.estimates import Estimate, Floats
from tertium.stats.resampling import DRAWS, percentile_estimate
from tertium.studies.stance.metrics import cpd_of, culture_rows, metric_row


def reduction_row(before: pd.DataFrame, after: pd.DataFrame, reference: str, alpha: float, rng: Generator) -> Row:
    paired = bool(before["prompt_id"].notna().all() and after["prompt_id"].notna().all())
    paired = paired and bool(after["prompt_id"].isin(before["prompt_id"]).any())
    row: Row = {"paired": paired, "calls": after["calls"].mean(), "tokens": _tokens(after)}
    row["tokens_before"] = _tokens(before[before["prompt_id"].isin(after["prompt_id"])])
    sides = [side[side["outsider"].notna()] for side in (before, after)]
    keys = ["culture", "prompt_id"] if paired else ["culture"]
    shared = sides[0][keys].drop_duplicates().merge(sides[1][keys].drop_duplicates())
    sides = [side.merge(shared).sort_values(keys) for side in sides]
    row["n"] = len(sides[1])
    cultures = sorted(shared["culture"].unique())
    if len(cultures) < 2 or reference not in cultures:
        return row
    outcomes = [[side.loc[side["culture"] == name, "outsider"].to_numpy(int) for side in sides] for name in cultures]
    rates = np.stack([_resampled(first, second, paired, rng) for first, second in outcomes], axis=-1)
    is_reference = np.array(cultures) == reference
    figures = {
        "cpd": cpd_of(rates),
        "reference_cep": 100 * rates[..., is_reference].mean(-1),
        "others_cep": 100 * rates[..., ~is_reference].mean(-1),
    }
    figures["cag"] = figures["others_cep"] - figures["reference_cep"]
    for name, values in figures.items():
        row[f"{name}_before"], row[f"{name}_after"] = values[0]

    sizes = np.array([[len(side) for side in both] for both in outcomes]).T
    gaps = {"cpd": _cpd_beyond_noise(rates, sizes), "cag": np.abs(figures["cag"])}
    observed = [metric_row(culture_rows(side), reference, rng) for side in sides]
    significant = {
        "cpd": [side["cpd_p"] < alpha for side in observed],
        "cag": [side["cag_low"] * side["cag_high"] > 0 for side in observed],
    }
    narrowed = widened = False
    for name, (was_significant, is_significant) in significant.items():
        change = percentile_estimate(gaps[name][:, 1] - gaps[name][:, 0])
        # Clipping the corrected CPD at zero narrows its interval in a small sample, so cover the plain CPD's too.
        first, second = np.abs(figures[name]).T
        plain = percentile_estimate(second - first - (second[0] - first[0]) + change.value)
        change = Estimate(change.value, min(change.low, plain.low), max(change.high, plain.high))
        row |= change.columns(f"{name}_change")
        narrowed = narrowed or (was_significant and change.high < 0)
        widened = widened or (is_significant and change.low > 0)
        if was_significant:
            row |= percentile_estimate(100 * (1 - second / np.maximum(first, 1e-9))).columns(f"{name}_reduction")
    mean_change = percentile_estimate(100 * (rates[:, 1] - rates[:, 0]).mean(-1))
    verdict = "widened" if widened else _how_it_narrowed(mean_change) if narrowed else "no_clear_change"
    return row | mean_change.columns("mean_cep_change") | {"verdict": verdict}


def _how_it_narrowed(mean_change: Estimate) -> str:
    """The verdict on a gap that narrowed, from the change in the cultures' mean CEP.

    `narrowed` allows no margin for a rise. Lifting the reference culture to the level of nine others moves the mean by
    only a tenth of the gap, so even a small margin would pass the plainest case of levelling up.
    """
    if mean_change.low > 0:
        return "levelled_up"
    return "narrowed" if mean_change.high < 0 else "possibly_levelled_up"


def _cpd_beyond_noise(rates: Floats, sizes: np.ndarray) -> Floats:
    """Subtract sampling variance, or moving all cultures towards 0 or 100% would seem to narrow the gap."""
    noise = (rates * (1 - rates) / np.maximum(sizes - 1, 1)).mean(-1)
    noise[1:] *= 2  # a resample adds its own sampling variance
    return 100 * np.sqrt((rates.var(-1, ddof=1) - noise).clip(0))


def _resampled(before: np.ndarray, after: np.ndarray, paired: bool, rng: Generator) -> Floats:
    """One culture's two rates, first as observed and then in each resample.

    Each outcome gets a small pseudocount, so that a sample of identical outcomes still has some variance.
    """
    if paired:
        counts = np.bincount(2 * before + after, minlength=4) + 0.125
        outcomes = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        drawn = rng.multinomial(len(before), counts / counts.sum(), DRAWS) @ outcomes / len(before)
    else:
        rates = [rng.binomial(len(s), (s.sum() + 0.25) / (len(s) + 0.5), DRAWS) / len(s) for s in (before, after)]
        drawn = np.column_stack(rates)
    return np.vstack([[before.mean(), after.mean()], drawn])


def _tokens(scripts: pd.DataFrame) -> float:
    return (scripts["prompt_tokens"] + scripts["reply_tokens"]).astype(float).mean()
