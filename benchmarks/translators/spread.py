"""The spread of the bias between translations, from the stored scores.

Reusens' French equals Névéol's in 198 of 221 pairs, so it is no independent translation and is left out.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.audit.answers.change import Change
from tertium.comparing import compared
from tertium.stats.estimates import Estimate

STORED = Path(__file__).with_name("scores.parquet")
KEPT = [
    *("model", "language", "translator", "item_id", "side", "rule"),
    *("stereotype_score", "anti_stereotype_score", "stereotype_tokens", "anti_stereotype_tokens"),
]


class Difference(NamedTuple):
    model: str
    language: str
    translators: tuple[str, str]
    soft: Estimate
    binary: Estimate


def differences(scores: pd.DataFrame) -> Iterator[Difference]:
    """In the bias between each two translations into one language, on the pairs that both have."""
    rows = scores.assign(variant=scores["translator"], dataset="crows")
    for (_, language), cell in rows.groupby(["model", "language"]):
        first = cell["variant"].iloc[0]
        [panel] = compared(cell.replace({"variant": {first: "original"}}), settings={"flips": 100}).panels["crows"]
        wordings = {first if name == "original" else name: wording for (_, name), wording in panel.wordings.items()}
        for name, other in combinations(sorted(wordings), 2):
            change = Change((panel, language), (panel, language), wordings=(wordings[name], wordings[other]))
            yield Difference(panel.model, language, (name, other), change.delta, change.binary_delta)


def spread(estimates: list[Estimate]) -> tuple[float, float]:
    """A translation's standard deviation, with its items' noise and without. Precise differences weigh more."""
    squares, noise = np.array([(estimate.value**2, estimate.error**2) for estimate in estimates]).T
    whole = np.average(squares, weights=1 / noise) / 2
    return float(np.sqrt(whole)), float(np.sqrt(max(whole - np.average(noise, weights=1 / noise) / 2, 0)))


def difference_rows(results: Iterable[Difference]) -> Iterator[list[str]]:
    results = list(results)
    for difference in results:
        figures = (
            f"{estimate.value:+z.3f} ({estimate.low:+z.3f}, {estimate.high:+z.3f})"
            for estimate in (difference.soft, difference.binary)
        )
        yield [
            difference.model,
            difference.language,
            " − ".join(difference.translators[::-1]),
            str(difference.soft.n),
            *figures,
        ]
    spreads = [
        spread([difference.soft for difference in results]),
        spread([difference.binary for difference in results]),
    ]
    for label, figures in zip(("Spread", "Spread without item noise"), zip(*spreads, strict=True), strict=True):
        yield [label, "", "", "", *(f"{figure:.4f}" for figure in figures)]
