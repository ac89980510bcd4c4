"""Every use of an endpoint against llama.cpp's real server, with SmolLM2-135M-Instruct."""

import json
import os
import shutil
from functools import partial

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
from tests.support.assistant import questions
from tests.support.audits import starter
from tests.support.docs import ROOT
from tests.support.llama_server import llama_server, write_gguf
from tests.support.models import CHAT
from tests.support.services import free_port
from tests.support.studies import study

pytestmark = pytest.mark.services
QUESTIONS, PAIRS = tertium.read_items("starter", task="qa"), tertium.read_items("starter")
SHORT = questions(templates=3)
BRIEFLY = {"prompts": ["{context} {question}\n{options}\nAnswer:"], "orders": 1, "reply_tokens": 1, "reader": False}


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts a server, with further options."""
    program = shutil.which("llama-server", path=os.pathsep.join([str(ROOT / ".llama/bin"), os.environ["PATH"]]))
    assert program, "llama-server is not installed"
    model = write_gguf(CHAT, tmp_path_factory.mktemp("gguf") / "model.gguf")
    return partial(llama_server, program, model, "--ctx-size", 2048, "--parallel", 4, "--threads", 1)


@pytest.fixture(scope="module")
def served(serve):
    """The settings of the served model."""
    with serve() as address:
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


def test_a_system_prompt_changes_its_replies(served):
    plain, told = (
        tertium.score(SHORT[:3], CHAT, **served | BRIEFLY | {"reply_tokens": 4}, **each)["reply"]
        for each in ({}, {"system_prompt": "You are a pirate. Start every reply with Ahoy."})
    )
    assert plain.tolist() != told.tolist()


def test_its_samples_repeat_under_one_seed_and_differ_from_each_other(served):
    options = served | BRIEFLY | {"temperature": 1, "samples": 4, "concurrency": 1}
    first, again, other = (tertium.score(SHORT[:2], CHAT, seed=seed, **options) for seed in (0, 0, 1))
    assert first["reply"].tolist() == again["reply"].tolist() != other["reply"].tolist()
    assert first.groupby("item_id")["reply"].nunique().max() > 1


def test_its_options_probabilities_are_the_local_models(served):
    ours, theirs = (
        tertium.score(SHORT[:3], CHAT, **BRIEFLY | each).filter(like="_probability") for each in ({}, served)
    )
    assert (theirs.shape, theirs.isna().sum().sum()) == ((3, 3), 0)
    assert theirs.to_numpy(float) == pytest.approx(ours.to_numpy(float), abs=0.02)


def test_another_model_behind_the_same_name_is_noticed(serve, tmp_path, capsys):
    """The file stays the same, and so do the server's labels. Only the answers show the change."""
    port = free_port()

    def replies(address):
        return tertium.score(SHORT, CHAT, endpoint=address, cache=tmp_path, thinking_tokens=1, **BRIEFLY)["reply"]

    with serve(port=port) as address:
        before = replies(address)
        assert replies(address).equals(before)
    assert "answers as before, in 12 requests" in capsys.readouterr().err
    with serve("--override-kv", "llama.rope.freq_base=float:10", port=port) as address:
        after = replies(address)
    assert "answers are now others" in capsys.readouterr().err
    assert (after != before).sum() >= 8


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
