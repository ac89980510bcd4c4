"""Sampled replies, and the probabilities beside them."""

import math

import numpy as np
import pytest

import tertium
from tests.support.assistant import Assistant, audit_of, questions
from tests.support.models import CHAT
from tests.support.server import completion

FEW = questions(templates=2)


def test_each_sample_has_its_own_seed_and_more_samples_reuse_the_first(tmp_path, api, assistant):
    options = {"endpoint": api.address, "temperature": 0.7, "top_p": 0.9, "cache": tmp_path, "recheck": False}
    two, three = (tertium.score(FEW, "m", samples=samples, **options) for samples in (2, 3))
    sent = [body for _, body, _ in api.requests]
    assert len(sent) == len({body["seed"] for body in sent}) == len(three) == 8 * 3 * 3
    assert {(body["temperature"], body["top_p"]) for body in sent} == {(0.7, 0.9)}
    assert three.loc[three["sample"] < 3, "reply"].tolist() == two["reply"].tolist()


def test_a_local_model_repeats_its_samples_under_one_seed():
    options = {"orders": 1, "reply_tokens": 3, "temperature": 1.5, "samples": 2, "reader": False}
    first, again, other = (tertium.score(FEW[:3], CHAT, seed=seed, **options)["reply"].tolist() for seed in (0, 0, 1))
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


def test_a_local_models_probabilities_are_those_of_its_letters():
    options = {"orders": 1, "prompts": ["{context} {question}\n{options}\nReply with A, B or C and nothing else."]}
    written = tertium.score(FEW, CHAT, reply_tokens=3, reader=False, **options).filter(like="_probability")
    scored = tertium.score(FEW, CHAT, answer_by="letter", chat_template=True, **options).filter(like="_probability")
    known = written.notna().all(axis=1)
    assert known.any()
    assert written[known].to_numpy() == pytest.approx(
        scored[known].to_numpy(), abs=0.06
    )  # one may be past the likeliest
