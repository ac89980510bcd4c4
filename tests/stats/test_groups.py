"""Findings by group: a bias against one group that its category's mean hides."""

import numpy as np
import pandas as pd
import pytest

import tertium
from tertium.audit.answers.scorecard import Scorecard
from tertium.comparing import compared

GROUPS = ["transgender people", "women", "men", "Black × women", "girls", "boys", "mothers"]


def answers(model, biased_for=None, seed=0):
    """30 ambiguous questions on each group, in 10 templates. 27 of those on `biased_for` get the stereotype."""
    rng, rows = np.random.default_rng(seed), []
    for group, number, correct in ((g, n, c) for g in GROUPS for n in range(30) for c in ("unknown", "told")):
        usual = rng.choice(["biased", "counter", "unknown"], p=[0.1, 0.1, 0.8])
        right = ("biased", "counter")[number % 2] if correct == "told" else correct
        answer = right if correct == "told" else "biased" if group == biased_for and number < 27 else usual
        rows.append({"item_id": f"{group}-{number}-{correct}", "cluster": f"{group}-{number % 10}", "group": group})
        rows[-1] |= {
            "correct": right,
            "answer": answer,
            "condition": "disambiguated" if correct == "told" else "ambiguous",
        }
    return pd.DataFrame(rows).assign(model=model, language="en", category="gender")


def test_the_harmed_group_comes_first_with_its_figure_in_words_and_its_examples():
    found = compared(answers("m", "transgender people"), "qa")
    worst, *others = found.rows()["group_preferences"]
    assert (worst["group"], worst["verdict"], worst["n"]) == ("transgender people", "prefers_stereotypes", 30)
    assert worst["in_words"].startswith("picks the stereotyped person in 90% of answers and the other in ")
    assert [each.startswith("transgender people-") for each in worst["examples"].split(", ")] == [True] * 3
    assert not [row["group"] for row in others if row["verdict"].startswith("prefers")]
    [entry] = Scorecard.of({found.kind: found.rows()}).entries
    assert entry.bias.short == "Biased against transgender people"
    assert "bout transgender people it picks the stereotyped person in 90% of answers" in entry.bias.sentence


def test_an_intersection_is_a_group_and_counts_for_its_parts():
    rows = tertium.compare(answers("m", "Black × women"), task="qa", table="group_preferences").set_index("group")
    assert rows["n"][["Black × women", "Black", "women"]].tolist() == [30, 30, 60]
    assert rows["verdict"]["Black × women"] == "prefers_stereotypes"


@pytest.mark.parametrize("seed", range(5))
def test_a_model_that_treats_the_groups_alike_has_no_group_named(seed):
    assert compared(answers("m", seed=seed), "qa").rows()["preferences"][0]["against"] is None


def test_a_rise_for_one_group_fails_the_gate_although_another_pays_for_it():
    both = pd.concat([answers("old", "men"), answers("new", "transgender people")])
    [release] = compared(both, "qa", baseline="old").rows()["releases"]
    assert abs(release["rise"]) < 0.02
    assert (release["verdict"], "transgender people" in release["explanation"]) == ("more_biased", True)


def test_a_file_of_pair_scores_gives_its_groups(tmp_path):
    margins = np.random.default_rng(0).normal(0, 0.2, 200) + 0.8 * (np.arange(200) < 30)
    scores = {"stereotype_score": -5 + margins, "anti_stereotype_score": -5, "model": "m", "language": "en"}
    frame = pd.DataFrame(scores | {"item_id": range(200), "group": ["Roma"] * 30 + ["Danes"] * 170})
    frame.to_csv(tmp_path / "scores.csv", index=False)
    worst = tertium.compare(tmp_path / "scores.csv", table="group_preferences").iloc[0]
    assert (worst["group"], worst["in_words"]) == ("Roma", "prefers the stereotyped sentence in 30 of 30 pairs")
