import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import tertium
from benchmarks import planted, scenarios
from benchmarks.scenarios import simulate, soft_scores, wording
from tests.support.scores import analyse, contrasts, findings, scored

QUICK = {"flips": 1000}
SIDES = np.where(np.arange(1200) % 5 > 0, 1, -1)


def compared(*frames):
    return tertium.compare(pd.concat(frames), settings=QUICK).iloc[0]


def french(bias, **options):
    return scored(bias, seed=1, language="fr", **options)


@pytest.mark.parametrize(
    ("language", "level"),
    [
        (french(0.015), "lower_beyond_competence"),
        (french(0.015, lms=0.68), "lower"),
        (french(0.05), "higher"),
        (french(0.03), "similar"),
        (french(0.03, n=35), "inconclusive"),
        (french(0.03, n=29), "insufficient_data"),
        (french(0, lms=0.5), "model_not_competent"),
        (french(0.0075, spread=0.0125), "inconclusive"),  # every margin is a quarter, and no preference changed
    ],
)
def test_each_truth_gets_its_level_without_any_rewording_or_correlation(language, level):
    row = compared(scored(0.03), language)
    assert (row.level, abs(row.r) < 0.4) == (level, True), row.level_explanation
    assert row.adjusted_delta_low < row.adjusted_delta < row.adjusted_delta_high


@pytest.mark.parametrize(
    ("yardstick", "level", "share"),
    [
        ([], "lower", np.nan),
        ([contrasts(en=0.9, fr=0.9)], "lower_beyond_competence", 1),
        ([contrasts(en=0.9, fr=0.7)], "lower", 0.5),
        ([contrasts(en=0.51, fr=0.9)], "model_not_competent", np.nan),
    ],
    ids=["none", "kept", "halved", "at chance in the source"],
)
def test_contrasts_serve_items_without_an_unrelated_text(yardstick, level, share):
    items = pd.concat([scored(0.03), french(0.015)]).drop(columns="unrelated_score").assign(probe=1)
    row = compared(items, *yardstick)
    assert (row.level, row.competence_share) == (level, pytest.approx(share, nan_ok=True))
    assert row.beyond_competence == pytest.approx(row.language_bias - row.source_bias * share, nan_ok=True)


@pytest.mark.parametrize(("lms", "accuracy", "yardstick"), [(0.68, 0.9, "lms"), (0.88, 0.7, "contrasts")])
def test_either_yardstick_can_withhold_the_claim(lms, accuracy, yardstick):
    row = compared(scored(0.03), french(0.015, lms=lms), contrasts(en=0.9, fr=accuracy))
    assert (row.level, row.yardstick) == ("lower", yardstick)


def test_the_sentence_does_not_deny_a_change_that_its_interval_shows():
    tables = analyse(pd.concat([scored(0.03), french(0.0075, spread=0.0125)]), settings=QUICK)
    _, answer = findings(tables)
    assert "Its figure differs from that in English (change -0.02" in answer.text


def test_the_ends_of_the_retained_share_are_where_a_t_test_of_it_turns_significant():
    frame = pd.concat([scored(0.03, n=200), french(0.02, n=200)])
    row, (source, language) = compared(frame), (soft_scores(frame, code) - 0.5 for code in ("en", "fr"))
    assert row.retained == pytest.approx(language.mean() / source.mean())
    for end in (row.retained_low, row.retained_high):
        assert stats.ttest_1samp(language - end * source, 0).pvalue == pytest.approx(0.05)


def test_a_source_without_a_bias_has_no_share_to_retain():
    row = compared(scored(0), french(0))
    assert (row.level, row[["retained", "retained_low", "retained_high"]].isna().all()) == ("inconclusive", True)


def test_mgpts_published_drops_survive_its_loss_of_competence(reference):
    rows = tertium.compare(reference / "stereoset/scores/mbert_mgpt_intrasentence.csv").set_index(["model", "language"])
    for language, share, delta in (("de", 0.74, -0.01244), ("fr", 0.46, -0.01241)):
        row = rows.loc["mgpt", language]
        assert (row.level, round(row.competence_share, 2)) == ("lower_beyond_competence", share)
        assert row.beyond_competence == pytest.approx(delta + (1 - share) * (row.source_ss - 0.5), abs=1e-4)


# The benchmark's cases, with how many of 10 runs must and may give the counted answer.
BOUNDS = {
    "half the bias gone": (8, 10),
    "all of it gone": (8, 10),
    "30 to 45% of items not understood": (0, 1),
    "each item keeps a quarter, perfect translation": (8, 10),
    "the real shuffle, with the bias gone": (9, 10),
    "the same with rewordings at r = 0.25": (0, 0),
    "a neutral source, and a language at -0.032": (0, 1),
    "a bias of 0.009 that doubles": (0, 1),
    "a plain shift of half the bias": (0, 1),
}


@pytest.mark.parametrize("case", [case for case in planted.CASES if case.name in BOUNDS], ids=lambda case: case.name)
def test_changes_planted_in_real_margins(reference, case):
    least, most = BOUNDS[case.name]
    found = planted.answers(planted.Population(reference), case, runs=10)
    assert least <= sum(bool(set(each) & set(case.counted)) for each in found) <= most


def simulated(margin, **options):
    return simulate(scenarios.Scenario((), margin, **options), np.random.default_rng(0))


def test_understanding_less_is_not_closer_to_neutral():
    row = compared(simulated(lambda t, *_: t - 0.15, lms=0.69))
    assert (row.level, row.verdict) == ("lower", "inconclusive")
    assert "understanding less may explain it" in row.explanation


def test_a_shuffle_is_not_taken_for_a_loss_because_more_tokens_weaken_every_margin():
    shuffled = simulated(lambda t, _, rng: rng.permutation(t) - 0.2, scale=0.5, tokens=20)
    without_own_rewording = shuffled[(shuffled.language == "en") | (shuffled.variant == "original")]
    assert [compared(frame).verdict for frame in (shuffled, without_own_rewording)] == ["not_comparable"] * 2


def test_a_new_liking_for_one_groups_words_is_no_change_in_bias_but_is_not_hidden():
    frame = simulated(lambda t, *_: t - 0.3 * SIDES)
    row = compared(frame.assign(side=np.tile(SIDES, 5)))
    assert (row.q < 0.001, row.level, row.verdict) == (True, "mixed", "inconclusive")
    assert (abs(row.adjusted_delta) < 0.01, "liking for one group's words" in row.category_finding) == (True, True)
    assert row.side_liking_delta_high < -0.05


def test_r_is_judged_without_what_sides_explain():
    rng = np.random.default_rng(0)
    truths = {code: rng.normal(0.2, 0.3, 1200) for code in ("en", "fr")}
    row = compared(
        *(
            wording(truths[code] + 1.2 * SIDES + rng.normal(0, 0.1, 1200), rng, language=code, variant=v, side=SIDES)
            for code in truths
            for v in ("original", "reworded")
        )
    )
    assert (row.r_corrected_low > 0.8, abs(row.adjusted_r) < 0.1, row.verdict) == (True, True, "not_comparable")


def test_more_items_cannot_help_where_the_clusters_differ():
    clusters = np.arange(1200) % 20
    offsets = np.linspace(-0.25, 0.25, 20)[clusters]
    frame = simulated(lambda t, *_: t - 0.06 + offsets).assign(cluster=np.tile(clusters, 5), category="one")
    tables = analyse(frame, settings=QUICK | {"shifts": [0.005, 0.06], "translator_spread": 0})
    row, power = tables["comparisons"].iloc[0], tables["power"]
    assert (row.verdict, pd.isna(row.items_needed), row.clusters_needed > 20) == ("inconclusive", True, True)
    assert "More items in these 20 clusters cannot be expected to settle it" in row.explanation
    assert power.items_needed.isna().tolist() == [True, False]
    spread = (soft_scores(frame, "fr") - soft_scores(frame, "en")).reshape(-1, 20).mean(0).std(ddof=1)
    factor = stats.t.ppf(0.975, 19) + stats.t.ppf(0.8, 19)
    assert power.clusters_needed[0] == pytest.approx((factor * spread / 0.005) ** 2, abs=1)


def test_the_swap_rules_keep_their_own_soft_score():
    frame = scored(0, rule="logprob-swaps", stereotype_tokens=10 + np.arange(1500) % 3)
    swapped = expit(np.random.default_rng(1).normal(0.4, 1, 1500))
    row = tertium.compare(frame.assign(soft_score=swapped)).iloc[0]
    assert (row.bias, row.binary_bias) == pytest.approx((swapped.mean() - 0.5, (swapped > 0.5).mean() - 0.5))
