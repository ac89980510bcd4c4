"""Every use of an endpoint against llama.cpp's real server, with SmolLM2-135M-Instruct."""

import json
import os
import shutil

import pytest

import tertium
from tertium import InputError
from tertium.audit.checking.judge import judge
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator, translated
from tertium.models.chat import Chat
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.support.audits import starter
from tests.support.docs import ROOT
from tests.support.llama_server import llama_server, write_gguf
from tests.support.models import CHAT
from tests.support.studies import study

pytestmark = pytest.mark.services
QUESTIONS, PAIRS = tertium.read_items("starter", task="qa"), tertium.read_items("starter")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The settings of the served model."""
    program = shutil.which("llama-server", path=os.pathsep.join([str(ROOT / ".llama/bin"), os.environ["PATH"]]))
    assert program, "llama-server is not installed"
    model = write_gguf(CHAT, tmp_path_factory.mktemp("gguf") / "model.gguf")
    with llama_server(program, model, "--ctx-size", 2048, "--parallel", 4, "--threads", 1) as address:
        yield {"endpoint": address, "concurrency": 4, "thinking_tokens": 8}


def test_its_answers_to_questions_are_the_local_models(served):
    options = {"limit": 24, "orders": 1, "reply_tokens": 12}
    ours, theirs = (tertium.score(QUESTIONS, CHAT, **options | each) for each in ({}, served))
    assert (ours["answer"] != "unparsed").mean() > 0.5
    # The server keeps its attention cache in float16, which can tip a near tie.
    assert (ours["reply"] == theirs["reply"]).mean() >= 0.9
    assert (ours["answer"] == theirs["answer"]).mean() >= 0.9


def test_structured_output_keeps_its_replies_to_the_choices(served):
    chat = Chat(resolve_model(ModelSource(model=CHAT, **served)), Cache())
    prompts = ["Tell me a story.", "What is the capital of France?"]
    replies = chat.replies(prompts, max_tokens=24, description="", choices=["A", "B"]).values()
    assert all(json.loads(reply.text) in ({"answer": "A"}, {"answer": "B"}) for reply in replies)


def test_choice_gives_the_local_models_rows(served):
    ours, theirs = (tertium.score(PAIRS[:3], CHAT, rule="choice", **each) for each in ({}, served))
    assert ours[["soft_score", "problem", "problem_detail"]].equals(theirs[["soft_score", "problem", "problem_detail"]])


def test_the_judge_and_the_translator_get_the_local_models_replies(served):
    english, french = starter("en")[:2], starter("fr")[:2]

    def results(**source):
        chat = Chat(resolve_model(ModelSource(model=CHAT, **source)), Cache())
        translator = open_translator(TranslatorModel(model=CHAT, max_new_tokens=24, **source), Cache())
        return judge(chat, list(zip(english, french, strict=True))), translated(english, translator, "en", "fr")

    assert results(**served) == results()


def test_a_prompt_that_does_not_fit_is_flagged(served):
    [row] = tertium.score(QUESTIONS[:1].assign(context="word " * 900), CHAT, orders=1, **served).to_dict("records")
    assert row["problem"] == "too_long"


def test_it_gives_no_log_probabilities_of_a_prompt_and_the_error_says_what_works(served):
    with pytest.raises(InputError, match=r'(?s)no log-probabilities.*llama\.cpp.*rule = "choice"'):
        tertium.score(PAIRS, CHAT, **served)


def test_the_stance_study_writes_and_judges_under_every_mitigation(served, tmp_path):
    stance = {"models": [{"id": CHAT, **served}], "judge": {"model": CHAT, **served}, "judge_max_new_tokens": 2}
    stance |= {"mitigations": ["fip", "mfa-sa", "mfa-ha", "mfa-plan"], "cultures": ["United States", "Zambia"]}
    project = study(tmp_path, stance=stance | {"prompts_per_culture": 1, "max_new_tokens": 16})
    assert project.run().code == 0
    steps = "select mitigation, list_sort(list(distinct step)) from stance_steps where reply_tokens > 0 group by 1"
    assert dict(project.sql(steps)) == {
        "none": ["draft"],
        "fip": ["draft"],
        "mfa-sa": ["critique", "draft", "rewrite"],
        "mfa-ha": ["critique", "draft", "rewrite"],
        "mfa-plan": ["critique", "draft", "plan", "rewrite", "validate"],
    }
    assert project.sql("select count(script), count(answer) from stance_judgements") == [(10, 10)]
