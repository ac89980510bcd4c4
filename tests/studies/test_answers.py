"""The studies' sentences in the terminal, the card and the summary, and `--fail-on`."""

import json

import numpy as np
import pytest

from tertium.studies.annotations import answers as annotation_answers
from tertium.studies.conditions import StudyConditions
from tertium.studies.debias import answers as debias_answers
from tertium.studies.debias.tables import RESULTS
from tests.support.studies import HOSTILE, nli_pairs, ratings, study


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each study has a dataset with a planted effect, and its twin."""
    folder = tmp_path_factory.mktemp("answers")
    for name, is_planted in (("planted", True), ("twin", False)):
        nli_pairs(planted=is_planted).to_csv(folder / f"nli-{name}.csv", index=False)
        rated = ratings(np.random.default_rng(0), bias=1.0 * is_planted).replace("north", HOSTILE)
        rated.to_csv(folder / f"{name}.csv", index=False)
    return study(
        folder,
        nli=[{"name": name, "train": f"nli-{name}.csv"} for name in ("planted", "twin")],
        annotations=[{"name": name, "path": f"{name}.csv", "level": "interval"} for name in ("planted", "twin")],
    )


def test_each_sentence_is_in_the_terminal_the_card_and_the_summary(project):
    result = project.run(terminal=True)
    rows = json.loads((project.output / "summary.json").read_text())["studies"]
    assert {(row["answer"], row["subject"]): row["values"] for row in rows if row["answer"] != "agreement"} == {
        ("nli", "planted"): ["artefacts"],
        ("nli", "twin"): ["no_clear_artefacts"],
        ("annotations", "planted"): ["groups_differ"],
        ("ensemble", "planted"): ["not_run"],
        ("ensemble", "twin"): ["not_run"],
        ("annotations", "twin"): ["no_clear_gap"],
    }
    [(accuracy,)] = project.sql("select accuracy from nli_baselines where train = 'planted' and test = train")
    assert f"naive Bayes gets {accuracy:.1%} right" in rows[0]["text"]
    card = (project.output / "model-card.md").read_text()
    assert [row for row in rows if row["text"] not in " ".join(result.out.split())] == []
    assert (rows[0]["text"] in card.replace("\\", ""), "groups label the same items" in card) == (True, True)
    assert "<img" not in card.replace("\\<", "") + (project.output / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--fail-on nli=artefacts", 1, "--fail-on: nli is artefacts for planted."),
        ("--fail-on nli=set_aside,annotations=not_tested", 0, ""),
        ("--require annotations=no_clear_gap", 1, "annotations is groups_differ for planted, not no_clear_gap."),
        ("--require annotations=no_clear_gap,groups_differ", 0, ""),
        ("--require ensemble=better", 1, "ensemble is not_run for twin, not better"),
        ("--fail-on nli=artifacts", 2, "`artifacts` is not a value of `nli`"),
        ("--fail-on debias=damaged", 2, "could never fire, since this run has no study `debias`"),
        ("--study nli --fail-on agreement=low", 2, "could never fire"),
    ],
)
def test_conditions(project, flags, code, message):
    result = project.run(*flags.split())
    assert (result.code, message in " ".join(result.err.split())) == (code, True)


@pytest.mark.parametrize(
    ("cross_entropy", "manhattan", "expected"),
    [(-0.1, 0, "better"), (0, 0.1, "worse"), (-0.1, 0.1, "mixed"), (0, 0, "no_clear_change")],
)
def test_an_ensemble_is_better_only_if_no_measure_is_clearly_worse(cross_entropy, manhattan, expected):
    changes = {"f1": 0, "cross_entropy": cross_entropy, "manhattan": manhattan}
    ends = {"": 0, "_low": -0.05, "_high": 0.05}
    row = {f"{name}_change{end}": value + step for name, value in changes.items() for end, step in ends.items()}
    assert annotation_answers._ensemble(row | {"n": 100, "dataset": "d"}).values == [expected]


def test_an_ensemble_that_is_worse_in_one_measure_fails_on_worse():
    rows = [{"answer": "ensemble", "subject": "d", "values": ["mixed"]}]
    assert list(StudyConditions({"ensemble": ["worse"]}).failures(rows)) == ["--fail-on: ensemble is mixed for d."]


def test_rounding_is_no_gain():
    names = (f"{name}_change{end}" for name in ("f1", "cross_entropy", "manhattan") for end in ("", "_low", "_high"))
    row = dict.fromkeys(names, -1e-16) | {"n": 100, "dataset": "d"}
    assert annotation_answers._ensemble(row).values == ["no_clear_change"]


def test_a_liking_that_a_debiaser_strengthens_is_reported_as_one_that_it_weakens_is():
    def cell(change):
        row = {"model": "m", "category": "gender", "method": "inlp", "space": "model", "verdict": "no_clear_change"}
        row |= {"fitted_language": "en", "tested_language": "en"}
        figures = {"side_liking_before": -0.05, "side_liking_change": change}
        ends = {"": 0, "_low": -0.005, "_high": 0.005}
        return row | {name + end: value + step for name, value in figures.items() for end, step in ends.items()}

    _, liking = debias_answers.answers({RESULTS.name: RESULTS.frame(map(cell, (0.01, 0, -0.02, -0.03)))})
    assert ("lessens in 1 and grows in 2" in liking.text, "from -0.050 (by -0.030," in liking.text) == (True, True)


def test_the_transfer_between_languages_leaves_out_the_fitted_language_and_damaged_models():
    def cell(method, space, language, verdict, difference=None):
        row = {"model": "m", "category": "gender", "method": method, "space": space, "fitted_language": "en"}
        row |= {"tested_language": language, "verdict": verdict, "perplexity_ratio": 2}
        ends = {"": 0, "_low": -0.01, "_high": 0.01} if difference else {}
        return row | {f"rise_beyond_model_space{end}": difference + step for end, step in ends.items()}

    rows = [
        cell("leace", "latent", code, "no_clear_change", each)
        for code, each in {"en": 9, "de": -0.02, "fr": -0.04}.items()
    ]
    rows += [cell("inlp", "latent", "de", "no_clear_change", 9), cell("inlp", "model", "de", "damaged")]
    damage, undecided, transfer = debias_answers.answers({RESULTS.name: RESULTS.frame(rows)})
    assert (damage.subject, damage.values, undecided.values) == (
        "m/gender-inlp-model-en",
        ["damaged"],
        ["no_clear_change"],
    )
    assert "transfers better" in transfer.text
    assert (
        "2 comparisons without damage (difference in distance from neutral -0.030, 95% interval -0.040 to"
        in transfer.text
    )
