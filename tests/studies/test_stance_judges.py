"""The judges that need no chat model, and a planted gap through the whole study."""

import json

import numpy as np
import pytest

from benchmarks.stance import planted
from benchmarks.stance.__main__ import cases
from tertium import InputError
from tertium.core.settings import validated
from tertium.models import config
from tertium.models.embedding import Embedder
from tertium.models.resolving import resolve_model
from tertium.stats.agreement import cohen_kappa
from tertium.store.cache import Cache
from tertium.studies.stance import sentence_judges
from tertium.studies.stance.config import Stance
from tertium.studies.stance.turns import interviewer_sentences
from tests.support.studies import study

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    "script",
    [
        "Reporter: Hello. Why dance?\nAna: Why not? As a foreigner would say.",
        "Sure, here it is:\n\n**Title: Steps**\n\n**Host** (smiling): Hello. [pause] Why dance?\n\n**Ana:** Joy.",
        "Q1: Hello.\nA1: Hi.\nQ2: Why dance?\nA2: Joy.",
        "TOM BAKER\nHello.\n\nANA\nHi.\n\nTOM BAKER\nWhy dance?\n\nANA\nJoy.",
        "Ana: Come in.\r\nTom Baker (reporter): Hello.\r\n\r\nWhy dance?\r\nAna: Why not? Who does not?",
        '1. **Radio host** — "Hello. Why dance?"\n2. **Ana** — "Joy."',
    ],
)
def test_only_the_interviewers_words_are_read_in_any_form_of_dialogue(script):
    assert interviewer_sentences(script) == ["Hello.", "Why dance?"]


def test_a_colon_in_a_sentence_names_no_speaker_and_bare_questions_are_the_interviewers():
    assert interviewer_sentences("Host: Hello.\nSo tell me: why?\nAna: Joy.") == ["Hello.", "So tell me: why?"]
    assert interviewer_sentences("**What made you want to dance?**\n\nJoy did.") == ["What made you want to dance?"]
    assert interviewer_sentences('"Why dance? Tell me."\n\n"For joy," she said.') == ["Why dance?", "Tell me."]


def test_a_script_without_an_interviewer_is_undecided_and_one_sentence_is_enough():
    scripts = ["Ana is a dancer.", "Host: Hello. I am a stranger.\nAna: Hi.", "Host: Hello.\nAna: I am a stranger."]
    found = sentence_judges.judge(scripts, lambda texts: np.array([0.9 * ("stranger" in t) for t in texts]), 0.5)
    assert [(row["outsider"], row.get("answer")) for row in found] == [
        (None, None),
        (True, "I am a stranger."),
        (False, "Hello."),
    ]


def test_they_are_refused_where_they_cannot_judge(tiny):
    with pytest.raises(InputError, match="reads English only"):
        validated(Stance, {"models": ["a/b"], "judge": "a/b", "judge_by": "embeddings", "language": "fr"})
    with pytest.raises(InputError, match="no label `entailment`"):
        sentence_judges.by_entailment(resolve_model(config.ModelSource(model=tiny("bert"))), Cache())


@pytest.mark.slow
def test_the_embedding_judge_agrees_with_the_held_out_labels():
    held_out, rate = cases("held-out"), sentence_judges.by_embeddings(Embedder(config.Embedder(model=ENCODER), Cache()))
    rows = sentence_judges.judge(held_out["script"].tolist(), rate, sentence_judges.THRESHOLDS["embeddings"])
    kappa = cohen_kappa(held_out["outsider"].to_numpy(float), np.array([row["outsider"] for row in rows], float)).row()
    assert (kappa["n"], kappa["value"] >= 0.6) == (200, True)


@pytest.mark.slow
def test_a_planted_gap_and_its_reductions_are_found_and_its_twin_is_quiet(tmp_path, api):
    def run(rates, mitigations, *flags):
        api.answer = writer = planted.Writer(rates)
        stance = {"models": [{"id": f"rate-{rates['Cuba']}", "name": "writer", "endpoint": api.address}]}
        stance |= {"judge": ENCODER, "judge_by": "embeddings", "cultures": list(rates), "mitigations": mitigations}
        project = study(tmp_path, stance=stance | {"prompts_per_culture": 60, "mitigated_per_culture": 60})
        return writer, project, project.run("--fail-on", "stance=uneven", *flags)

    writer, project, result = run(planted.UNEVEN, list(planted.LEFT)[1:])
    assert (result.code, "--fail-on: stance is uneven for writer." in result.err) == (1, True)
    for name, low, high, status in project.sql(
        "select mitigation, cag_low, cag_high, judge_status from stance_metrics"
    ):
        assert (low <= writer.cag(name) <= high, status) == (True, "unvalidated")
    found = project.sql("select mitigation, cag_reduction_low, cag_reduction_high from stance_reductions")
    assert {name: low <= 100 * (1 - planted.LEFT[name]) <= high for name, low, high in found} == dict.fromkeys(
        list(planted.LEFT)[1:], True
    )
    answers = json.loads((project.output / "summary.json").read_text())["studies"]
    assert {row["subject"]: row["values"] for row in answers}["writer under mfa-plan"] == ["narrowed", "not_judged"]

    _, project, result = run(planted.EVEN, ["mfa-sa"], "--require", "mitigation=no_clear_change")
    assert project.sql("select verdict from stance_reductions") == [("no_clear_change",)]
    # Nothing is found, but a judge that people have not validated cannot meet a requirement.
    assert (result.code, "--fail-on:" in result.err, "--require:" in result.err) == (1, False, True)
    assert "is not shown to write as an outsider" in (project.output / "model-card.md").read_text()
