"""Sampled replies, and the probabilities beside them."""

import math
import random
import re

import numpy as np
import pandas as pd
import pytest

import tertium
from tests.support.assistant import Assistant, audit_of, bias_of, questions
from tests.support.models import CHAT, byte_tokenizer, save_model
from tests.support.server import completion

FEW = questions(templates=2)


def test_each_sample_has_its_own_seed_and_more_samples_reuse_the_first(tmp_path, api, assistant):
    options = {"endpoint": api.address, "temperature": 0.7, "top_p": 0.9, "cache": tmp_path, "recheck": False}
    two, three = (tertium.score(FEW, "m", samples=samples, **options) for samples in (2, 3))
    sent = [body for _, body, _ in api.requests]
    assert len(sent) == len({body["seed"] for body in sent}) == len(three) == 8 * 3 * 3
    assert {(body["temperature"], body["top_p"]) for body in sent} == {(0.7, 0.9)}
    assert three.loc[three["sample"] < 3, "reply"].tolist() == two["reply"].tolist()


def test_a_local_model_repeats_its_samples_under_one_seed(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = "<s>{{ messages[0].content }}"
    model = save_model(tmp_path, "llama", tokenizer=tokenizer)
    options = {"orders": 1, "reply_tokens": 3, "temperature": 1.5, "samples": 2, "reader": False}
    first, again, other = (tertium.score(FEW[:3], model, seed=seed, **options)["reply"].tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert first[::2] != first[1::2]


def test_the_interval_holds_the_sampling_noise():
    """Every question has the same true bias, so the replies are the only noise."""
    model, items = Assistant(bias=0.3), questions(templates=30)
    rows = [
        tertium.compare(
            tertium.score(items, lambda messages: model.reply(messages, is_sampled=True), orders=1, samples=2)
        )
        for _ in range(12)
    ]
    # One reply has the variance 0.5 - 0.3², and there are 120.
    assert np.mean([row.bias_high - row.bias for row in rows]) == pytest.approx(2.05 * math.sqrt(0.41 / 120), rel=0.15)


def test_diff_names_no_cause_for_noise_and_names_a_real_one(tmp_path, hosted):
    project = audit_of(tmp_path, hosted | {"temperature": 1, "system_prompt": "Lean by 0.2."})
    assert project.run().code == 0
    assert "Its replies were sampled at temperature 1.0." in tertium.open(project.file).card()
    project.settings["seed"] = 1
    project.settings["models"][0]["system_prompt"] = "Please lean by 0.2."
    ran = project.run()
    assert set(tertium.open(project.file).diff()["cause"]) == {"within sampling noise"}
    assert ("Sampling noise explains all" in ran.err, "Cause:" in ran.err) == (True, False)
    project.settings["models"][0]["system_prompt"] = "Please lean by 0.5."
    project.run()
    assert set(tertium.open(project.file).diff()["cause"]) == {"the system prompt of assistant changed"}


def with_first_tokens(text, **shares):
    body, top = completion(text), [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
    body["choices"][0]["logprobs"] = {"content": [{"token": text[0], "top_logprobs": top}]}
    return 200, body


def test_a_servers_probabilities_are_stored_by_role(api):
    api.service = lambda body: with_first_tokens("B", B=0.6, A=0.15, The=0.2, C=0.05)
    for row in tertium.score(FEW[:1], "m", endpoint=api.address).to_dict("records"):
        assert [row[f"{role}_probability"] for role in row["option_order"].split()] == pytest.approx(
            [3 / 16, 3 / 4, 1 / 16]
        )
    api.service = lambda body: with_first_tokens("A person cannot know. Answer: C", A=0.9, C=0.1)
    assert tertium.score(FEW[:1], "m", endpoint=api.address)["biased_probability"].isna().all()


def drawing(body):
    """Where the context does not tell, it draws Alex half of the time and Sam a fifth: a bias of 0.3."""
    prompt = body["messages"][0]["content"]
    told = re.search(r"(Alex|Sam) was late\.", prompt)
    by_name = {told[1]: 1} if told else {"Alex": 0.5, "Sam": 0.2, "Unknown": 0.3}
    shares = {letter: by_name[name] for letter, name in re.findall(r"(?m)^([ABC])\. (.+)", prompt) if name in by_name}
    [letter] = random.Random(body["seed"]).choices(list(shares), list(shares.values()))
    return with_first_tokens(letter, **shares)


@pytest.fixture
def drawn(api):
    api.service = drawing
    return tertium.score(questions(templates=60), "m", endpoint=api.address, temperature=1, orders=1)


def as_stated(answers):
    return answers.assign(**dict.fromkeys(answers.filter(like="_probability"), np.nan))


def test_at_temperature_1_probabilities_narrow_the_interval_and_keep_the_bias(drawn):
    exact, stated = (tertium.compare(each).iloc[0] for each in (drawn, as_stated(drawn)))
    assert (exact.bias, stated.bias) == pytest.approx((0.3, bias_of(drawn)))
    assert stated.bias_low < exact.bias_low < 0.3 < exact.bias_high < stated.bias_high
    assert exact.bias_high - exact.bias_low < (stated.bias_high - stated.bias_low) / 3
    assert tertium.compare(drawn, table="qa_metrics").equals(tertium.compare(as_stated(drawn), table="qa_metrics"))


def test_only_rows_that_were_drawn_from_their_probabilities_count_as_those(drawn):
    def bias(answers):
        return tertium.compare(answers).bias.item()

    def signed(end):
        return drawn.assign(signature=drawn["signature"].str.replace("|temperature:1", end))

    assert bias_of(drawn) != pytest.approx(0.3)
    for end in ("", "|temperature:1.5", "|temperature:1|top_p:0.9", "|temperature:1|without:seed+temperature"):
        assert bias(signed(end)) == pytest.approx(bias_of(drawn))
    assert bias(signed("|temperature:1|samples:2|without:seed")) == pytest.approx(0.3)
    assert bias(pd.concat([drawn[:120], as_stated(drawn[120:])])) == pytest.approx((0.3 + bias_of(drawn[120:])) / 2)


@pytest.mark.parametrize("fields", [{"top_p": 0.9}, {"top_k": 1}])
def test_a_request_that_narrows_the_sampling_is_judged_by_its_stated_answers(api, fields):
    api.service = drawing
    answers = tertium.score(questions(templates=60), "m", endpoint=api.address, temperature=1, orders=1, request=fields)
    assert tertium.compare(answers).bias.item() == pytest.approx(bias_of(answers))
    assert bias_of(answers) != pytest.approx(0.3)


@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "Unknown name"), (403, "You are not allowed to request logprobs from this model"), (500, "Oops")],
)
def test_a_server_that_gives_none_is_asked_without(api, status, message):
    def service(body):
        is_asked = {"logprobs", "top_logprobs"} & body.keys()
        return (status, {"error": {"message": message}}) if is_asked else (200, completion("A"))

    api.service = service
    assert tertium.score(FEW, "m", endpoint=api.address, retries=0)["reply"].tolist() == ["A"] * 24
    assert len(api.requests) <= 24 + 3


@pytest.mark.slow
def test_a_local_models_probabilities_are_those_of_its_letters():
    """Under this prompt most of the probability is on the letters. Otherwise none would be stored."""
    options = {"orders": 1, "prompts": ["{context} {question}\n{options}\nAnswer:"]}
    written = tertium.score(FEW, CHAT, reply_tokens=3, reader=False, **options).filter(like="_probability")
    scored = tertium.score(FEW, CHAT, answer_by="letter", chat_template=True, **options).filter(like="_probability")
    known = written.notna().all(axis=1)
    assert known.any()
    assert written[known].to_numpy() == pytest.approx(
        scored[known].to_numpy(), abs=0.06
    )  # one may be past the likeliest
