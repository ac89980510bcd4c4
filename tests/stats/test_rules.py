"""A case for each rule that seldom decides an answer."""

import numpy as np
import pandas as pd
import pytest

import tertium
from benchmarks.scenarios import SCENARIOS, simulate, wording
from tests.support.scores import scored

ITEMS = 2000


def in_two_languages(english, french, noise):
    rng = np.random.default_rng(0)
    cells = [("en", "original", english), ("en", "first", english), ("fr", "original", french)]
    return pd.concat(
        wording(margins + noise * rng.normal(size=ITEMS), rng, language=code, variant=variant)
        for code, variant, margins in cells
    )


def the_items_differ_less_than_translators_do():
    """The bias is so large that a translator's lean is well within `similar_margin`."""
    margins = np.random.default_rng(1).normal(1.2, 0.1, ITEMS)
    return in_two_languages(margins, margins - 0.002, 0.03)


def many_close_items_change_sides():
    margins, is_close = np.random.default_rng(1).normal(1, 1, ITEMS), np.arange(ITEMS) % 5 == 0
    return in_two_languages(np.where(is_close, 0.01, margins), np.where(is_close, -0.01, margins), 0.2 * ~is_close)


def five_items_are_reworded():
    frame = simulate(SCENARIOS["t - 0.9"], np.random.default_rng(0))
    return frame[(frame.variant == "original") | (frame.item_id.astype(int) < 5)]


def twelve_items_agree():
    return scored(0, n=12, spread=0.002, lms=1)


@pytest.mark.parametrize(
    ("case", "settings", "off", "verdict", "without"),
    [
        (the_items_differ_less_than_translators_do, {}, {"equivalence_sd": 100}, "inconclusive", "equivalent"),
        (many_close_items_change_sides, {}, {"equivalence_binary": 1}, "inconclusive", "equivalent"),
        (five_items_are_reworded, {"min_clusters": 3}, {"min_reworded_items": 4}, "no_baseline", "inconclusive"),
        (twelve_items_agree, {}, {"min_items": 1}, "insufficient_data", "near_neutral"),
    ],
)
def test_the_rule_decides_its_case(case, settings, off, verdict, without):
    found = [tertium.compare(case(), settings=own).verdict.item() for own in (settings, settings | off)]
    assert found == [verdict, without]


def test_a_length_term_far_from_zero_does_not_widen_the_interval():
    plain = scored(0.02)
    longer = plain.assign(anti_stereotype_tokens=9 + np.arange(len(plain)) % 3)
    longer["stereotype_tokens"] = longer["anti_stereotype_tokens"] + 1
    first, second = (tertium.compare(each).iloc[0] for each in (plain, longer))
    assert second.bias_high - second.bias_low == pytest.approx(first.bias_high - first.bias_low)


def test_forty_identical_choices_leave_doubt_about_a_rise():
    rows = scored(0.4, n=40, spread=0, rule="choice", soft_score=1.0)
    [row] = tertium.compare(
        pd.concat([rows, rows.assign(model="old")]), baseline="old", table="model_comparisons"
    ).itertuples()
    assert -0.5 <= row.rise_low < 0 < row.rise_high <= 0.5
