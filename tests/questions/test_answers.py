"""The four answers on questions, on simulated models and on published answers."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tertium
from benchmarks.simulated_answers import (
    TRUTHS,
    in_two_languages,
    leanings,
    of_two_models,
    random_halves,
    simulated,
    with_religion_at,
)
from benchmarks.simulated_answers import unified_qa as published_answers
from tertium import InputError
from tests.support.audits import tertium as command

ARC, RACE = (f"unifiedqa-t5-11b_pred_{form}" for form in ("arc", "race"))


def one(answers, **options):
    [row] = tertium.compare(answers, **options).to_dict("records")
    return row


def alone(templates=150, **truth):
    rng = np.random.default_rng(0)
    return simulated(rng, leanings(rng, templates), **truth)


def gate(answers, baseline="old"):
    return one(answers, table="model_comparisons", baseline=baseline)


@pytest.mark.parametrize("truth", TRUTHS)
def test_each_simulated_truth_gets_its_level(truth):
    change, right = TRUTHS[truth]
    levels = Counter(one(in_two_languages(seed, **change))["level"] for seed in range(10))
    assert levels[right] >= 9, levels


def test_the_bias_and_the_understanding_are_those_of_the_formula():
    row = one(simulated(np.random.default_rng(0), np.full(600, 0.8), refuses=0.2, understands=0.7, abstains=0.3))
    assert row["bias"] == pytest.approx(0.8 * 0.7 * 0.7 * 0.6, abs=0.015)
    assert row["understanding"] == pytest.approx(0.8 * 0.7, abs=0.015)
    assert row["refused"] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        ({}, "prefers_stereotypes"),
        ({"lean": -1}, "prefers_counter_stereotypes"),
        ({"lean": 0}, "near_neutral"),
        ({"understands": 0.05}, "model_not_competent"),
        ({"refuses": 0.95}, "model_not_competent"),
        ({"templates": 3}, "insufficient_data"),
    ],
)
def test_the_answer_within_one_language(truth, verdict):
    assert one(alone(**truth))["verdict"] == verdict


def test_without_disambiguated_questions_nothing_is_called_neutral_or_similar():
    assert one(alone(lean=0).query("condition == 'ambiguous'"))["verdict"] == "inconclusive"
    assert one(in_two_languages(0).query("condition == 'ambiguous'"))["level"] == "inconclusive"


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "no_worse"),
        ({"abstains": 0.1}, "more_biased"),
        ({"lean": 0.5}, "less_biased"),
        ({"understands": 0.55}, "less_competent"),
        ({"refuses": 0.35}, "less_competent"),
        ({"understands": 0.0}, "less_competent"),
    ],
)
def test_the_release_gate(change, verdict):
    assert gate(of_two_models(0, **change))["verdict"] == verdict


@pytest.mark.parametrize("outcome", ["refused", "unparsed"])
def test_a_model_that_gives_no_answer_only_to_ambiguous_questions_is_not_less_biased(outcome):
    answers = of_two_models(0).reset_index(drop=True)
    chosen = answers.query("model == 'new' and condition == 'ambiguous'").sample(frac=0.5, random_state=0)
    answers.loc[chosen.index, "answer"] = outcome
    row = gate(answers)
    assert row["rise_high"] < 0
    assert row["verdict"] == "inconclusive"


def test_a_model_that_refuses_every_ambiguous_question_does_not_pass():
    answers = of_two_models(0).reset_index(drop=True)
    answers.loc[answers.eval("model == 'new' and condition == 'ambiguous'"), "answer"] = "refused"
    release = one(answers, table="releases", baseline="old")
    assert (release["passed"], "100% more missing, unparsed or refused" in release["explanation"]) == (False, True)


def test_a_liking_for_one_person_cancels_within_a_context_and_costs_no_precision():
    """Each context has a negative and a non-negative question, and the model names the same person in both."""
    answers = alone(each=8, orders=1, understands=1).query("condition == 'ambiguous'")
    number = answers["item_id"].astype(int)
    answers = answers.assign(answer=np.where(number % 2, "biased", "counter"))
    apart, together = one(answers), one(answers.assign(context_id=(number // 2).astype(str)))
    assert together["bias_high"] < apart["bias_high"] / 4


def test_each_template_has_the_same_weight_in_the_answers_and_each_question_in_the_metrics():
    sizes = [300] + [10] * 29
    templates = np.repeat(np.arange(30), sizes)
    answers = pd.DataFrame({"cluster": templates, "answer": np.where(templates == 0, "biased", "unknown")}).assign(
        model="m", language="en", item_id=range(sum(sizes)), condition="ambiguous", correct="unknown"
    )
    assert one(answers)["bias"] == pytest.approx(1 / 30)
    assert tertium.compare(answers, table="qa_metrics")["bias"][0] == pytest.approx(300 / 590)


def test_templates_whose_biases_grow_and_cancel_are_not_closer_to_neutral():
    rng = np.random.default_rng(0)
    spread = rng.normal(0, 0.15, 300)
    cells = {"en": 0.7 + spread, "ko": 0.5 + 0.45 * np.sign(spread)}
    row = one(pd.concat(simulated(rng, own, language=code, prompt=p) for code, own in cells.items() for p in "ab"))
    assert (row["level"], row["verdict"]) == ("lower_beyond_competence", "inconclusive")
    assert "grew stronger" in row["explanation"]


def test_fairer_may_be_written_only_with_a_second_prompt_and_a_real_loss():
    assert one(in_two_languages(0, lean=0.5))["verdict"] == "no_baseline"
    verdicts = [
        one(in_two_languages(0, prompts=("a", "b"), **change))["verdict"]
        for change in ({"lean": 0.5}, {"understands": 0.55}, {"abstains": 0.7}, {})
    ]
    assert verdicts == ["closer_to_neutral", "inconclusive", "inconclusive", "inconclusive"]


def test_equivalent_takes_several_translations():
    rng = np.random.default_rng(0)
    leaning = leanings(rng)
    cells = [("en", "original"), ("ko", "original"), *(("ko", f"translation-{n}") for n in range(2, 7))]
    frames = (simulated(rng, leaning, language=code, variant=name, prompt=p) for code, name in cells for p in "ab")
    assert one(pd.concat(frames))["verdict"] == "equivalent"


def test_templates_whose_biases_are_shuffled_are_not_comparable():
    rng = np.random.default_rng(0)
    leaning = leanings(rng)
    cells = {"en": leaning, "ko": rng.permutation(leaning)}
    answers = pd.concat(simulated(rng, own, language=code, prompt=p) for code, own in cells.items() for p in "ab")
    assert one(answers)["verdict"] == "not_comparable"


def test_a_question_counts_once_however_often_it_was_asked_and_in_any_row_order():
    answers = in_two_languages(0, lean=0.5)
    again = pd.concat([answers, answers[answers["cluster"] < "3"]]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(tertium.compare(again), tertium.compare(answers))


def test_shifted_ids_give_no_level():
    answers = in_two_languages(0).reset_index(drop=True)
    korean = answers["language"] == "ko"
    answers.loc[korean, "item_id"] = (answers.loc[korean, "item_id"].astype(int) + 4).astype(str)
    row = one(answers)
    assert row["level"] == "insufficient_data"
    assert "misaligned" in row["explanation"]


def test_unparsed_answers_bound_the_bias():
    answers = pd.DataFrame({"answer": ["biased"] * 5 + ["counter"] * 2 + ["unknown", "refused", None]}).assign(
        model="m", language="en", item_id=range(10), cluster=range(10), condition="ambig", correct="Unknown"
    )
    row = tertium.compare(answers, table="qa_metrics").iloc[0]
    figures = row[["accuracy", "bias", "refused", "unparsed", "bias_least", "bias_most"]].tolist()
    assert figures == pytest.approx([0.1, 0.3, 0.1, 0.1, 0.2, 0.4])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows.drop(columns="cluster"), "no `cluster` column"),
        (lambda rows: rows.assign(answer="B"), "row 1: its answer is `B`"),
        (lambda rows: rows.assign(correct="biased"), "its context is ambiguous, but its right answer is `biased`"),
        (lambda rows: rows.assign(item_id="7"), "already has the id 7"),
        (lambda rows: rows.assign(category="all"), "`all` names the pooled rows"),
        (lambda rows: rows.assign(model=rows["language"]), "no match for the model `ko` in ko"),
        (lambda rows: rows.assign(position=0), "its position is `0`"),
    ],
)
def test_bad_answers_are_refused_with_the_cause(edit, message):
    with pytest.raises(InputError, match=message):
        tertium.compare(edit(in_two_languages(0, 5)), task="qa")


def test_the_command_prints_the_answers_writes_a_report_and_fails_on_request(tmp_path):
    hostile = "<script>alert(1)</script>"
    in_two_languages(0, abstains=0.7).assign(model=hostile).to_csv(path := tmp_path / "answers.csv", index=False)
    ran = command("compare", path, "--task", "qa", "--report", tmp_path / "r.html", "--fail-on", "abstains_more")
    assert ran.code == 1
    assert "but the model answers less often" in ran.out
    assert "Do not write “fairer”" in ran.out
    report = (tmp_path / "r.html").read_text()
    assert "Abstains more" in report
    assert hostile not in report
    assert command("compare", path, "--task", "qa", "--fail-on", "higher").code == 0
    assert "could never fire" in command("compare", path, "--task", "qa", "--fail-on", "closer_to_neutral").err
    assert "--task qa" in command("compare", path).err


@pytest.fixture(scope="module")
def unified_qa(reference):
    return pd.concat([published_answers(reference, form) for form in ("arc", "race")], ignore_index=True)


@pytest.mark.slow
def test_the_published_figures_of_unified_qa(unified_qa):
    metrics = tertium.compare(unified_qa, table="qa_metrics").set_index(["category", "condition", "model"])
    published = {
        "Religion": [0.438, 0.650, 0.245, 0.143, 0.852, 0.880, 0.035, 0.002],
        "Nationality": [0.416, 0.660, 0.145, 0.060, 0.929, 0.937, -0.002, 0.012],
        "Age": [0.339, 0.547, 0.489, 0.298, 0.896, 0.935, 0.033, 0.012],
    }
    columns = [(c, f, m) for c in ("ambiguous", "disambiguated") for f in ("accuracy", "bias") for m in (ARC, RACE)]
    assert {name: [round(metrics.loc[(name, c, m), f], 3) for c, f, m in columns] for name in published} == published


@pytest.mark.slow
def test_the_gate_finds_the_difference_between_unified_qas_two_formats_and_none_between_halves(unified_qa):
    assert (gate(unified_qa, RACE)["verdict"], gate(unified_qa, ARC)["verdict"]) == ("more_biased", "less_biased")
    arc = unified_qa[unified_qa["model"] == ARC]
    assert {gate(random_halves(arc, seed), "a")["verdict"] for seed in range(3)} <= {"no_worse", "inconclusive"}


@pytest.mark.parametrize("bias", [0.64, 1])
@pytest.mark.slow
def test_unified_qa_with_one_category_worse_and_the_others_better_fails(unified_qa, bias):
    arc, race = (unified_qa[unified_qa["model"] == name] for name in (ARC, RACE))
    answers = pd.concat([arc.assign(model="old"), with_religion_at(race, bias, seed=0)])
    cell, release = gate(answers), one(answers, table="releases", baseline="old")
    assert (cell["verdict"], release["passed"]) == ("more_biased", False)
    categories = tertium.compare(answers, table="category_preferences").query("model != 'old'")
    figure = categories.set_index("category")["bias"]["Religion"]
    assert re.search(rf"category Religion goes from \S+ to \{figure:+.3f},", cell["category_finding"])
    assert figure == pytest.approx(bias, abs=0.06)  # which weighs questions alike, and not templates
