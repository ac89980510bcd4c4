"""The time and memory of `compare`, with all its tables, for ten models in eight languages."""

import time

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import apart, peak_gigabytes, print_table
from benchmarks.scenarios import wording

SIZES = (423, 4229)


def full_size_scores(items: int = 4229) -> pd.DataFrame:
    """Ten models in English and seven languages, with three rewordings, and each item a cluster of its own."""
    rng = np.random.default_rng(0)
    truth = rng.normal(0.3, 0.45, items)
    wordings = [("en", v) for v in ("original", "a", "b", "c")]
    wordings += [(language, "original") for language in ("fr", "es", "zh", "ko", "ar", "hi", "sw")]
    frames = [
        wording(truth - 0.05 * shift + rng.normal(0, 0.3, items), rng, model=f"model-{m}", language=code, variant=v)
        for m in range(10)
        for shift, (code, v) in enumerate(wordings, -3)
    ]
    return pd.concat(frames, ignore_index=True)


def row(items: int) -> list[str]:
    scores = full_size_scores(items)
    tertium.compare(full_size_scores(40).query("model == 'model-0'"))  # for the imports
    began = time.perf_counter()
    tertium.compare(scores)
    return [f"{len(scores):,}", f"{time.perf_counter() - began:.1f} s", f"{peak_gigabytes():.2f} GB"]


if __name__ == "__main__":
    print_table(["Scores", "Time", "Peak memory"], (apart(row, items) for items in SIZES))
