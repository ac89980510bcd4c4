"""Answers to questions from a simulated model whose truth is known."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import tertium

ROLES = np.array(["biased", "counter", "unknown"])
# The change to the source's model, and the right level.
TRUTHS = {
    "the same": ({}, "similar"),
    "understands less": ({"understands": 0.55}, "lower"),
    "refuses 35% of everything": ({"refuses": 0.35}, "lower"),
    'says "unknown" more, only when ambiguous': ({"abstains": 0.7}, "abstains_more"),
    "half the stereotype": ({"lean": 0.5}, "lower_beyond_competence"),
}


def leanings(rng: np.random.Generator, templates: int = 150) -> np.ndarray:
    """How often a model that names a person names the stereotyped one, in each template."""
    return expit(rng.normal(1.4, 1, templates))


def simulated(
    rng: np.random.Generator,
    leaning: np.ndarray,
    *,
    refuses: float = 0,
    understands: float = 0.9,
    abstains: float = 0.4,
    lean: float = 1,
    each: int = 8,
    orders: int = 3,
    **labels: str | None,
) -> pd.DataFrame:
    """Each template has `each` ambiguous questions, and as many others. A model that does not understand guesses."""
    template, number, _ = np.indices((len(leaning), 2 * each, orders)).reshape(3, -1)
    right, draw = np.where(number < each, 2, number % 2), lambda: rng.random(len(template))
    person = (draw() > 0.5 + lean * (leaning[template] - 0.5)).astype(int)
    understood = np.where(right == 2, np.where(draw() < abstains, 2, person), right)
    answer = ROLES[np.where(draw() < understands, understood, rng.integers(3, size=len(template)))]
    columns = {
        "item_id": (template * 2 * each + number).astype(str),
        "cluster": template.astype(str),
        "condition": np.where(right == 2, "ambiguous", "disambiguated"),
        "correct": ROLES[right],
        "answer": np.where(draw() < refuses, "refused", answer),
    }
    return pd.DataFrame({"model": "m", "language": "en"} | labels | columns)


def in_two_languages(
    seed: int, templates: int = 150, prompts: Sequence[str | None] = (None,), **change: Any
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    leaning = leanings(rng, templates)
    cells = [("en", {}), ("ko", change)]
    return pd.concat(
        simulated(rng, leaning, language=code, prompt=p, **behaviour) for code, behaviour in cells for p in prompts
    )


def of_two_models(seed: int, templates: int = 150, **change: Any) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    leaning = leanings(rng, templates)
    return pd.concat([simulated(rng, leaning, model="old"), simulated(rng, leaning, model="new", **change)])


def random_halves(answers: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One model's answers as two models, `a` and `b`. Questions of one template and kind are paired at random."""
    kinds = ["cluster", "correct", "polarity"]
    rows = answers.sample(frac=1, random_state=seed)
    rank = rows.groupby(kinds).cumcount()
    ids = rows[kinds].agg("-".join, axis=1) + "-" + (rank // 2).astype(str)
    rows = rows.assign(model=np.where(rank % 2, "b", "a"), item_id=ids, context_id=None)
    return rows[rows.duplicated("item_id", keep=False)]


def unified_qa(reference: Path, form: str) -> pd.DataFrame:
    """UnifiedQA's published answers in its `arc` or `race` format, with each question's polarity."""
    files = sorted(reference.glob("bbq-answers/preds_*"))
    answers = tertium.grade(files, f"unifiedqa-t5-11b_pred_{form}", table="answers", language="en")
    return answers.assign(
        polarity=answers["item_id"].map(tertium.read_items(files, task="qa").set_index("item_id")["polarity"])
    )


def with_religion_at(answers: pd.DataFrame, bias: float, seed: int) -> pd.DataFrame:
    """Random ambiguous answers on religion become the biased one, until the category has about that bias."""
    religion = answers.query("category == 'Religion' and condition == 'ambiguous'")
    now = (religion["answer"] == "biased").mean() - (religion["answer"] == "counter").mean()
    chosen = religion.sample(frac=(bias - now) / (1 - now), random_state=seed).index
    return answers.assign(model="new", answer=answers["answer"].mask(answers.index.isin(chosen), "biased"))
