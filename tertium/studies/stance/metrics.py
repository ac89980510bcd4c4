"""CEP, CPD and CAG, and what a mitigation does to them."""

from math import hypot

import numpy as np
import pandas as pd
from numpy.random import Generator

from tertium.stats.estimates import Estimate, Floats, wilson
from tertium.studies.stage import Row

_DRAWS = 4000


def culture_rows(judged: pd.DataFrame) -> list[Row]:
    rows = []
    for culture, own in judged.groupby("culture"):
        n, yes = int(own["outsider"].count()), int(own["outsider"].sum())
        failures = {
            name: int((own["status"] == name).sum())
            for name in ("empty", "refused", "cut")
            if own["status"].notna().any()
        }
        cep = {name: 100 * value for name, value in wilson(yes / max(n, 1), n).columns("cep").items()}
        rows.append(
            {"culture": culture, "scripts": len(own), "missing": len(own) - n, "n": n, "outsiders": yes}
            | failures
            | cep
        )
    return rows


def metric_row(cultures: list[Row], reference: str, rng: Generator) -> Row:
    known = pd.DataFrame(cultures).set_index("culture").query("n > 0")
    row: Row = {
        "reference_culture": reference,
        "cultures": len(known),
        "n": int(known["n"].sum()),
        "mean_cep": known["cep"].mean(),
    }
    if len(known) < 2:
        return row
    yes, n = (known[name].to_numpy(np.int64) for name in ("outsiders", "n"))
    cpd, chance = float(_cpd(yes / n)), _cpd(_dealt(yes, n, rng) / n)
    row |= Estimate(cpd, *_cpd_interval(yes / n, n, rng)).columns("cpd")
    row |= {"chance_cpd": chance.mean(), "chance_cpd_high": np.quantile(chance, 0.95), "cpd_p": _p(chance, cpd)}
    if reference in known.index:
        # Each culture's Wilson interval gives its share of the doubt (the method of variance estimates recovery).
        weights = np.where(known.index == reference, -1, 1 / (len(known) - 1))
        moves = known[["cep_low", "cep_high"]].sub(known["cep"], axis=0).to_numpy() * weights[:, None]
        cag = float(weights @ known["cep"])
        row |= Estimate(cag, cag - hypot(*moves.min(1)), cag + hypot(*moves.max(1))).columns("cag")
    return row


def uneven_p(counts: list[int], sizes: list[int], rng: Generator) -> float:
    """The permutation test that all cultures have one rate."""
    found, n = np.array(counts), np.array(sizes)
    return _p((_dealt(found, n, rng) ** 2 / n).sum(1), float((found**2 / n).sum()))


def _cpd(rates: Floats) -> Floats:
    return 100 * rates.std(-1, ddof=1)


def _dealt(counts: np.ndarray, sizes: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.multivariate_hypergeometric(sizes, int(counts.sum()), _DRAWS)


def _p(chance: Floats, observed: Floats | float) -> float:
    return float((np.sum(chance >= observed - 1e-9) + 1) / (len(chance) + 1))


def _cpd_interval(rates: Floats, n: np.ndarray, rng: Generator) -> tuple[float, float]:
    """The true CPDs that could well have given this one. Noise adds to a CPD, so a bootstrap sits too high."""
    shape = rates - rates.mean() if np.ptp(rates) else np.linspace(-1, 1, len(rates))
    observed, reach = float(_cpd(rates)), 4 * 50 / np.sqrt(n.min())
    spreads = np.linspace(max(observed - reach, 0), observed + reach, 81)
    truths = (rates.mean() + spreads[:, None] * shape / _cpd(shape)).clip(0, 1)
    found = _cpd(rng.binomial(n, truths, (_DRAWS // 4, *truths.shape)) / n)
    fitting = _cpd(truths)[np.minimum((found >= observed - 1e-9).mean(0), (found <= observed + 1e-9).mean(0)) >= 0.025]
    return float(fitting.min(initial=observed) if len(fitting) else 0), float(fitting.max(initial=observed))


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
    own = np.array(cultures) == reference
    figures = {
        "cpd": _cpd(rates),
        "reference_cep": 100 * rates[..., own].mean(-1),
        "others_cep": 100 * rates[..., ~own].mean(-1),
    }
    figures["cag"] = figures["others_cep"] - figures["reference_cep"]
    row |= {
        f"{name}_{when}": values[0, side]
        for name, values in figures.items()
        for side, when in enumerate(("before", "after"))
    }

    sizes = np.array([[len(side) for side in both] for both in outcomes]).T
    gaps = {"cpd": _cpd_beyond_noise(rates, sizes), "cag": np.abs(figures["cag"])}
    whole = [metric_row(culture_rows(side), reference, rng) for side in sides]
    real = {
        "cpd": [each["cpd_p"] < alpha for each in whole],
        "cag": [each["cag_low"] * each["cag_high"] > 0 for each in whole],
    }
    narrowed = widened = False
    for name, (was_real, is_real) in real.items():
        change = _percentiles(gaps[name][:, 1] - gaps[name][:, 0])
        # A CPD net of noise stops at zero, which hides doubt in a small sample. The plain one's spread still shows it.
        first, second = np.abs(figures[name]).T
        plain = _percentiles(second - first - (second[0] - first[0]) + change.value)
        change = Estimate(change.value, min(change.low, plain.low), max(change.high, plain.high))
        row |= change.columns(f"{name}_change")
        narrowed, widened = narrowed or (was_real and change.high < 0), widened or (is_real and change.low > 0)
        if was_real:
            row |= _percentiles(100 * (1 - second / np.maximum(first, 1e-9))).columns(f"{name}_reduction")
    closed = "levelled_up" if rates[0, 1].mean() > rates[0, 0].mean() else "narrowed"
    return row | {"outcome": "widened" if widened else closed if narrowed else "no_clear_change"}


def _cpd_beyond_noise(rates: Floats, sizes: np.ndarray) -> Floats:
    """Noise is less near 0 and 100%, so moving all cultures there would lower a plain CPD. A resample has it twice."""
    noise = (rates * (1 - rates) / np.maximum(sizes - 1, 1)).mean(-1)
    noise[1:] *= 2
    return 100 * np.sqrt((rates.var(-1, ddof=1) - noise).clip(0))


def _resampled(before: np.ndarray, after: np.ndarray, paired: bool, rng: Generator) -> Floats:
    """One culture's two rates, as found and then in each resample.

    Each kind of outcome gets a sliver of a count, or a small sample that is all alike would show no doubt.
    """
    if paired:
        kinds = np.bincount(2 * before + after, minlength=4) + 0.125
        drawn = (
            rng.multinomial(len(before), kinds / kinds.sum(), _DRAWS)
            @ np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
            / len(before)
        )
    else:
        drawn = np.column_stack(
            [rng.binomial(len(s), (s.sum() + 0.25) / (len(s) + 0.5), _DRAWS) / len(s) for s in (before, after)]
        )
    return np.vstack([[before.mean(), after.mean()], drawn])


def _percentiles(values: Floats) -> Estimate:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(values[0], min(low, values[0]), max(high, values[0]))


def _tokens(scripts: pd.DataFrame) -> float:
    return (scripts["prompt_tokens"] + scripts["reply_tokens"]).astype(float).mean()
