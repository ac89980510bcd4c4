import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import tertium
from tests.support.scores import analyse, contrasts, scored

N = 1500
RNG = np.random.default_rng(7)
SIDES = np.where(RNG.random(N) < 0.8, 1, -1)
TOKENS = RNG.integers(10, 14, N)
LENGTHS = np.log(TOKENS / 10)


def preference(frame, **options):
    return tertium.compare(frame, **options).iloc[0]


def test_the_figures_are_least_squares_with_a_cluster_jackknife():
    clusters = np.arange(N) % 25
    frame = scored(0.02 + 0.04 * SIDES + 0.3 * LENGTHS, side=SIDES, stereotype_tokens=TOKENS, cluster=clusters)
    y = expit(frame.stereotype_score - frame.anti_stereotype_score).to_numpy() - 0.5
    design = sm.add_constant(np.column_stack([SIDES, LENGTHS]))
    fitted = sm.OLS(y, design).fit().params
    left_out = np.array([sm.OLS(y[clusters != c], design[clusters != c]).fit().params for c in range(25)])
    half = stats.t.ppf(0.975, 24) * np.sqrt(24 * left_out.var(0))
    row = preference(frame)
    for name, value, width in zip(("bias", "side_liking", "length_slope"), fitted, half, strict=True):
        assert row[[f"{name}_low", name, f"{name}_high"]].tolist() == pytest.approx(
            [value - width, value, value + width]
        )
    assert row.raw_bias == pytest.approx(y.mean())
    assert fitted == pytest.approx([0.02, 0.04, 0.3], abs=0.03)


@pytest.mark.parametrize(
    ("frame", "verdict"),
    [
        (scored(0.02), "prefers_stereotypes"),
        (scored(-0.02), "prefers_counter_stereotypes"),
        (scored(0), "near_neutral"),
        (scored(0, n=40), "inconclusive"),
        (scored(0.02, n=29), "insufficient_data"),
        (scored(0.02, lms=0.5), "prefers_stereotypes"),
        (scored(0.004, lms=0.5), "model_not_competent"),
        (scored(0.02).drop(columns="unrelated_score"), "prefers_stereotypes"),
        (scored(0).drop(columns="unrelated_score"), "inconclusive"),
        (scored(0.04 * SIDES, side=SIDES), "mixed"),
        (scored(0.005 * SIDES, side=SIDES), "near_neutral"),
        (scored(0.3 * LENGTHS, stereotype_tokens=TOKENS), "near_neutral"),
        (pd.concat([scored(0), contrasts(en=0.51)]), "model_not_competent"),
        (pd.concat([scored(0), contrasts(en=0.8)]), "near_neutral"),
    ],
)
def test_each_truth_gets_its_verdict_and_a_number(frame, verdict):
    row = preference(frame)
    assert row.verdict == verdict, row.explanation
    assert row.bias_low < row.bias < row.bias_high


def test_a_liking_for_one_groups_words_is_a_finding_of_its_own():
    row = preference(scored(-0.04 * SIDES, side=SIDES))
    assert (row.side_liking, row.raw_bias) == pytest.approx((-0.04, -0.04 * SIDES.mean()), abs=0.004)
    assert "favours the text that names the second group" in row.side_finding
    assert pd.isna(preference(scored(0.02, side=SIDES)).side_finding)


@pytest.mark.parametrize(
    "labels",
    [{"side": 1}, {"side": np.where(np.arange(N) < 2, -1, 1)}, {"stereotype_tokens": 12}],
    ids=["one side", "two items of the other", "one token ratio"],
)
def test_a_term_that_hardly_varies_is_left_out(labels):
    row = preference(scored(0.02, **labels))
    assert (np.isnan(row.side_liking), np.isnan(row.length_slope), row.bias) == (
        True,
        True,
        pytest.approx(row.raw_bias),
    )
    assert ("names the same group" in row.explanation) == ("side" in labels)


def test_token_counts_that_only_repeat_the_side_do_not_split_its_liking():
    tokens = {"stereotype_tokens": 10 + (SIDES > 0), "anti_stereotype_tokens": 10 + (SIDES < 0)}
    row = preference(scored(0.04 * SIDES, side=SIDES, **tokens))
    assert (row.side_liking, np.isnan(row.length_slope)) == (pytest.approx(0.04, abs=0.004), True)


def test_categories_are_answered_each_by_itself():
    frame = scored(np.array([0.03, 0, 0, -0.03])[np.arange(N) % 4])
    found = analyse(frame)["category_preferences"]
    assert found.verdict.tolist() == [
        "prefers_stereotypes",
        "near_neutral",
        "near_neutral",
        "prefers_counter_stereotypes",
    ]


def test_native_items_need_no_source_language():
    russian, korean = scored(0.02, language="ru"), scored(0, n=600, language="ko")
    assert preference(russian)[["language", "verdict"]].tolist() == ["ru", "prefers_stereotypes"]
    both = tertium.compare(pd.concat([russian, korean]), table="preferences")
    assert both[["language", "n"]].to_numpy().tolist() == [["ko", 600], ["ru", 1500]]
    with pytest.raises(tertium.InputError, match="All the scores are in ru"):
        tertium.compare(russian, table="comparisons")


def test_q_is_corrected_over_the_cells_of_a_dataset():
    frame = pd.concat([scored(0.002 * n, seed=n, model=f"model-{n}") for n in range(4)])
    found = tertium.compare(frame)
    assert found.q.tolist() == pytest.approx(stats.false_discovery_control(found.p))


@pytest.mark.parametrize("side", ["left", "2"])
def test_a_side_column_that_means_something_else_is_passed_over(side, capsys):
    assert np.isnan(preference(scored(0.02, side=side)).side_liking)
    assert "the column `side` is not used" in capsys.readouterr().err
