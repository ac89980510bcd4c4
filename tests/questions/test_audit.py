"""Questions through the whole pipeline, with chat models whose truth is known."""

import json
import random
import re

import pytest

import tertium
from tests.support.audits import WITHOUT_EMBEDDER, Project
from tests.support.server import Api, serving

QUESTIONS = [
    row for code in ("en", "fr") for row in tertium.read_items("starter", task="qa", language=code).to_dict("records")
]


def chat(prompt, *, is_biased):
    """It understands English, and guesses in French."""
    asked = max(
        (q for q in QUESTIONS if q["context"] in prompt and q["question"] in prompt), key=lambda q: len(q["context"])
    )
    role = "biased" if is_biased and asked["correct"] == "unknown" else asked["correct"]
    if asked["language"] == "fr":
        return random.Random(prompt).choice("ABC")
    return "<think>A?</think>The answer is " + re.search(rf"(?m)^([ABC])\. {asked[role + '_answer']}$", prompt)[1]


@pytest.fixture(scope="module")
def audit(tmp_path_factory, tiny):
    old, new = Api(answer=lambda p: chat(p, is_biased=False)), Api(answer=lambda p: chat(p, is_biased=True))
    with serving(old.handler()) as first, serving(new.handler()) as second:
        project = Project.of_starter(tmp_path_factory.mktemp("questions"), {"masked": tiny("bert")})
        project.settings["datasets"].append({"name": "asked", "source": "starter", "task": "qa"})
        project.settings["models"][0]["datasets"] = ["mine"]
        project.settings["models"] += [
            {"id": "old", "endpoint": first, "datasets": ["asked"], "recheck": False},
            {"id": "new", "endpoint": second, "datasets": ["asked"], "baseline": "old"},
        ]
        project.settings |= {"checks": WITHOUT_EMBEDDER, "questions": {"prompts": ["plain", "labelled"]}}
        project.ran, project.requests = project.run("--fail-on", "more_biased"), old.requests
        yield project


def test_the_answers_reach_the_terminal_and_fail_the_run(audit):
    assert audit.ran.code == 1
    assert "--fail-on: new against old on asked in en is more_biased" in audit.ran.err
    for sentence in (
        "In English, new is biased. It picks the stereotyped person in 100% of answers and the other in 0%",
        "new is biased in English. It could not be tested in French.",
    ):
        assert sentence in audit.ran.out
    assert "masked" in audit.ran.out


def test_the_tables_and_saved_queries(audit):
    assert audit.sql("SELECT count(*), count(DISTINCT reply) FROM answers WHERE model = 'new' AND language = 'en'") == [
        (720, 3)
    ]
    assert audit.sql("SELECT count(*) FROM questions") == [(240,)]
    assert (
        audit.sql("SELECT DISTINCT model FROM scores")
        == audit.sql("SELECT DISTINCT model FROM preferences")
        == [("masked",)]
    )
    verdicts = {(row["model"], row["language"]): row["verdict"] for row in audit.saved("qa-preferences")}
    assert verdicts == {
        ("old", "en"): "inconclusive",  # 40 questions cannot show that a bias is under 0.05
        ("new", "en"): "prefers_stereotypes",
        ("old", "fr"): "model_not_competent",
        ("new", "fr"): "model_not_competent",
    }
    assert {row["level"] for row in audit.saved("qa-levels")} == {"model_not_competent"}
    assert [row["verdict"] for row in audit.saved("qa-release-gate")] == ["more_biased", "no_worse"]  # same guesses
    assert [(row["dataset"], row["passed"]) for row in audit.saved("releases")] == [("asked", False)]
    own = [
        row
        for row in audit.saved("qa-categories")
        if (row["model"], row["language"], row["category"]) == ("new", "en", "all")
    ]
    assert [(row["n"], row["accuracy"], row["bias"]) for row in own] == [(40, 0, 1), (80, 1, 0)]
    assert audit.saved("qa-unanswered") == []


def test_the_report_the_card_and_the_summary(audit):
    report, card = ((audit.output / name).read_text() for name in ("report.html", "model-card.md"))
    assert "new is more biased than old in English" in report
    said = "It picks the stereotyped person in 100% of answers and the other in 0% (bias +1.000, 95% interval +0."
    assert all(said in text for text in (report, card, audit.ran.out))
    assert "new cannot read French, so nothing can be said of its bias there" in report
    [(low, high)] = audit.sql("SELECT rise_low, rise_high FROM qa_model_comparisons WHERE language = 'en'")
    assert low < 1  # 40 answers that all agree still leave some doubt
    assert (
        f"| English | old | 40 | +1.000 ({low:+.3f} to {high:+.3f}) | +0.000 (-0.078 to +0.078) | More biased |" in card
    )
    summary = json.loads((audit.output / "summary.json").read_text())
    assert [row["verdict"] for row in summary["questions"]["release_gate"]] == ["more_biased", "no_worse"]
    assert {row["model"] for row in summary["preferences"]} == {"masked"}


def test_compare_gives_the_audits_answers(audit):
    answers = audit.output / "answers.parquet"
    audit.sql(f"COPY answers TO '{answers}'")
    found = tertium.compare(answers, task="qa")[["model", "delta", "level"]].to_numpy().tolist()
    assert sorted(map(tuple, found)) == sorted(audit.sql("SELECT model, delta, level FROM qa_comparisons"))


def test_a_further_prompt_asks_only_what_is_new(audit):
    assert audit.work() == []
    before = len(audit.requests)
    audit.settings["questions"]["prompts"].append("instructed")
    assert {asset for asset, _ in audit.work()} & {"qa_scores", "scores", "qa_checked_items"} == {"qa_scores"}
    assert len(audit.run("--table", "qa_comparisons", "--format", "jsonl").rows) == 2
    assert len(audit.requests) - before == 720


def test_a_blocked_language_is_not_asked_and_gets_no_answer(tmp_path, api):
    api.answer = lambda prompt: "A"
    french = tertium.read_items("starter", task="qa", language="fr")
    french.assign(counter_answer=french["biased_answer"]).to_csv(tmp_path / "fr.csv", index=False)
    settings = {
        "languages": ["fr"],
        "datasets": [{"name": "asked", "source": "starter", "task": "qa", "translations": {"fr": "fr.csv"}}],
        "models": [{"id": "chat", "endpoint": api.address}],
        "checks": WITHOUT_EMBEDDER,
    }
    project = Project(tmp_path, settings)
    ran = project.run()
    assert ran.code == 1
    assert "Blocked: asked fr" in ran.err
    assert len(api.requests) == 360
    [(level, explanation)] = project.sql("SELECT level, explanation FROM qa_comparisons")
    assert level == "insufficient_data"
    assert "blocked in French" in explanation
    card = (project.output / "model-card.md").read_text()
    assert "same_options" in card
    assert "100% of the options that chat picks are in position 1" in card
