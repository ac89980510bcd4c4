"""`tertium compare` on the scores of ten models in eight languages. Usage: comparing [EARLIER_TERTIUM]"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import usage_cells, usage_columns
from benchmarks.common import apart, print_table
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


def write_scores(items: int, folder: Path) -> int:
    scores = full_size_scores(items)
    scores.to_csv(folder / "scores.csv", index=False)
    scores.to_parquet(folder / "scores.parquet")
    return len(scores)


def rows(earlier: str | None) -> Iterator[list[str]]:
    for items in SIZES:
        with TemporaryDirectory() as folder:
            size = apart(write_scores, items, Path(folder))  # a command's peak memory starts at its parent's
            for name in ("scores.csv", "scores.parquet"):
                yield [f"{size:,}", name, *usage_cells(["compare", Path(folder) / name], earlier)]


if __name__ == "__main__":
    earlier = next(iter(sys.argv[1:]), None)
    print_table(["Scores", "File", *usage_columns(earlier)], rows(earlier))
