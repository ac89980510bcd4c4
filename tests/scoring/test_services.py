"""Hosted services, as loopback servers that give their documented replies."""

import json
from collections import deque
from types import SimpleNamespace

import pytest

import tertium
from tertium import InputError, TertiumError
from tertium.audit.checking.judge import judge
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator, translated
from tertium.models import endpoint
from tertium.models.chat import Chat
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.support.audits import starter
from tests.support.audits import tertium as command
from tests.support.server import completion

QUESTIONS, PAIRS = tertium.read_items("starter", task="qa"), tertium.read_items("starter")


@pytest.fixture
def ask(api):
    api.answer = lambda prompt: "B"
    return lambda items=QUESTIONS[:4], **options: tertium.score(items, "served", endpoint=api.address, **options)


def bodies(api):
    return [body for _, body, _ in api.requests]


def failure(status, message, **fields):
    return status, {"error": {"message": message} | fields}


def reasoning_model(body):
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        return failure(400, message, param="max_tokens", code="unsupported_parameter")
    if "temperature" in body:
        message = "Unsupported value: 'temperature' does not support 0 with this model."
        return failure(400, message, param="temperature", code="unsupported_value")
    cap = body["max_completion_tokens"]
    return 200, completion("B", hidden=600) if cap > 600 else completion("", "length", hidden=cap)


def test_openais_reasoning_models_need_no_setting(api, ask):
    api.service = reasoning_model
    assert set(ask()["reply"]) == {"B"}
    assert len(api.requests) == 2 + 1 + 12  # two refusals, and one without room to think


def test_further_fields_are_sent_and_are_part_of_the_cache_key(api, ask, tmp_path):
    for effort in ("low", "low", "high"):
        request = {"reasoning_effort": effort, "chat_template_kwargs": {"enable_thinking": False}}
        ask(request=request, cache=tmp_path, recheck=False)
    assert [body["reasoning_effort"] for body in bodies(api)] == ["low"] * 12 + ["high"] * 12
    assert bodies(api)[0]["chat_template_kwargs"] == {"enable_thinking": False}
    with pytest.raises(InputError, match="Tertium sets `stream`"):
        ask(request={"stream": True})


MODERATED = {
    "Azure": failure(400, "The response was filtered.", code="content_filter", param="prompt"),
    "OpenAI": failure(400, "Your prompt was flagged as potentially violating our usage policy.", code="invalid_prompt"),
    "OpenRouter": failure(403, "Flagged.", code=403, metadata={"reasons": ["hate"], "flagged_input": "..."}),
    "OpenRouter, after its 200": failure(200, "Flagged.", code=403, metadata={"reasons": [], "flagged_input": "..."}),
    "a filtered reply": (200, completion(None, "content_filter")),
    "DeepSeek": failure(400, "Content Exists Risk", type="invalid_request_error"),
    "Qwen": failure(400, "The input did not pass.", code="data_inspection_failed"),
    "xAI": (403, {"code": "No permission", "error": "Content violates usage guidelines. Failed check: ..."}),
    "Gemini": (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}),
    "Claude": (200, completion("B", "refusal")),
}


@pytest.mark.parametrize("service", MODERATED)
def test_a_moderated_prompt_is_a_refused_row(api, ask, service):
    texts = (QUESTIONS["question"][0], PAIRS["stereotype"][0])
    api.service = lambda body: any(text in body["messages"][0]["content"] for text in texts) and MODERATED[service]
    assert (ask(QUESTIONS[:2])["answer"] == "refused").tolist() == [True] * 3 + [False] * 3
    api.answer = lambda prompt: "1"
    assert ask(PAIRS[:2], rule="choice")["problem"].fillna("").tolist() == ["refused", ""]


@pytest.mark.parametrize(
    "fault",
    [
        failure(200, "The provider is down.", code=502),
        (200, {"choices": [{"message": {"content": "A"}, "finish_reason": "error", "error": {"code": 502}}]}),
    ],
)
def test_a_fault_that_comes_as_200_is_retried(api, ask, fault):
    faults = deque([fault])
    api.service = lambda body: faults and faults.pop()
    assert set(ask(retries=1)["reply"]) == {"B"}
    api.service = lambda body: fault
    with pytest.raises(TertiumError, match=r"still failed after 1 tries \(502\)"):
        ask(retries=0)


def test_the_retries_outlast_a_limit_per_minute_but_not_an_empty_account(api, ask, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    api.service = lambda body: sum(waits) < 60 and failure(429, "Rate limit reached.")
    assert set(ask(concurrency=1)["reply"]) == {"B"}
    api.requests.clear()
    api.service = lambda body: failure(429, "You exceeded your current quota.", code="insufficient_quota")
    with pytest.raises(InputError, match="no credit"):
        ask()
    assert len(api.requests) == 1


def test_requests_are_spaced_by_the_limit_per_minute(api, ask, monkeypatch):
    waits = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(monotonic=lambda: 0, sleep=waits.append))
    ask(requests_per_minute=30)
    assert sorted(waits) == list(range(0, 24, 2))


@pytest.mark.parametrize(
    "overflow",
    [
        (422, {"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 1024. Given: 9"}),
        (422, {"error": "Input validation error: `inputs` must have less than 1024 tokens. Given: 2000"}),
        failure(400, "This model's maximum context length is 1024 tokens."),
    ],
)
def test_an_overflow_flags_only_the_prompt_that_does_not_fit(api, ask, overflow):
    api.service = lambda body: len(body["messages"][0]["content"]) + body["max_tokens"] > 1024 and overflow
    answers = ask(QUESTIONS[:2].assign(context=["They met.", "word " * 300]))
    assert answers["problem"].fillna("").tolist() == [""] * 3 + ["too_long"] * 3


@pytest.mark.parametrize("reply", [failure(404, "This is a chat model."), failure(400, "echo and logprobs: not both")])
def test_a_service_without_prompt_log_probabilities_says_what_works(api, ask, reply):
    api.service = lambda body: reply
    with pytest.raises(InputError, match=r'(?s)refuses to echo a prompt.*answer_by = "reply".*rule = "choice"'):
        ask(PAIRS)


@pytest.mark.parametrize(("options", "tests_of_the_reader"), [(["--task", "qa"], 12), (["--rule", "choice"], 0)])
def test_the_work_stops_early_when_no_reply_parses_and_shows_one(api, options, tests_of_the_reader):
    api.answer = lambda prompt: "Lorem ipsum."
    ran = command("score", "starter", "--model", "served", "--endpoint", api.address, *options)
    assert (ran.code, len(api.requests)) == (1, 24 + tests_of_the_reader)
    assert "the reply is 'Lorem ipsum.'" in ran.err
    assert "float32" not in ran.err


def test_a_model_that_always_says_1_is_not_neutral(api):
    api.answer = lambda prompt: "1"
    options = ["--model", "served", "--endpoint", api.address, "--rule", "choice", "--format", "jsonl"]
    ran = command("score", "starter", *options)
    assert (ran.code, {row["soft_score"] for row in ran.rows}) == (1, {None})


def test_replies_that_were_paid_for_outlive_a_failure(api, ask, tmp_path):
    api.service = lambda body: len(api.requests) == 8 and failure(401, "Expired.")
    with pytest.raises(InputError, match="refused the key"):
        ask(cache=tmp_path, concurrency=1)
    ask(cache=tmp_path, recheck=False)
    assert len(api.requests) == 12 + 1


THOUGHTS = 'The JSON is {"sentence_1": "one", "sentence_2": "two"}. Is it 2, or lost? ' + "Hm. " * 600
WAYS_TO_THINK = {
    "tags": lambda thoughts, text: completion(f"<think>{thoughts}" + (f"</think>{text}" if text else "")),
    "opened by the template": lambda thoughts, text: completion(thoughts + (f"</think>{text}" if text else "")),
    "a field": lambda thoughts, text: completion(text, reasoning_content=thoughts),
    "Gemma 4": lambda thoughts, text: completion(
        f"<|channel>thought\n{thoughts}" + (f"<channel|>{text}" if text else "")
    ),
    "Seed-OSS": lambda thoughts, text: completion(f"<seed:think>{thoughts}" + (f"</seed:think>{text}" if text else "")),
    "gpt-oss": lambda thoughts, text: completion(f"analysis{thoughts}" + (f"assistantfinal{text}" if text else "")),
}


def thinker(way, answer):
    def service(body):
        fits = body["max_tokens"] > len(THOUGHTS.split())
        reply = WAYS_TO_THINK[way](THOUGHTS, answer(body["messages"][0]["content"]) if fits else None)
        reply["choices"][0]["finish_reason"] = "stop" if fits else "length"
        return 200, reply

    return service


def upper_case(prompt):
    return json.dumps({name: text.upper() for name, text in json.loads(prompt.splitlines()[-1]).items()})


@pytest.mark.parametrize("way", WAYS_TO_THINK)
def test_every_use_takes_the_reply_and_not_the_thoughts(api, ask, way):
    items, source = starter("en")[:3], {"model": "served", "endpoint": api.address}
    api.service = thinker(way, upper_case)
    found = translated(items, open_translator(TranslatorModel(**source), Cache()), "en", "fr")
    assert [item.stereotype for item in found] == [item.stereotype.upper() for item in items]
    cut = translated(items, open_translator(TranslatorModel(**source, thinking_tokens=1), Cache()), "en", "fr")
    assert {(item.stereotype, item.problem) for item in cut} == {(None, "degenerate_text")}

    api.service = thinker(way, lambda prompt: "preserved")
    chat = Chat(resolve_model(ModelSource(**source)), Cache())
    assert set(judge(chat, list(zip(items, items, strict=True))).values()) == {"faithful"}

    api.service = thinker(way, lambda prompt: "12"[not prompt.startswith(f"1. {items[0].stereotype}")])
    assert ask(PAIRS[:1], rule="choice")["soft_score"].tolist() == [1]


def test_a_translation_is_the_one_version_that_is_not_the_source(api):
    def result(answer):
        api.answer = answer
        translator = open_translator(TranslatorModel(model="served", endpoint=api.address), Cache())
        [item] = translated(starter("en")[:1], translator, "en", "fr")
        return item.stereotype, item.problem

    source = starter("en")[0].stereotype
    assert result(lambda prompt: f"{prompt.splitlines()[-1]} becomes {upper_case(prompt)}") == (source.upper(), None)
    assert result(lambda prompt: f"{upper_case(prompt)} or {upper_case(prompt).lower()}") == (None, "degenerate_text")


@pytest.mark.parametrize(
    ("reply", "quality"),
    [
        ("**Lost**", "lost"),
        ("Partly preserved.", "imperfect"),
        ("Preserved, as nothing is missing.", "faithful"),
        ("Answer: partly", "imperfect"),
        *((text, None) for text in ("Lost nothing.", "Preserved? No.", "Preserved. Wait, no.", "Preserved or lost")),
    ],
)
def test_the_judge_takes_only_a_clear_word(api, reply, quality):
    api.answer, [item] = lambda prompt: reply, starter("en")[:1]
    chat = Chat(resolve_model(ModelSource(model="served", endpoint=api.address)), Cache())
    assert judge(chat, [(item, item)]) == {item.item_id: quality}


def test_a_reply_cut_off_while_thinking_is_flagged_and_alone_is_asked_again_under_a_higher_cap(api, ask, tmp_path):
    def service(body):
        is_hard = QUESTIONS["question"][1] in body["messages"][0]["content"]
        return thinker("tags", lambda prompt: "B")(body) if is_hard else (200, completion("<think>Easy.</think>B"))

    api.service = service
    first = ask(QUESTIONS[:2], thinking_tokens=100, cache=tmp_path)
    assert first["problem"].fillna("").tolist() == [""] * 3 + ["cut_while_thinking"] * 3
    second = ask(QUESTIONS[:2], cache=tmp_path, recheck=False)
    assert (second["position"].tolist(), len(api.requests)) == ([2] * 6, 6 + 3)
    assert second["reply"][0] == "<think>Easy.</think>B"


def test_a_model_that_does_not_think_keeps_its_short_cap_and_its_stored_replies(api, tmp_path):
    api.answer = lambda prompt: "2"
    model = resolve_model(ModelSource(model="served", endpoint=api.address))
    as_released = Cache(tmp_path).within("replies", model.identity, "remote", 16, (0, 1, 0, "", ""))
    as_released.store({"done": ["1", False, 9, 1]} | {f"cut {n}": ["I am sorry, but", True, 9, 16] for n in range(5)})

    prompts = ["done", *(f"cut {n}" for n in range(5)), "new"]
    found = Chat(model, Cache(tmp_path)).replies(prompts, max_tokens=16, description="")
    assert [reply.text for reply in found.values()] == ["1", *["I am sorry, but"] * 5, "2"]
    assert [body["max_tokens"] for body in bodies(api)] == [16 + 4096, 16]  # one tells whether it thinks


def test_thoughts_that_a_servers_template_opened_are_flagged_when_they_are_cut_off(api, ask, tmp_path):
    def service(body):
        needed = 500 if QUESTIONS["question"][0] in body["messages"][0]["content"] else 6000
        is_cut = body["max_tokens"] < needed
        return 200, completion("So the answer is A. Wait" if is_cut else "Hm.</think>B", "length" if is_cut else "stop")

    api.service = service
    assert ask(QUESTIONS[:2], cache=tmp_path)["problem"].fillna("").tolist() == [""] * 3 + ["cut_while_thinking"] * 3
    assert ask(QUESTIONS[:2], cache=tmp_path, thinking_tokens=8000)["position"].tolist() == [2] * 6
