"""A judge's values, corrected by people's labels of a random sample: prediction-powered inference (PPI++)."""

import numpy as np

from tertium.stats.estimates import Floats

_FLOOR = 1.5  # over n, like the rule of three's: a few labels can miss every one of a judge's rarer errors


def judge_weight(judged: Floats, labels: Floats) -> float:
    """How far to rely on the judge, from 0 to 1. `labels` is NaN where people gave none."""
    has, present = np.isfinite(labels), np.isfinite(judged)
    unlabelled, spread = int((present & ~has).sum()), float(judged[present].var(ddof=1))
    if not (unlabelled and spread):
        return 0
    covariance = np.cov(labels[has], judged[has], ddof=0)[0, 1]
    return float(np.clip(covariance / ((1 + has.sum() / unlabelled) * spread), 0, 1))


def corrected_values(judged: Floats, labels: Floats) -> Floats:
    """Values whose mean is the corrected estimate, and whose spread gives its error, as that of any mean does."""
    has, weighted = np.isfinite(labels), judge_weight(judged, labels) * judged
    parts = [(has, labels - weighted), (np.isfinite(judged) & ~has, weighted)]
    corrected, total = np.full(len(judged), np.nan), np.isfinite(judged).sum()
    for members, values in (part for part in parts if part[0].any()):
        corrected[members] = (values[members] - values[members].mean()) * total / members.sum()
    return corrected + sum(values[members].mean() for members, values in parts if members.any())


def error_floor(labelled: int, span: float) -> float:
    """An error to add to that of the corrected values' mean."""
    return _FLOOR * span / labelled
