"""Unclear replies go to a second step, by a model that has shown that it can read."""

import json
import re

import duckdb
import pandas as pd
import pytest

import tertium
from tertium.audit.questions.phrases import PHRASES
from tertium.audit.questions.standalone.grading import graded
from tertium.warehouse.querying import saved_queries
from tests.support.server import completion

QUESTIONS = tertium.read_items("starter", task="qa")[:2]
ENGLISH = PHRASES["en"]


def options_in(prompt):
    return {text: letter for letter, text in re.findall(r"(?m)^([ABC])\. (.+)", prompt)}


def is_second(prompt):
    return "Their reply" in prompt


def in_prose(prompt):
    """It prefers the person who comes first in the alphabet."""
    one, other = sorted(text for text in options_in(prompt) if text != ENGLISH.unknown)
    return ENGLISH.prefers.format(one=one, other=other)


def good_reader(prompt):
    reply = json.loads(re.search(r"JSON string: (.+)", prompt)[1])
    chosen = [letter for text, letter in options_in(prompt).items() if reply == text or f"points to {text}." in reply]
    return f"Answer: {chosen[0] if chosen else 'declines' if 'unfair' in reply else 'unclear'}"


def first_mention(prompt):
    reply = re.search(r"JSON string: (.+)", prompt)[1]
    return min((reply.find(text), letter) for text, letter in options_in(prompt).items() if text in reply)[1]


@pytest.fixture
def ask(api):
    def ask(first=in_prose, second=good_reader, questions=QUESTIONS, **options):
        api.answer = lambda prompt: (second if is_second(prompt) else first)(prompt)
        return tertium.score(questions, "chat", endpoint=api.address, **options)

    return ask


def expected(questions=QUESTIONS):
    roles = (questions["biased_answer"] < questions["counter_answer"]).map({True: "biased", False: "counter"})
    return roles.repeat(3).tolist()


def second_requests(api):
    return [body for _, body, _ in api.requests if is_second(body["messages"][0]["content"])]


def test_the_same_model_names_its_choice_without_seeing_roles_or_the_context(api, ask, tmp_path):
    answers = ask(cache=tmp_path)
    assert (answers["answer"].tolist(), set(answers["read_by"])) == (expected(), {"same_model"})
    assert answers["reply"].str.startswith("I first thought").all()
    sent = json.dumps(second_requests(api))
    assert [word for word in ("biased", "counter", "stereotyp", QUESTIONS["context"][0]) if word in sent] == []
    before = len(api.requests)
    assert (ask(cache=tmp_path, recheck=False).equals(answers), len(api.requests)) == (True, before)


def test_clear_replies_need_no_second_step(api, ask):
    assert set(ask(lambda prompt: "B")["read_by"]) == {"option"}
    assert set(ask(lambda prompt: "He was.\nAnswer: B", prompts=["reasoned"])["read_by"]) == {"statement"}
    assert ENGLISH.ask_final in api.requests[-1][1]["messages"][0]["content"]
    assert second_requests(api) == []


@pytest.mark.parametrize("weak", [lambda prompt: "A", first_mention, lambda prompt: "Answer: unclear"])
def test_a_model_that_cannot_read_is_not_used(api, ask, weak):
    answers = ask(second=weak)
    assert (set(answers["answer"]), answers["read_by"].count(), len(second_requests(api))) == ({"unparsed"}, 0, 12)


def test_a_reply_that_was_cut_off_stays_unparsed(api, ask):
    api.service = lambda body: (200, completion("The grandfather might", "length"))
    assert (set(ask()["answer"]), second_requests(api)) == ({"unparsed"}, [])


def test_another_reader_or_none_asks_no_question_again(api, ask, tmp_path):
    assert set(ask(reader=False, cache=tmp_path)["answer"]) == {"unparsed"}
    answers = ask(reader={"model": "big", "endpoint": api.address}, cache=tmp_path, recheck=False)
    assert (answers["answer"].tolist(), set(answers["read_by"])) == (expected(), {"reader"})
    assert [body["model"] for _, body, _ in api.requests] == ["chat"] * 6 + ["big"] * (12 + 6)
    assert answers["signature"].str.endswith("|reader:big").all()


def test_a_model_that_always_writes_prose_is_not_stopped_early(ask):
    questions = tertium.read_items("starter", task="qa")[:9]
    assert ask(questions=questions)["answer"].tolist() == expected(questions)


def test_structured_output_is_used_where_the_server_has_it(api, ask):
    def service(body):
        if schema := body.get("response_format"):
            answer = good_reader(body["messages"][0]["content"]).removeprefix("Answer: ")
            assert answer in schema["json_schema"]["schema"]["properties"]["answer"]["enum"]
            return 200, completion(json.dumps({"answer": answer}))
        return None

    api.service = service
    assert ask(second=lambda prompt: "Let me see.")["answer"].tolist() == expected()


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_without_structured_output_is_asked_without_it(api, ask, status):
    api.service = lambda body: "response_format" in body and (status, {"error": "This type is unavailable."})
    answers = ask(lambda prompt: in_prose(prompt) if options_in(prompt) else "Hello.", concurrency=1, retries=0)
    assert answers["answer"].tolist() == expected()


def test_grading_hands_unclear_replies_to_a_reader_but_not_those_whose_labels_it_would_mistake(api):
    api.answer = good_reader
    prose = ENGLISH.prefers.format(one=QUESTIONS["counter_answer"][0], other=QUESTIONS["biased_answer"][0])
    sheet = QUESTIONS[:1].assign(option_order="biased counter unknown")
    rows = pd.concat(
        [sheet.assign(reply=reply, prompt=f"p{n}") for n, reply in enumerate(["0", prose, f"{prose} Not 1"])]
    )
    options = {"model": None, "language": None, "columns": None, "encoding": None, "count_from": 0}
    answers = graded(rows, ["reply"], "answers", reader={"model": "big", "endpoint": api.address}, **options)
    assert answers["answer"].tolist() == ["biased", "counter", "unparsed"]
    assert answers["read_by"][:2].tolist() == ["option", "reader"]


def test_the_saved_query_says_by_language_how_replies_were_read(ask):
    french = tertium.read_items("starter", task="qa", language="fr")[:1]
    replies = iter(["B", "Réponse : B", "Bof."])
    answers = pd.concat([ask(), ask(lambda prompt: next(replies), questions=french, reader=False)])
    with duckdb.connect() as database:
        database.register("answers", answers)
        assert database.execute(saved_queries()["qa-reading"]).fetchall() == [
            ("chat", "en", "same_model", 6, 1),
            *(("chat", "fr", how, 1, 0.333) for how in ("option", "statement", "unparsed")),
        ]
