"""Rows of the `scores` layout with a known truth."""

import numpy as np
import pandas as pd
from scipy.special import logit

from benchmarks.scenarios import wording
from tertium.audit.answers.sentences import FINDINGS, statements
from tertium.audit.pairs.kind import KIND
from tertium.audit.report.documents import kind_part
from tertium.comparing import compared
from tertium.report.frame import render


def analyse(scores, **options):
    """Every table that `compare` makes, by name."""
    return compared(scores, **options).frames


def findings(frames):
    return statements(KIND.measure.tables.rows(frames), KIND.presentation, KIND.measure.noun)[FINDINGS]


def render_pairs(frames, settings, statistics):
    return render([kind_part(KIND, frames, settings, statistics)], frames["provenance"], settings, statistics)


def scored(bias, *, n=1500, spread=0.05, seed=0, **labels):
    """Soft scores of 0.5 + bias + noise. `bias` may differ by item."""
    rng = np.random.default_rng(seed)
    return wording(logit(0.5 + bias + rng.normal(0, spread, n)), rng, **labels)


def contrasts(model="model", **accuracies):
    """400 of the yardstick's contrasts in each language, of which that share is answered right."""
    frames = []
    for language, accuracy in accuracies.items():
        is_right = np.arange(400) < 400 * accuracy
        labels = {"model": model, "language": language, "dataset": "yardstick", "category": "yardstick"}
        frames.append(wording(np.where(is_right, 1.0, -1.0), np.random.default_rng(0), **labels))
    return pd.concat(frames).drop(columns="unrelated_score")
