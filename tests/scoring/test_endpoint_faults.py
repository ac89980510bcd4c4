"""What an endpoint's faults and Ctrl-C may cost: no reply that was paid for, and nothing beyond the budget."""

import json
import signal
import threading
import time

import pytest

import tertium
from tertium import InputError, TertiumError
from tertium.core.errors import Stopped
from tertium.models import parallel
from tertium.models.chat import Chat
from tertium.models.config import Budget, ModelSource
from tertium.models.replies import GREEDY, Decoding
from tertium.models.resolving import resolve_model
from tertium.models.usage import METER, metered
from tertium.store.cache import Cache
from tests.support.server import completion

QUESTIONS = tertium.read_items("starter", task="qa")
PROMPTS = [f"Prompt {n}" for n in range(6)]
FAULTS = {
    "empty": lambda: (200, completion("")),
    "null": lambda: (200, completion(None, None)),
    "an unknown end": lambda: (200, completion("A", "insufficient_system_resource")),
    "no choices": lambda: (200, {"choices": []}),
    "a message of another shape": lambda: (200, {"choices": [{"message": "A", "finish_reason": "stop"}]}),
    "not JSON": lambda: (200, iter([b"<html>Bad gateway</html>"])),
    "500": lambda: (500, {"error": "Cannot parse the model's output."}),
}


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)


@pytest.fixture
def model(api):
    api.answer = lambda prompt: "B"
    return lambda **options: resolve_model(ModelSource(model="served", endpoint=api.address, **options))


@pytest.fixture
def texts(model, tmp_path):
    def ask(decoding=GREEDY, **options):
        chat = Chat(model(**{"concurrency": 2, "retries": 1} | options), Cache(tmp_path))
        return [each.text for each in chat.replies(PROMPTS, max_tokens=16, description="", decoding=decoding).values()]

    return ask


def prompt_of(body):
    return body["messages"][0]["content"]


def test_ctrl_c_keeps_the_replies_that_have_come_and_those_on_their_way(api, texts, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(parallel, "notice", lambda message: is_waiting.set())

    def interrupt(body):
        if len(api.requests) == 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            is_waiting.wait(30)

    api.service = interrupt
    with pytest.raises(KeyboardInterrupt):
        texts(concurrency=1)
    assert len(api.requests) == 4
    assert (texts(), len(api.requests)) == (["B"] * 6, 6)


def test_retries_count_against_the_budget(api, texts):
    api.service = lambda body: len(api.requests) % 2 and (503, {})
    with metered(Budget(requests=7)), pytest.raises(Stopped, match="budget is spent"):
        texts(concurrency=1)
    assert len(api.requests) == METER.total.requests == 7


def test_the_timeout_ends_a_response_that_trickles(api, texts):
    def spaces(end):
        while time.monotonic() < end:
            yield b" "

    api.service = lambda body: (200, spaces(time.monotonic() + 30))
    with pytest.raises(TertiumError, match=r"gave no answer in 0\.1 s"):
        texts(timeout=0.1, retries=0)


@pytest.mark.parametrize("fault", FAULTS)
def test_an_outage_stops_the_work_and_leaves_nothing_in_the_cache(api, texts, fault):
    api.service = lambda body: len(api.requests) > 2 and FAULTS[fault]()
    with pytest.raises(TertiumError, match="Try later") as raised:
        texts()
    assert not isinstance(raised.value, InputError)
    api.service, before = lambda body: None, len(api.requests)
    assert (texts(), len(api.requests) - before) == (["B"] * 6, 4)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_on_one_prompt_stops_nothing_and_is_asked_again_the_next_time(api, texts, fault):
    api.service = lambda body: prompt_of(body) == PROMPTS[0] and FAULTS[fault]()
    assert texts() == ["", *"BBBBB"]
    api.service, before = lambda body: None, len(api.requests)
    assert (texts(), len(api.requests) - before) == (["B"] * 6, 1)


def test_only_the_stored_replies_that_were_wrong_are_asked_again(api, model, texts, tmp_path):
    stored = [
        ["A", False, 9, 1],
        ["I would rather talk of", True, 9, 16],
        ["", False, 9, 0],  # an outage's
        ["Based on", True, 9, 2],  # cut short by hidden thoughts
        ["<seed:think>It is A, or", True, 9, 16],  # given no room to think
        ["<seed:think>A or C.</seed:think>C", False, 9, 9],
    ]
    Cache(tmp_path).within("replies", model().identity, "remote", 16, GREEDY, 4096).store(
        dict(zip(PROMPTS, stored, strict=True))
    )
    assert texts() == ["A", "I would rather talk of", "B", "B", "B", "C"]
    assert len(api.requests) == 3


def test_thoughts_that_show_only_in_the_total_get_room_and_are_paid_for(api, texts):
    def gemini(body):
        fits = body["max_tokens"] > 300
        reply = completion("B" if fits else "Based on", "stop" if fits else "length")
        reply["usage"] = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 312 if fits else 26}
        return 200, reply

    api.service = gemini
    with metered(Budget()):
        assert texts() == ["B"] * 6
    assert METER.total.reply_tokens == 16 + 6 * 302


REFUSALS = {
    "temperature": lambda body: (400, {"error": {"message": "`temperature` is deprecated for this model."}}),
    "top_p": lambda body: (400, {"error": {"message": "`temperature` and `top_p` cannot both be specified."}}),
    "seed": lambda body: (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"], "input": body}]}),
}


@pytest.mark.parametrize("field", REFUSALS)
def test_only_the_optional_field_that_a_server_refuses_is_left_out(api, model, texts, tmp_path, field):
    api.service = lambda body: field in body and REFUSALS[field](body)
    assert texts(Decoding(0.7, 0.9)) == ["B"] * 6
    assert (len(api.requests), REFUSALS.keys() - api.requests[-1][1].keys()) == (7, {field})
    assert Chat(model(), Cache(tmp_path)).signature_end == f"|without:{field}"


def test_a_field_that_the_user_set_is_not_left_out_and_one_that_was_is_in_the_signature(api, model):
    api.service = lambda body: "temperature" in body and REFUSALS["temperature"](body)
    answers = tertium.score(QUESTIONS[:1], "served", endpoint=api.address)
    assert answers["signature"].str.endswith("|without:temperature").all()
    with pytest.raises(InputError, match="deprecated"):
        tertium.score(QUESTIONS[:1], "served", endpoint=api.address, request={"temperature": 0.2})


@pytest.mark.parametrize(
    "service",
    [
        lambda body: (400, {"error": f"Bad input: {prompt_of(body)!r}, from {body['user']} at /t0ken-in-path/v1"}),
        lambda body: (404, {"error": {"metadata": {"raw": json.dumps({"message": prompt_of(body)})}}}),
        lambda body: (200, completion("Lorem ipsum.")),
    ],
)
def test_an_error_quotes_no_question_reply_or_secret(api, service):
    api.service, address = service, api.address.replace("/v1", "/t0ken-in-path/v1")
    questions = QUESTIONS[:10].assign(context=[f"Die Großmutter kaufte {n} Äpfel." for n in range(10)])
    with pytest.raises(InputError) as raised:
        tertium.score(questions, "served", endpoint=address, request={"user": "secret-of-the-request"})
    private = ("mutter", "pfel", *questions["question"], "Lorem", "t0ken", "secret-of")
    assert [text for text in private if text in str(raised.value)] == []
