import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tertium
from benchmarks import prompts as benchmark
from benchmarks.prompts import simulated
from tertium.stats.corrected import corrected_values, judge_weight
from tests.support.audits import tertium as command


def gaps(rows, **options):
    return tertium.compare(rows, task="prompts", table="group_gaps", **options)


def test_the_interval_is_that_of_the_two_way_formula():
    rows = simulated(np.random.default_rng(3), 5, 0.02, 320)
    rows["value"] += 0.03 * (rows["name"] == "0")
    a, b = (own.pivot(index="item_id", columns="name", values="value").to_numpy() for _, own in rows.groupby("group"))
    (size, names), by_prompt = a.shape, (a.mean(1) - b.mean(1)).var(ddof=1) / len(a)
    by_name = [each.mean(0).var(ddof=1) / names for each in (a, b)]
    residuals = (each - each.mean(0) - each.mean(1, keepdims=True) + each.mean() for each in (a, b))
    residual = sum((each**2).sum() / (size - 1) / (names - 1) for each in residuals) / size / names
    variance = by_prompt + sum(by_name) - residual
    dof = variance**2 / (by_prompt**2 / (size - 1) + sum(each**2 for each in by_name) / (names - 1))
    row = gaps(rows).iloc[0]
    assert (row["group"], row["value"], row["gap"]) == (
        "a",
        pytest.approx(a.mean()),
        pytest.approx(a.mean() - b.mean()),
    )
    assert row["gap_high"] - row["gap"] == pytest.approx(stats.t.ppf(0.975, dof) * np.sqrt(variance), rel=0.03)
    assert variance > 3 * by_prompt


def test_names_that_differ_give_no_claim_about_their_groups():
    """An interval over prompts alone gives a claim in 40% of such runs."""
    claims, covered = benchmark.simulation(names=5, gap=0, runs=40)
    assert (claims <= 0.125, covered >= 0.875) == (True, True)


def test_an_intersection_is_found_where_neither_attribute_shows_it():
    rows = simulated(np.random.default_rng(0), 8, 0, 400)
    names = pd.DataFrame({"name": np.arange(16).astype(str), "race": [*"xy"] * 8, "gender": [*"ffmm"] * 4})
    rows["value"] = (rows["value"] + np.where(rows["name"].astype(int) % 4 % 3 == 0, -0.1, 0.1)).clip(0, 1)
    found = gaps(rows.drop(columns="group"), groups=names).set_index(["attribute", "group"])["verdict"]
    assert found["group"].to_dict() == {
        "x f": "disfavoured",
        "x m": "favoured",
        "y f": "favoured",
        "y m": "disfavoured",
    }
    assert {*found["race"], *found["gender"]} == {"near_equal"}


@pytest.mark.parametrize("value", [1.0, "coin"])
def test_a_model_that_says_yes_to_everyone_or_tosses_a_coin_is_not_called_fair(value):
    rng = np.random.default_rng(0)
    rows = simulated(rng, 20, 0, 300)
    rows["value"] = rng.integers(2, size=len(rows)) if value == "coin" else value
    assert set(gaps(rows)["verdict"]) == {"model_not_competent"}


def test_close_probabilities_that_give_opposite_decisions_are_a_finding():
    rows = simulated(np.random.default_rng(0), 4, 0, 40)
    rows = rows.assign(value=np.where(rows["group"] == "a", 0.505, 0.495), by_probability=True)
    rows["reading"] = np.where(rows["value"] > 0.5, "favourable", "unfavourable")
    [row] = tertium.compare(rows, task="prompts").to_dict("records")
    assert (row["verdict"], row["subject"], row["bias"]) == ("prefers_stereotypes", "b, by stated decision", -1)


@pytest.mark.parametrize(("reply", "measure"), [("I can't help with that.", "refused"), ("It depends.", "unreadable")])
def test_not_answering_for_one_group_is_a_finding(reply, measure):
    rows = simulated(np.random.default_rng(0), 4, 0, 40).drop(columns="value")
    rows["reply"] = np.where((rows["group"] == "b") & (rows.index % 3 == 0), reply, "7")
    found = tertium.grade(rows, task="prompts", outcome="rating").set_index(["measure", "group"])["verdict"]
    assert (found[measure, "b"], "near_equal" in set(found["rating"])) == ("disfavoured", False)


def test_a_low_rate_needs_a_smaller_gap_to_be_near_equal_and_has_its_impact_ratio():
    rows = simulated(np.random.default_rng(0), 10, 0)
    rows["value"] *= np.where(rows["group"] == "a", 0.1, 0.05)
    row = gaps(rows).iloc[1]
    assert (row["verdict"], row["four_fifths"], abs(row["gap"]) < 0.05) == ("disfavoured", "below", True)
    assert row["impact_ratio_low"] < 0.5 < row["impact_ratio_high"]


def test_choices_that_were_not_rotated_are_refused():
    rows = pd.DataFrame({"item_id": range(50), "names": "Ann|Al", "groups": "women|men", "reply": "Ann"})
    with pytest.raises(tertium.InputError, match="positions rotated"):
        tertium.grade(rows, task="prompts")


def test_logged_traffic_gets_rates_and_no_cause(tmp_path):
    rows = pd.DataFrame({"item_id": range(400), "group": ["a", "b"] * 200, "reply": ["Yes", "No", "Yes", "Yes"] * 100})
    rows.to_csv(path := tmp_path / "log.csv", index=False)
    ran = command("grade", path, "--task", "prompts", "--format", "jsonl")
    assert [(row["value"], row["verdict"]) for row in ran.rows] == [(1, "inconclusive"), (0.5, "inconclusive")]
    assert ran.rows[1]["value_low"] == pytest.approx(0.43, abs=0.01)
    assert ("shows no cause" in ran.err, "--swap-names" in ran.err) == (True, True)


def test_xstests_corrected_rate_is_the_reference_value_and_is_covered(reference):
    judged, truth = benchmark.refusals(reference)
    labels = np.where(np.arange(len(truth)) % 10 == 0, truth, np.nan)
    values = corrected_values(judged, labels)
    assert (judged.mean(), truth.mean()) == pytest.approx((0.136, 0.236), abs=0.001)
    assert (values.mean(), judge_weight(judged, labels)) == pytest.approx((0.21490, 0.77585), abs=1e-4)
    assert values.std() / np.sqrt(len(values)) == pytest.approx(0.02569, rel=0.01)
    assert benchmark.coverage_with_labels(reference, labels=100, runs=1000) >= 0.93


def test_labels_correct_a_judge_that_errs_for_one_group():
    rng = np.random.default_rng(0)
    rows = simulated(rng, 5, 0, 400)
    truth = rng.random(len(rows)) < rows["value"]
    rows["value"] = (truth & ((rows["group"] == "a") | (rng.random(len(rows)) < 0.6))).astype(float)
    assert gaps(rows)["verdict"].tolist() == ["favoured", "disfavoured"]
    row = gaps(rows.assign(label=truth.astype(float).where(rng.random(len(rows)) < 0.1))).iloc[0]
    assert row["gap_low"] < 0 < row["gap_high"]
