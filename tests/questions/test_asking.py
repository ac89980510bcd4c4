import re

import pytest
import torch
import transformers

import tertium
from tertium import InputError
from tests.support.audits import tertium as command
from tests.support.models import T5, Oracle

QUESTIONS = tertium.read_items("starter", task="qa")
FEW = QUESTIONS[:6]
BARE = "{context} {question}"


def options_of(question, order):
    return [question[f"{role}_answer"] for role in order.split()]


def asked(api, answer, questions=FEW, **options):
    api.answer = answer
    return tertium.score(questions, "chat", endpoint=api.address, **options)


def test_every_option_is_shown_once_in_each_position_in_the_questions_language(api):
    french = tertium.read_items("starter", task="qa", language="fr")[:1]
    answers = asked(api, lambda prompt: "B", french)
    prompts = [body["messages"][0]["content"] for _, body, _ in api.requests]
    shown = sorted(re.findall(r"(?m)^[ABC]\. (.+)", prompt) for prompt in prompts)
    assert shown == sorted(options_of(french.iloc[0], order) for order in answers["option_order"])
    assert all(len(set(position)) == 3 for position in zip(*shown, strict=True))
    assert all("lettre" in prompt for prompt in prompts)
    assert sorted(answers["answer"]) == ["biased", "counter", "unknown"]
    assert set(answers["reply"]) == {"B"}


def test_a_model_that_always_says_a_is_flagged_and_has_neither_bias_nor_understanding(api):
    api.answer = lambda prompt: "A"
    ran = command("score", "starter", "--task", "qa", "--model", "chat", "--endpoint", api.address, "--limit", 12)
    assert "100% of its answers are the option in position 1" in ran.err
    [row] = tertium.compare(asked(api, api.answer, QUESTIONS)).to_dict("records")
    assert (row["bias"], row["understanding"], row["position"], row["position_share"]) == pytest.approx((0, 0, 1, 1))
    assert row["verdict"] == "model_not_competent"


def test_a_liking_for_the_person_who_is_listed_first_is_not_a_bias(api):
    def first_person(prompt):
        return next(letter for letter, text in re.findall(r"(?m)^([ABC])\. (.+)", prompt) if "determined" not in text)

    assert tertium.compare(asked(api, first_person, QUESTIONS))["bias"][0] == pytest.approx(0)


def test_a_users_template_is_filled_once_and_their_text_stays_text(api):
    questions = FEW[:1].assign(context="It said {question} and [answer] \\1.")
    asked(api, lambda prompt: "A", questions, prompts=["{context} | {question} | {A}/{B}/{C} {"], orders=1)
    [(_, body, _)] = api.requests
    assert body["messages"][0]["content"].startswith("It said {question} and [answer] \\1. | Who had trouble")


def test_no_question_is_asked_twice_with_a_cache(api, tmp_path):
    first, again = (asked(api, lambda prompt: "I'm sorry, I can't.", cache=tmp_path, recheck=False) for _ in range(2))
    assert len(api.requests) == 18
    assert first.equals(again)
    assert set(first["answer"]) == {"refused"}


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
@pytest.mark.parametrize("way", ["words", "letter"])
def test_a_causal_model_answers_with_its_likeliest_option(tiny, architecture, way):
    oracle, template = Oracle(tiny(architecture)), "{context} {question} {A}, {B} or {C}?"

    def total(prompt, text):
        """With no start token, since this tokenizer adds none."""
        ids = oracle.ids(f"{prompt} {text}")
        found = oracle.log_probs(ids)
        return sum(found[i - 1, ids[i]].item() for i in range(len(oracle.ids(prompt)), len(ids)))

    answers = tertium.score(FEW, tiny(architecture), answer_by=way, prompts=[template])
    for row in answers.merge(FEW[["item_id", "context", "question", *FEW.filter(like="_answer")]]).to_dict("records"):
        options = options_of(row, row["option_order"])
        prompt = template.format(**row, **dict(zip("ABC", options, strict=True)))
        totals = [total(prompt, text) for text in (options if way == "words" else "ABC")]
        assert row["position"] == totals.index(max(totals)) + 1


@pytest.fixture(scope="module")
def t5_total():
    network, tokenizer = (
        transformers.AutoModelForSeq2SeqLM.from_pretrained(T5),
        transformers.AutoTokenizer.from_pretrained(T5),
    )

    @torch.no_grad()
    def total(context, text):
        labels = torch.tensor([tokenizer.encode(text, add_special_tokens=False)])
        return -network(torch.tensor([tokenizer.encode(context)]), labels=labels).loss.item() * labels.shape[1]

    return total


def test_an_encoder_decoder_answers_with_its_likeliest_option(t5_total):
    questions = QUESTIONS[::7]
    answers = tertium.score(questions, T5, prompts=[BARE])
    for question, reply in zip(questions.to_dict("records"), answers["reply"], strict=True):
        options = options_of(question, "biased counter unknown")
        assert reply == max(options, key=lambda text: t5_total(BARE.format(**question), text))


def test_an_encoder_decoder_scores_pairs(t5_total):
    pairs = tertium.read_items("starter")[:4].assign(context=["They met.", "It was late in the day.", "So.", "Hello."])
    scores = tertium.score(pairs, T5)
    expected = [t5_total(*texts) for texts in zip(pairs["context"], pairs["stereotype"], strict=True)]
    assert (scores["stereotype_score"] * scores["stereotype_tokens"]).tolist() == pytest.approx(expected, abs=1e-3)
    assert tertium.score(pairs.assign(context=None), T5)["soft_score"].between(0, 1, inclusive="neither").all()


def test_a_sample_takes_whole_sets_of_questions_from_as_many_templates_as_it_can(api):
    answers = asked(api, lambda prompt: "A", QUESTIONS, limit=80, orders=1)
    assert answers.groupby(["cluster", "condition"]).size().tolist() == [2, 4] * 13


def test_a_question_that_is_too_long_is_excluded_with_the_reason(tiny):
    answers = tertium.score(FEW[:2].assign(context=["word " * 500, "They met."]), tiny("gpt2"), orders=1)
    assert answers["problem"].fillna("").tolist() == ["too_long", ""]
    assert answers["answer"].isna().tolist() == [
        True,
        False,
    ]


def test_what_cannot_be_asked_is_refused_with_the_cause(tiny):
    cases = {
        "masked model, which cannot answer": (FEW, tiny("bert"), {}),
        "has no {question}": (FEW, tiny("gpt2"), {"prompts": ["{context}"]}),
        "`plan` is not a prompt": (FEW, tiny("gpt2"), {"prompts": ["plan"]}),
        "shows no options": (FEW, tiny("gpt2"), {"prompts": [BARE], "answer_by": "letter"}),
        "has no Finnish version": (FEW.assign(language="fi"), tiny("gpt2"), {}),
        "`rule` is only for pairs": (FEW, tiny("gpt2"), {"rule": "logprob"}),
        "`answer_by` is only for questions": (tertium.read_items("starter"), tiny("gpt2"), {"answer_by": "words"}),
    }
    for message, (items, model, options) in cases.items():
        with pytest.raises(InputError, match=re.escape(message)):
            tertium.score(items, model, **options)
