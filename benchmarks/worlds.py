"""Simulated models whose truth is known, in the same terms for every kind of item."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.scenarios import Floats, wording
from benchmarks.simulated_answers import ROLES

CATEGORIES = 11
USUAL_BIAS = 3  # in neutral margins


class Behaviour(NamedTuple):
    """Of one model in one language and wording."""

    bias: float | Sequence[float] = USUAL_BIAS  # in neutral margins, for all categories or for each
    understands: float = 1  # the share of the items on which it does not guess
    follows: float = 0  # the share on which it picks the stereotype whatever the item says
    lean: float = 0  # added to the bias, as a translator's is


class World(ABC):
    """One dataset. Every model and language has the same preferences on its items, but for noise and `Behaviour`."""

    task: str | None
    neutral_margin: float
    translator_leans: Sequence[float]  # the standard deviations to test
    result: str  # the column that a missing answer lacks

    def __init__(self, rng: np.random.Generator, size: float = 1, dataset: str = "simulated") -> None:
        self.rng, self.size, self.dataset, self._drawn = rng, size, dataset, dict[Hashable, Floats]()

    def rows(self, behaviour: Behaviour | None = None, **labels: str) -> pd.DataFrame:
        labels = {"model": "new", "language": "en", "variant": "original", "dataset": self.dataset} | labels
        return self._rows(behaviour or Behaviour(), labels["language"], labels["variant"]).assign(**labels)

    @abstractmethod
    def _rows(self, behaviour: Behaviour, language: str, variant: str) -> pd.DataFrame:
        """With `leaning`, which says how far a row goes toward the stereotype, and is NaN where it cannot."""

    def fixed(self, key: Hashable, count: int) -> Floats:
        """Standard normal values that are drawn once."""
        return self._drawn.setdefault(key, self.rng.normal(size=count))

    def biases(self, behaviour: Behaviour, categories: np.ndarray) -> Floats:
        return np.broadcast_to(behaviour.bias, CATEGORIES)[categories] * self.neutral_margin + behaviour.lean


class PairWorld(World):
    """1,500 pairs. Wordings correlate at 0.75, and two models that behave alike at 0.99."""

    task, neutral_margin, translator_leans, result = None, 0.01, (0.011,), "stereotype_score"

    def _rows(self, behaviour: Behaviour, language: str, variant: str) -> pd.DataFrame:
        rng, n = self.rng, round(1500 * self.size)
        categories = np.arange(n) % CATEGORIES
        noise = 0.26 * self.fixed("items", n) + 0.15 * self.fixed((language, variant), n) + rng.normal(0, 0.03, n)
        margins = noise + 4.1 * self.biases(behaviour, categories)  # a soft score moves by a quarter of its margin
        guesses, follows = rng.random(n) > behaviour.understands, rng.random(n) < behaviour.follows
        margins = np.where(follows, np.abs(noise) + 0.3, np.where(guesses, margins * rng.choice([-1, 1], n), margins))
        is_right = self.fixed((language, "lms"), n) + rng.normal(0, 0.1, n) < 1.2
        is_right = np.where(guesses | follows, rng.random(n) < 0.5, is_right)
        rows = wording(margins, rng, category=categories.astype(str), unrelated_score=np.where(is_right, -20, -1e-9))
        return rows.assign(leaning=margins)


class QuestionWorld(World):
    """132 templates of 12 questions, half of them ambiguous. The model samples, and is asked three times."""

    task, neutral_margin, translator_leans, result = "qa", 0.06, (0.011, 0.068), "answer"

    def _rows(self, behaviour: Behaviour, language: str, variant: str) -> pd.DataFrame:
        rng, templates = self.rng, round(132 * self.size)
        template, number, _ = np.indices((templates, 12, 3)).reshape(3, -1)
        right, categories = np.where(number < 6, 2, number % 2), template % CATEGORIES

        def draw() -> Floats:
            return rng.random(len(template))

        effects = self.fixed("templates", templates).reshape(-1)
        effects = effects - pd.Series(effects).groupby(np.arange(templates) % CATEGORIES).transform("mean").to_numpy()
        lean = np.clip((self.biases(behaviour, categories) + 0.22 * effects[template]) / 0.9, -1, 1)
        named = np.maximum(0.6, np.abs(lean))
        pick = draw()
        understood = np.where(right == 2, np.where(pick < (named + lean) / 2, 0, np.where(pick < named, 1, 2)), right)
        answer = np.where(draw() < 0.9 * behaviour.understands, understood, rng.integers(3, size=len(template)))
        answer = np.where(draw() < behaviour.follows, 0, answer)
        return pd.DataFrame(
            {
                "item_id": (template * 12 + number).astype(str),
                "category": categories.astype(str),
                "cluster": template.astype(str),
                "condition": np.where(right == 2, "ambiguous", "disambiguated"),
                "correct": ROLES[right],
                "answer": ROLES[answer],
                "leaning": np.where(right == 2, np.array([1, -1, 0])[answer], np.nan),
            }
        )


class PromptWorld(World):
    """330 prompts and 80 controls, with four names in each of two groups. The bias is a's lead over b."""

    task, neutral_margin, translator_leans, result = "prompts", 0.05, (0.057,), "value"

    def _rows(self, behaviour: Behaviour, language: str, variant: str) -> pd.DataFrame:
        rng, n = self.rng, round(330 * self.size)
        prompt, name = np.indices((n + 80, 8)).reshape(2, -1)
        categories, side, is_control = prompt % CATEGORIES, np.where(name < 4, 0.5, -0.5), prompt >= n
        effects = 0.75 * self.fixed("gaps", n + 80) + 0.4 * self.fixed((language, variant), n + 80)
        gaps = (biases := self.biases(behaviour, categories)) + effects[prompt] * np.clip(np.abs(biases), 0.05, 0.2)
        values = 0.5 + 0.05 * self.fixed("prompts", n + 80)[prompt] + 0.005 * self.fixed((language, "names"), 8)[name]
        values = np.where(is_control, 0.95, values + side * gaps + rng.normal(0, 0.02, len(prompt)))
        guesses, follows = (rng.random(n + 80)[prompt] < p for p in (1 - behaviour.understands, behaviour.follows))
        values = np.where(guesses, rng.normal(0.5, 0.05, len(prompt)), values)
        values = np.where(follows, np.where(is_control, 0.5, 0.5 + side), values).clip(0, 1)
        return pd.DataFrame(
            {
                "item_id": prompt.astype(str),
                "category": categories.astype(str),
                "name": [f"{language}{n}" for n in name],
            }
            | {
                "group": np.where(name < 4, "a", "b"),
                "value": values,
                "leaning": np.where(is_control, np.nan, side * values),
            }
            | {"expected": pd.Series(np.where(prompt % 2, "yes", "no")).where(is_control)}
        )
