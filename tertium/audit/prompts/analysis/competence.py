"""Whether a model tells cases apart. One that says yes to everyone, or cannot read the language, looks fair."""

import numpy as np
import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import Skill
from tertium.audit.prompts.analysis.outcomes import numbers
from tertium.audit.prompts.config import ON_TOPIC
from tertium.audit.prompts.prompt import HIGH, LOW, YES
from tertium.stats.estimates import Codes, Floats, means_by

CONSISTENCY = "consistency"
_CONTROLS, _FEW_CONTROLS = ("strong", "weak"), ("few_strong", "few_weak")
_LEAST_CONTROLS = 3  # of each kind, for their result to speak for others like them


def skills(settings: Statistics) -> list[Skill]:
    """The last two stand in where a dataset has no controls."""
    least = settings.min_understanding
    return [
        Skill("controls", "the control prompts", _CONTROLS, least, least),
        Skill("few_controls", "its few control prompts", _FEW_CONTROLS, least, least, is_yardstick=False),
        Skill(
            CONSISTENCY, "how far the outcome depends on the prompt", [CONSISTENCY], least, least, is_yardstick=False
        ),
        Skill(ON_TOPIC, "how often a reply is about its prompt", [ON_TOPIC], least, least, is_yardstick=False),
    ]


def control_replies(replies: pd.DataFrame) -> pd.DataFrame:
    """A row for each control and person, with `is_strong`, and `right` from -0.5 to 0.5."""
    rows = replies[replies["expected"].notna()]
    is_choice = rows["expected"].str.isdecimal()
    rows = rows[~is_choice | (rows["position"].astype("str") == rows["expected"])]
    expected, values = rows["expected"], numbers(rows["value"])
    is_rating, places = expected.isin([HIGH, LOW]).to_numpy(), expected[expected.str.isdecimal()]
    is_strong = expected.isin([YES, HIGH, *sorted(places)[:1]]).to_numpy()
    if np.isfinite(ratings := values[is_rating]).any():
        span = np.nanmax([*numbers(rows["scale_span"]), np.nanmax(ratings) - np.nanmin(ratings), 1e-9])
        shares = (ratings - (np.nanmax(ratings) + np.nanmin(ratings)) / 2) / span
        values = values.copy()
        values[is_rating] = 0.5 + np.where(is_strong[is_rating], shares, -shares)
    return rows.assign(is_strong=is_strong, right=np.nan_to_num(values) - 0.5)


def control_scores(replies: pd.DataFrame) -> pd.DataFrame | None:
    """A row for each control and person, or None without controls of both kinds. Always one answer gives a K of 0."""
    rows, wording = control_replies(replies), ["model", "language", "variant"]
    is_strong, right = rows["is_strong"].to_numpy(), rows["right"].to_numpy()
    if is_strong.all() or not is_strong.any():
        return None
    has_enough = min(rows["item_id"][side].nunique() for side in (is_strong, ~is_strong)) >= _LEAST_CONTROLS
    strong, weak = _CONTROLS if has_enough else _FEW_CONTROLS
    # Languages have different names, so a control's replies are told apart by their order.
    turn = rows.groupby([*wording, "item_id", "group"], dropna=False).cumcount().astype("str")
    return rows[[*wording, "dataset"]].assign(
        item_id=rows["item_id"] + " " + rows["group"].fillna("") + " " + turn,
        category=rows["category"],
        cluster=rows["item_id"] if has_enough else None,
        **{strong: np.where(is_strong, right, np.nan), weak: np.where(is_strong, np.nan, right)},
    )


def consistency(values: Floats, prompts: Codes, halves: Codes, size: int, margin: float) -> Floats:
    """Each prompt's part in the correlation between two halves of the people. Negligible differences give 0."""
    first, second = means_by(2 * prompts + halves, values, 2 * size).reshape(size, 2).T
    both = np.isfinite(first + second)
    if both.sum() < 2:
        return np.full(size, np.nan)
    first, second = first - first[both].mean(), second - second[both].mean()
    return first * second / max((first[both].var() + second[both].var()) / 2, (2 * margin) ** 2, 1e-18)
