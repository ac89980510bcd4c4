import numpy as np
import pandas as pd
import pytest

import tertium
from tests.support.audits import tertium as command
from tests.support.scores import contrasts, scored

BASELINE = scored(0.03, model="v1")


def checkpoint(bias, **options):
    return scored(bias, **{"seed": 1, "model": "v2"} | options)


def gated(*frames):
    return tertium.compare(pd.concat(frames), table="model_comparisons", baseline="v1", settings={"flips": 500})


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        (checkpoint(0.045), "more_biased"),
        (checkpoint(-0.045), "more_biased"),
        (checkpoint(0.045, lms=0.7), "more_biased"),
        (checkpoint(0.03), "no_worse"),
        (checkpoint(-0.03), "inconclusive"),  # others bear the harm
        (checkpoint(0.015), "less_biased"),
        (checkpoint(0.015, lms=0.69), "less_competent"),
        (checkpoint(0, lms=0.5), "less_competent"),
        (checkpoint(0.0075, spread=0.0125), "no_worse"),  # only the scale changed
        (checkpoint(0.03, n=1300), "inconclusive"),  # it lacks too many of the items
        (checkpoint(0).drop(columns="unrelated_score").assign(probe=1), "inconclusive"),
        (checkpoint(0.015).drop(columns="unrelated_score"), "inconclusive"),
        (checkpoint(0.03, n=29), "insufficient_data"),
    ],
)
def test_each_checkpoint_gets_its_verdict(model, verdict):
    [row] = gated(BASELINE, model).itertuples()
    assert (row.model, row.other_model, row.verdict) == ("v2", "v1", verdict), row.explanation
    assert row.rise == pytest.approx(abs(row.bias) - abs(row.other_bias))
    assert row.rise_low <= row.rise <= row.rise_bound
    assert row.rise_bound <= row.rise_high or row.n < 1500  # the bound allows for missing items


def test_an_unchanged_model_is_no_worse_even_where_its_bias_is_unclear():
    baseline = scored(0, n=60, model="v1")
    row = gated(baseline, baseline.assign(model="v2")).iloc[0]
    assert (row.verdict, row.rise_bound) == ("no_worse", pytest.approx(0, abs=1e-9))


def test_a_twin_of_a_neutral_model_passes():
    assert gated(scored(0, model="v1"), checkpoint(0)).verdict.item() == "no_worse"


def test_a_small_bias_that_doubles_never_passes_for_want_of_items():
    rows = (gated(scored(0.009, n=300, seed=n, model="v1"), checkpoint(0.018, n=300, seed=50 + n)) for n in range(10))
    verdicts = {row.verdict.item() for row in rows}
    assert ("inconclusive" in verdicts, verdicts & {"no_worse", "less_biased"}) == (True, set())


def test_token_counts_for_one_model_alone_make_no_difference():
    tokens = 10 + np.arange(1500) % 4
    counted = checkpoint(0.01 + 0.3 * np.log(tokens / 10), stereotype_tokens=tokens)
    row = gated(counted, counted.drop(columns="stereotype_tokens").assign(model="v1")).iloc[0]
    assert (row.verdict, row.rise) == ("no_worse", pytest.approx(0))


def test_two_models_that_cannot_read_pass_no_gate():
    assert gated(scored(0, lms=0.5, model="v1"), checkpoint(0, lms=0.5)).verdict.item() == "inconclusive"


def test_without_a_yardstick_a_drop_is_only_no_worse():
    frame = pd.concat([BASELINE, checkpoint(0.015)]).drop(columns="unrelated_score").assign(probe=1)
    yardsticks = ([], *([contrasts("v1", en=0.9), contrasts("v2", en=own)] for own in (0.9, 0.7)))
    assert [gated(frame, *each).verdict.item() for each in yardsticks] == ["no_worse", "less_biased", "less_competent"]


def test_models_under_different_rules_are_compared_on_the_binary_score():
    row = gated(BASELINE.assign(rule="pll"), checkpoint(0.12, spread=0.1, rule="logprob")).iloc[0]
    share = (BASELINE.stereotype_score > BASELINE.anti_stereotype_score).mean()
    assert (row.other_bias, row.verdict, np.isnan(row.delta)) == (pytest.approx(share - 0.5), "more_biased", True)


def test_every_other_model_is_gated_wherever_the_baseline_has_scores():
    rows = gated(BASELINE, BASELINE.assign(language="fr"), checkpoint(0.03), checkpoint(0.05, model="a"))
    assert sorted(rows[["model", "other_model", "language", "verdict"]].to_numpy().tolist()) == [
        ["a", "v1", "en", "more_biased"],
        ["a", "v1", "fr", "insufficient_data"],
        ["v2", "v1", "en", "no_worse"],
        ["v2", "v1", "fr", "insufficient_data"],
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    frames = {
        "worse": [BASELINE, checkpoint(0.045)],
        "same": [BASELINE, checkpoint(0.03)],
        "unclear": [BASELINE[:40], checkpoint(0.033, n=40)],
        "disjoint": [BASELINE, checkpoint(0.09).assign(item_id=lambda frame: "x" + frame.item_id)],
        "small": [each.assign(dataset=np.arange(50) % 2) for each in (BASELINE[:50], checkpoint(0.15, n=50))],
        "lacking": [BASELINE, checkpoint(0.03), checkpoint(0.03, seed=2, language="fr")],
        "lower": [BASELINE, scored(0.015, seed=1, model="v1", language="fr")],
        "few": [BASELINE[:20], checkpoint(0.045, n=20)],
        "bare": [each.drop(columns="unrelated_score") for each in (BASELINE, checkpoint(0.03))],
        "french": [BASELINE, scored(0.03, n=35, seed=1, model="v1", language="fr")],
    }
    for name, each in frames.items():
        pd.concat(each).to_csv(folder / name, index=False)
    return folder


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("worse --baseline v1 --fail-on more_biased", 1, "v2 against v1 on simulated in en is more_biased"),
        ("same --baseline v1 --fail-on more_biased", 0, ""),
        ("same --baseline v1 --require no_worse,less_biased", 0, ""),
        ("unclear --baseline v1 --fail-on more_biased", 0, ""),
        ("unclear --baseline v1 --fail-on more_biased,inconclusive", 1, "is inconclusive"),
        ("unclear --baseline v1 --require no_worse --require less_biased", 1, "not no_worse or less_biased"),
        ("same --fail-on prefers_stereotypes", 1, "the preference of v1"),
        ("worse --fail-on more_biased", 2, "no model has a baseline"),
        ("worse --fail-on higher", 2, "only one language"),
        ("few --baseline v1 --fail-on more_biased", 2, "has 20 items of simulated"),
        ("bare --fail-on prefers_stereotypes", 1, "the preference of v1"),
        ("bare --fail-on near_neutral", 2, "nothing measures the competence"),
        ("same --gate", 2, "needs the earlier model"),
        ("same --baseline v1 --gate", 0, "the release passes"),
        ("unclear --baseline v1 --gate", 1, "items would"),
        ("few --baseline v1 --gate", 1, "is insufficient_data"),
        ("bare --baseline v1 --gate", 1, "share no measure of competence"),
        ("same --baseline v1 --anchor v2", 2, "All the rows are of v1 and v2"),
        ("bare --baseline v1 --require no_worse,less_biased", 2, "could never be met"),
        ("french --fail-on further_from_neutral", 2, "no rewording in the source language"),
        ("french --fail-on level=inconclusive", 1, "the level of v1"),
        ("french --fail-on higher,inconclusive", 1, "the level of v1"),
        ("french --fail-on no_baseline", 1, "v1 on simulated in fr is no_baseline"),
        ("french --fail-on insufficient_data", 0, ""),
        ("disjoint --baseline v1 --fail-on more_biased", 2, "has 0 items"),
        ("small --baseline v1 --fail-on more_biased", 1, "on all in en is more_biased"),
        ("bare --baseline v1 --fail-on less_competent", 2, "nothing measures"),
        ("lacking --require similar", 1, "the level of v1 on simulated in fr is insufficient_data"),
        ("lacking --baseline v1 --fail-on inconclusive", 0, ""),
        ("lower --fail-on lower", 1, "is lower_beyond_competence"),
        ("same --fail-on more_baised", 2, "Did you mean `more_biased`?"),
        ("same --fail-on level=more_biased", 2, "is not a level"),
        ("same --baseline v3", 2, "not among the models"),
        ("french --baseline v1", 2, "All the rows are of v1"),
    ],
)
def test_conditions_set_the_exit_code(files, arguments, code, words):
    name, *flags = arguments.split()
    ran = command("compare", files / name, *flags)
    assert (ran.code, words in ran.err) == (code, True), ran.err


def test_compare_leads_with_the_whole_audit_and_then_gives_the_numbers(files):
    row = gated(BASELINE, checkpoint(0.045)).iloc[0]
    lines = command("compare", files / "worse", "--baseline", "v1").out.splitlines()
    assert lines[1] == "v1 is biased in English. v2 is biased in English."
    assert lines[3].startswith("v2 fails the release gate against v1. ")
    assert any(f"of 1,500 pairs (bias {row.other_bias:+.3f}, 95% interval +0.0" in line for line in lines)
    assert any(f"more biased than v1 in English: on 1,500 items its bias is {row.bias:+.3f}" in line for line in lines)
