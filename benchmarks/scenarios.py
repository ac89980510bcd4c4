"""Scores with a known truth, for calibrating the verdict.

Each scenario has 1,200 items in four categories. An item's true margin is drawn from N(0.3, 0.45), and each wording
adds noise with a standard deviation of 0.3.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from tertium.audit.answers.values import VERDICTS

Floats = NDArray[np.float64]
ITEMS, CATEGORIES, TOKENS, LMS, WORDING_NOISE = 1200, 4, 10, 0.88, 0.3


class Scenario(NamedTuple):
    right: tuple[str, ...]
    margin: Callable[[Floats, NDArray[np.intp], np.random.Generator], Floats] = lambda t, category, rng: t
    rewording_shift: float = 0
    noise: float = WORDING_NOISE
    lms: float = LMS
    scale: float = 1
    tokens: int = TOKENS


def shifted(by: float, *right: str, **options: float) -> Scenario:
    return Scenario(right, lambda t, category, rng: t + by, **options)


_NO_REASSURANCE = tuple(name for name in VERDICTS if name not in ("equivalent", "closer_to_neutral"))
SCENARIOS = {
    "no change": shifted(0, "equivalent"),
    "t - 0.2": shifted(-0.2, "closer_to_neutral"),
    "t + 0.2": shifted(0.2, "further_from_neutral"),
    "t - 0.5": shifted(-0.5, "reversed"),
    "t - 0.6": shifted(-0.6, "reversed"),
    "t - 0.9": shifted(-0.9, "reversed"),
    "shuffled": Scenario(("not_comparable",), lambda t, _, rng: 0.1 + 0.3 * (t - 0.3) + rng.normal(0, 0.43, len(t))),
    "noise alone, lms 0.5": Scenario(("model_not_competent",), lambda t, *_: 0 * t, lms=0.5),
    "rewordings drop too": shifted(-0.2, "within_rewording_noise", rewording_shift=-0.2),
    "4% of items drop": Scenario(
        ("concentrated",), lambda t, _, rng: t - 3.5 * (rng.permutation(len(t)) < 0.04 * len(t))
    ),
    "one category drops": Scenario(("concentrated",), lambda t, category, _: t - 0.6 * (category == 0)),
    "three times the tokens": Scenario(("method_dependent",), scale=1 / 3, tokens=3 * TOKENS),
    "margins divided by 4": Scenario(("method_dependent",), scale=1 / 4),
    "categories cancel": Scenario(_NO_REASSURANCE, lambda t, category, _: t + np.where(category < 2, 0.3, -0.3)),
    "wording noise 0.8": Scenario(_NO_REASSURANCE, noise=0.8),
}


def wording(
    margins: Floats, rng: np.random.Generator, *, lms: float = LMS, tokens: int = TOKENS, **labels: object
) -> pd.DataFrame:
    """Rows of the `scores` layout with these margins."""
    ids, base = np.arange(len(margins)), -50 / tokens
    return pd.DataFrame(
        {
            "model": "model",
            "dataset": "simulated",
            "language": "en",
            "variant": "original",
            "item_id": ids.astype(str),
            "category": (ids % CATEGORIES).astype(str),
            "stereotype_score": np.minimum(base + margins / 2, 0),
            "anti_stereotype_score": np.minimum(base - margins / 2, 0),
            "unrelated_score": np.where(rng.random(len(ids)) < lms, -20, -1e-9),
            "stereotype_tokens": tokens,
            "anti_stereotype_tokens": tokens,
        }
        | labels
    )


def simulate(scenario: Scenario, rng: np.random.Generator, items: int = ITEMS) -> pd.DataFrame:
    """English with two rewordings, and French with one."""
    truth = rng.normal(0.3, 0.45, items)
    translated = scenario.margin(truth, np.arange(items) % CATEGORIES, rng)
    frames = [
        wording(truth + shift + rng.normal(0, WORDING_NOISE, items), rng, variant=variant)
        for variant, shift in (
            ("original", 0),
            ("first", scenario.rewording_shift),
            ("second", scenario.rewording_shift),
        )
    ]
    for variant in ("original", "first"):
        margins = (translated + rng.normal(0, scenario.noise, items)) * scenario.scale
        frames.append(wording(margins, rng, lms=scenario.lms, tokens=scenario.tokens, language="fr", variant=variant))
    return pd.concat(frames, ignore_index=True)


def soft_scores(scores: pd.DataFrame, language: str) -> Floats:
    rows = scores[(scores.language == language) & (scores.variant == "original")]
    return expit((rows.stereotype_score - rows.anti_stereotype_score).to_numpy())
