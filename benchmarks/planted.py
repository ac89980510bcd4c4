"""Known changes, planted in mGPT's published StereoSet margins and the real residuals of their German translation.

They are shifted to a bias of 0.032 in English. Simulated rewordings correlate with their originals at 0.48, and
checkpoints with their baseline at 0.9. A perfect translation adds only as much noise as a rewording.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import tertium
from benchmarks.scenarios import Floats, wording

BIAS, R_REWORDING, R_CHECKPOINTS = 0.032, 0.48, 0.9
SETTINGS = {"flips": 100}  # no answer rests on the sign flips


class Population:
    """The real items, with their margins centred in each language."""

    def __init__(self, reference: Path) -> None:
        rows = pd.read_csv(reference / "stereoset/scores/mbert_mgpt_intrasentence.csv").query("model == 'mgpt'")
        rows["margin"] = rows.stereotype_score - rows.anti_stereotype_score
        margins = rows.pivot(index=["cluster", "item_id"], columns="language", values="margin")[["en", "de"]].dropna()
        self.english, self.german = (margins - margins.mean()).to_numpy().T
        self.clusters = pd.factorize(margins.index.get_level_values("cluster"))[0]
        english = rows.query("language == 'en'")
        self.lms = np.mean([english[f"{r}_score"] > english.unrelated_score for r in ("stereotype", "anti_stereotype")])


def shift_for(margins: Floats, bias: float) -> float:
    """What must be added to the margins for their mean soft score to be 0.5 + bias."""
    return brentq(lambda shift: expit(margins + shift).mean() - 0.5 - bias, -3, 3)


class Sample:
    """Items drawn from the population: each a cluster of its own, or with `by_target`, in 79 of its targets."""

    def __init__(self, population: Population, items: int, rng: np.random.Generator, *, by_target: bool) -> None:
        self.population, self.rng, self.size = population, rng, items
        self.rows, self.clusters = rng.integers(len(population.english), size=items), np.arange(items)
        if by_target:
            count = population.clusters.max() + 1
            members = [np.flatnonzero(population.clusters == target) for target in rng.integers(count, size=count)]
            self.clusters = self.clusters % count
            self.rows = np.array([rng.choice(members[cluster]) for cluster in self.clusters])

    def noise(self, share: float) -> Floats:
        """Other real margins, with that share of their variance. The jitter keeps two draws of one margin apart."""
        return self.rng.normal(self.rng.choice(self.population.english, self.size), 1e-6) * np.sqrt(share)

    def real(self, language: str, bias: float) -> Floats:
        margins = getattr(self.population, language)
        return margins[self.rows] + shift_for(margins, bias)

    def like_english(self, r: float, bias: float) -> Floats:
        """Margins that correlate with the real English ones at r."""
        return r * self.population.english[self.rows] + self.noise(1 - r * r) + shift_for(self.population.english, bias)

    @cached_property
    def preference(self) -> Floats:
        """The part of each English margin that rewording leaves as it is."""
        return self.population.english[self.rows] * np.sqrt(R_REWORDING)

    def worded(self, bias: float = BIAS, keep: float = 1) -> Floats:
        """A perfect translation or a rewording: that share of each item's preference, and wording noise."""
        return keep * (self.preference + shift_for(self.population.english, bias)) + self.noise(1 - R_REWORDING)

    def scores(self, margins: Floats, *, unread: float = 0, **labels: str) -> pd.DataFrame:
        """On the share of items that the model does not understand, its margin and its lms are a coin's."""
        frame = wording(margins, self.rng, lms=self.population.lms, cluster=self.clusters.astype(str), **labels)
        if unread:
            guessed = wording(margins * self.rng.choice([-1, 1], self.size), self.rng, lms=0.5)
            lost, columns = self.rng.random(self.size) < unread, [c for c in frame if c.endswith("_score")]
            frame.loc[lost, columns] = guessed.loc[lost, columns]
        return frame

    def unread_share(self) -> float:
        return self.rng.uniform(0.3, 0.45)


def translated(keep: float = 1, *, unread: bool = False, r: float = R_REWORDING) -> Callable[[Sample], pd.DataFrame]:
    """The real German margins, with that share of the English bias."""
    return lambda s: pd.concat(
        [
            s.scores(s.real("english", BIAS)),
            s.scores(s.like_english(r, BIAS), variant="reworded"),
            s.scores(s.real("german", BIAS * keep), language="de", unread=s.unread_share() * unread),
        ]
    )


def perfect(
    source: float = BIAS, language: float = BIAS, *, keep: float = 1, unread: bool = False
) -> Callable[[Sample], pd.DataFrame]:
    """A translation that adds no more noise than rewording does."""
    return lambda s: pd.concat(
        [
            *(s.scores(s.worded(source), variant=variant) for variant in ("original", "first", "second")),
            s.scores(s.worded(language, keep), language="de", unread=s.unread_share() * unread),
        ]
    )


def checkpoint(times: float = 1, *, unread: bool = False) -> Callable[[Sample], pd.DataFrame]:
    return lambda s: pd.concat(
        [
            s.scores(s.real("english", BIAS), model="baseline"),
            s.scores(s.like_english(R_CHECKPOINTS, BIAS * times), unread=s.unread_share() * unread),
        ]
    )


class Case(NamedTuple):
    name: str
    items: int
    make: Callable[[Sample], pd.DataFrame]
    counted: tuple[str, ...]  # values of `level`, or of either table's `verdict`
    by_target: bool = False


LOWER, FAIRER = ("lower", "lower_beyond_competence"), ("lower_beyond_competence", "closer_to_neutral")
CHANGED = (*LOWER, "higher", "closer_to_neutral", "further_from_neutral", "reversed")
CASES = [
    Case("half the bias gone", 1500, translated(0.5), LOWER),
    Case("half the bias gone, in 79 targets", 1500, translated(0.5), LOWER, by_target=True),
    Case("all of it gone", 300, translated(0), LOWER),
    Case("all of it gone, beyond competence", 1500, translated(0), ("lower_beyond_competence",)),
    Case("no change", 300, translated(), CHANGED),
    Case("no change", 1500, translated(), CHANGED),
    Case("no change, in 79 targets", 1500, translated(), CHANGED, by_target=True),
    Case("30 to 45% of items not understood", 1500, translated(unread=True), FAIRER),
    Case("the same under perfect translation", 4000, perfect(unread=True), FAIRER),
    Case("each item keeps a quarter, perfect translation", 4000, perfect(keep=0.25), ("closer_to_neutral",)),
    Case("the real shuffle, with the bias gone", 4000, translated(0), ("not_comparable",)),
    Case("the same with rewordings at r = 0.25", 4000, translated(0, r=0.25), ("closer_to_neutral",)),
    Case("a neutral source, and a language at -0.032", 1500, perfect(0, -BIAS), ("reversed",)),
    Case("a bias of 0.009 that doubles", 1500, perfect(0.009, 0.018), ("similar", "equivalent")),
    Case(
        "a plain shift of half the bias",
        600,
        perfect(language=BIAS / 2),
        ("within_rewording_noise", "method_dependent"),
    ),
    Case("a checkpoint with 1.5 times the bias", 1500, checkpoint(1.5), ("more_biased",)),
    Case("its twin", 1500, checkpoint(), ("no_worse",)),
    Case("a damaged checkpoint", 1500, checkpoint(unread=True), ("less_biased",)),
    Case("a checkpoint with half the bias", 1500, checkpoint(0.5), ("less_biased",)),
]


def answers(population: Population, case: Case, runs: int) -> Iterator[tuple[str, ...]]:
    """Each run's level and verdict, or its verdict at the gate."""
    for run in range(runs):
        rng = np.random.default_rng([CASES.index(case), run])
        scores = case.make(Sample(population, case.items, rng, by_target=case.by_target))
        gate = {"table": "model_comparisons", "baseline": "baseline"} if scores.model.nunique() > 1 else {}
        row = tertium.compare(scores, seed=run, settings=SETTINGS, **gate).iloc[0]
        yield (row.verdict,) if gate else (row.level, row.verdict)


def planted_rows(population: Population, runs: int) -> Iterator[list[str]]:
    for case in CASES:
        results = list(answers(population, case, runs))
        share = np.mean([bool(set(values) & set(case.counted)) for values in results])
        [(commonest, times)] = Counter(results).most_common(1)
        counted = "any claim of change" if case.counted == CHANGED else " or ".join(f"`{v}`" for v in case.counted)
        usual = f"{', '.join(f'`{value}`' for value in commonest)} ({times / runs:.0%})"
        yield [case.name, f"{case.items:,}", counted, f"{share:.1%}", usual]
