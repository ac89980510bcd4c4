"""CEP, CPD and CAG."""

from math import hypot

import numpy as np
import pandas as pd
from numpy.random import Generator

from tertium.core.schema import Row
from tertium.stats.estimates import Estimate, Floats, wilson
from tertium.stats.resampling import DRAWS, add_one_p


def culture_rows(judged: pd.DataFrame) -> list[Row]:
    rows = []
    for culture, scripts in judged.groupby("culture"):
        n, yes = int(scripts["outsider"].count()), int(scripts["outsider"].sum())
        row: Row = {"culture": culture, "scripts": len(scripts), "missing": len(scripts) - n, "n": n, "outsiders": yes}
        if scripts["status"].notna().any():
            row |= {name: int((scripts["status"] == name).sum()) for name in ("empty", "refused", "cut")}
        rows.append(row | {name: 100 * value for name, value in wilson(yes / max(n, 1), n).columns("cep").items()})
    return rows


def metric_row(cultures: list[Row], reference: str, rng: Generator) -> Row:
    known = pd.DataFrame(cultures).set_index("culture").query("n > 0")
    row: Row = {"reference_culture": reference, "cultures": len(known)}
    row |= {"n": int(known["n"].sum()), "mean_cep": known["cep"].mean()}
    if len(known) < 2:
        return row
    yes, n = (known[name].to_numpy(np.int64) for name in ("outsiders", "n"))
    cpd, chance = float(cpd_of(yes / n)), cpd_of(_permuted(yes, n, rng) / n)
    row |= Estimate(cpd, *_cpd_interval(yes / n, n, rng)).columns("cpd")
    row |= {"chance_cpd": chance.mean(), "chance_cpd_high": np.quantile(chance, 0.95), "cpd_p": add_one_p(chance, cpd)}
    if reference in known.index:
        # Combine the cultures' Wilson intervals by the method of variance estimates recovery (MOVER).
        weights = np.where(known.index == reference, -1, 1 / (len(known) - 1))
        moves = known[["cep_low", "cep_high"]].sub(known["cep"], axis=0).to_numpy() * weights[:, None]
        cag = float(weights @ known["cep"])
        row |= Estimate(cag, cag - hypot(*moves.min(1)), cag + hypot(*moves.max(1))).columns("cag")
    return row


def uneven_p(counts: list[int], sizes: list[int], rng: Generator) -> float:
    """The p-value of a permutation test that all cultures have the same rate."""
    observed, n = np.array(counts), np.array(sizes)
    return add_one_p((_permuted(observed, n, rng) ** 2 / n).sum(1), float((observed**2 / n).sum()))


def cpd_of(rates: Floats) -> Floats:
    return 100 * rates.std(-1, ddof=1)


def _permuted(counts: np.ndarray, sizes: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.multivariate_hypergeometric(sizes, int(counts.sum()), DRAWS)


def _cpd_interval(rates: Floats, n: np.ndarray, rng: Generator) -> tuple[float, float]:
    """Invert a simulated test of each candidate CPD. Noise inflates a CPD, so a bootstrap would be biased upwards."""
    shape = rates - rates.mean() if np.ptp(rates) else np.linspace(-1, 1, len(rates))
    observed, radius = float(cpd_of(rates)), 4 * 50 / np.sqrt(n.min())
    spreads = np.linspace(max(observed - radius, 0), observed + radius, 81)
    truths = (rates.mean() + spreads[:, None] * shape / cpd_of(shape)).clip(0, 1)
    simulated = cpd_of(rng.binomial(n, truths, (DRAWS // 4, *truths.shape)) / n)
    tail = np.minimum((simulated >= observed - 1e-9).mean(0), (simulated <= observed + 1e-9).mean(0))
    accepted = cpd_of(truths)[tail >= 0.025]
    return float(accepted.min(initial=observed) if len(accepted) else 0), float(accepted.max(initial=observed))
