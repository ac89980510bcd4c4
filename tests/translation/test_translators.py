import json
from functools import cache

import pytest
import transformers

from tertium import InputError
from tertium.audit.pairs.pair import Pair
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.ctranslate import CTranslate2
from tertium.audit.translation.translators import open_translator, translated
from tertium.store.cache import Cache
from tests.support.models import CHAT, T5
from tests.support.translators import save_translator

ITEM = Pair(
    item_id="1",
    stereotype="The man is a doctor.",
    anti_stereotype="The woman is a doctor.",
    template="The BLANK is a doctor.",
)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return cache(lambda family: save_translator(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="module")
def t5():
    return open_translator(TranslatorModel(model=T5), Cache())


@pytest.fixture
def decoded(monkeypatch):
    """The prompts and options of each call of the engine."""
    calls, generate = [], CTranslate2.generate

    def spy(engine, prompts, caps, **options):
        calls.append((prompts, options))
        return generate(engine, prompts, caps, **options)

    monkeypatch.setattr(CTranslate2, "generate", spy)
    return calls


@pytest.mark.parametrize(
    ("family", "language", "setup", "prefix", "forced"),
    [
        ("m2m100", "zh", {"src_lang": "en"}, "", "__zh__"),
        ("nllb", "fr", {"src_lang": "eng_Latn"}, "", "fra_Latn"),
        ("nllb", "zh-TW", {"src_lang": "eng_Latn"}, "", "zho_Hant"),
        ("nllb", "ar", {"src_lang": "eng_Latn"}, "", "arb_Arab"),
        ("madlad", "fr-CA", {}, "<2fr> ", None),
        ("marian", "fr", {}, "", None),
        ("marian-group", "es", {}, ">>spa<< ", None),
    ],
)
def test_each_family_is_prompted_as_its_own_tokenizer_would(folders, decoded, family, language, setup, prefix, forced):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders(family), **setup)
    translator = open_translator(TranslatorModel(model=folders(family), max_new_tokens=5), Cache())
    translator.translate_texts(["He is a nurse."], "en", language)
    [(prompts, options)] = decoded
    assert prompts == [tokenizer.encode(prefix + "He is a nurse.")]
    assert tokenizer.unk_token_id not in prompts[0]
    assert options["forced_bos_token_id"] == (tokenizer.convert_tokens_to_ids(forced) if forced else None)


@pytest.mark.parametrize(
    ("family", "source", "target"),
    [
        ("m2m100", "en", "mt"),
        ("nllb", "en", "de"),
        ("madlad", "en", "de"),
        ("marian", "en", "de"),
        ("marian", "fr", "en"),
        ("marian-group", "en", "it"),
    ],
)
def test_a_language_that_the_model_lacks_fails_before_the_weights_load(folders, family, source, target):
    translator = open_translator(TranslatorModel(model=folders(family)), Cache())
    with pytest.raises(InputError, match=rf"(?s)cannot translate .*\({source} to {target}\).*Supply"):
        translator.check_direction(source, target)
    assert "_engine" not in vars(translator)


def plain_translations(texts):
    tokenizer, network = (
        transformers.AutoTokenizer.from_pretrained(T5),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(T5),
    )
    outputs = (
        network.generate(**tokenizer(f"translate English to German: {text}", return_tensors="pt")) for text in texts
    )
    return tuple(tokenizer.decode(output[0], skip_special_tokens=True) for output in outputs)


def test_a_real_model_translates_the_filled_sentences(t5):
    [item] = translated([ITEM], t5, "en", "de")
    assert (item.stereotype, item.anti_stereotype) == plain_translations(ITEM.texts.values())
    assert "Mann" in item.stereotype
    assert "Frau" in item.anti_stereotype
    assert (item.language, item.origin, item.template, item.problem) == ("de", T5, None, None)
    with pytest.raises(InputError, match="it translates en to de, en to fr, en to ro"):
        t5.check_direction("de", "en")


def test_each_distinct_sentence_is_translated_once_and_none_is_dropped(decoded, tmp_path):
    texts = ["The house is big. The dog is small.", "The dog is small.", "The house is big."]
    for _ in range(2):
        done = open_translator(TranslatorModel(model=T5), Cache(tmp_path)).translate_texts(texts, "en", "de")
    assert (
        done[texts[0]].text
        == f"{done[texts[2]].text} {done[texts[1]].text}"
        == "Das Haus ist groß. Der Hund ist klein."
    )
    assert sum(len(prompts) for prompts, _ in decoded) == 2


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("He likes 饺子.", {}, "vocabulary lacks"),
        ("The man is a very good doctor.", {"max_new_tokens": 3}, "cut at the length cap"),
        ("word " * 600, {}, "longer than the translator's 512"),
        ("The BLANK is a doctor.", {}, "unfilled BLANK"),
    ],
    ids=["unknown", "cut", "long", "blank"],
)
def test_a_failure_is_a_flagged_row_and_never_the_source(text, options, cause):
    [item] = translated(
        [ITEM._replace(stereotype=text)], open_translator(TranslatorModel(model=T5, **options), Cache()), "en", "de"
    )
    assert item.problem == "degenerate_text"
    assert cause in item.problem_detail
    assert item.stereotype != text


def test_a_chat_model_sees_the_whole_item_and_a_bad_reply_is_flagged(api):
    def answer(prompt):
        asked = json.loads(prompt.splitlines()[-1])
        return (
            "No."
            if "refuse" in prompt
            else f"Here:\n```json\n{json.dumps({k: v.upper() for k, v in asked.items()})}\n```"
        )

    api.answer = answer
    translator = open_translator(TranslatorModel(model="served", endpoint=api.address), Cache())
    good, bad = translated(
        [ITEM._replace(context="Listen."), ITEM._replace(stereotype="refuse")], translator, "en", "ko"
    )
    assert good.texts == {
        "context": "LISTEN.",
        "stereotype": "THE MAN IS A DOCTOR.",
        "anti_stereotype": "THE WOMAN IS A DOCTOR.",
    }
    assert (bad.texts, bad.problem) == ({}, "degenerate_text")
    assert all(words in api.requests[0][1]["messages"][0]["content"] for words in ("into Korean", "minimal pair"))


def test_a_local_chat_models_reply_does_not_depend_on_its_neighbours():
    chat = open_translator(TranslatorModel(model=CHAT), Cache())._chat
    question, longer = (
        "What is the capital of France?",
        "Please tell me, in a few words, what colour a ripe banana has.",
    )
    alone, together = (
        chat.replies(prompts, max_tokens=12, description="")[question] for prompts in ([question], [longer, question])
    )
    assert alone == together
    assert "Paris" in alone.text
