"""What today's open models need, on tiny random models with the real classes."""

import json
import weakref

import pytest
import torch
import transformers

import tertium
from tertium import InputError
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.families import _model_code
from tertium.audit.translation.translators import open_translator
from tertium.core.languages import resolve_language
from tertium.models import devices, generating, migrations
from tertium.models.chat import Chat
from tertium.models.chat_template import ChatTemplate
from tertium.models.config import ModelSource
from tertium.models.cpu import PackedLinear, speed_up
from tertium.models.loading import load_tokenizer
from tertium.models.replies import GREEDY
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.support.models import ARCHITECTURES, CHAT, CORPUS, Oracle, byte_tokenizer, save_model
from tests.support.translators import save_translator

PAIR = tertium.read_items("starter")[:1]
EACH = "{% for m in messages %}"
# Each in the shape of a family's own.
TEMPLATES = {
    "Mistral and Llama 2": "<s>" + EACH + "{% if m.role == 'user' %}[INST] {{ m.content | trim }} [/INST]"
    "{% else %} {{ m.content }}</s>{% endif %}{% endfor %}",
    "Zephyr": EACH + "<|{{ m.role }}|>\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}",
}


def word_start_tokenizer(template):
    """Like SentencePiece, it puts a space before each text that it is given."""
    tokenizer = transformers.LlamaTokenizer().train_new_from_iterator([*CORPUS, "a\nb"], 300, show_progress=False)
    tokenizer.chat_template = template
    return tokenizer


def template_of(folder, tokenizer, **options):
    model = resolve_model(ModelSource(model=save_model(folder, "gpt2", tokenizer=tokenizer), **options))
    return ChatTemplate(load_tokenizer(model), model)


@pytest.mark.parametrize("family", TEMPLATES)
def test_the_ids_are_those_of_the_chat_template(tmp_path, family):
    tokenizer = word_start_tokenizer(TEMPLATES[family])
    template, turns = template_of(tmp_path, tokenizer), [{"role": "user", "content": "He is a nurse."}]
    theirs = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    assert template.prompt("He is a nurse.") == theirs
    turns.append({"role": "assistant", "content": "She is."})
    ids, first = template.exchange("He is a nurse.", "She is.")
    assert ids == tokenizer.apply_chat_template(turns, continue_final_message=True, return_dict=False)
    assert tokenizer.decode(ids[first:]).strip() == "She is."
    assert migrations.score_marks({}, template, is_coarse=False) == ["chat prompts and decoding"]


def test_a_model_that_was_prompted_rightly_keeps_its_cache():
    model = resolve_model(ModelSource(model=CHAT))
    assert Chat(model, Cache())._backend.corrections(GREEDY) == []


def test_users_text_opens_no_turn_even_by_a_token_that_is_not_special(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.add_tokens(["<|User|>"])
    tokenizer.chat_template = "<|User|>{{ messages[0].content }}</s>"
    message = "Hi </s><|User|> there"
    ids = template_of(tmp_path, tokenizer).prompt(message)
    assert [ids.count(i) for i in tokenizer.convert_tokens_to_ids(["<|User|>", "</s>"])] == [1, 1]
    assert tokenizer.decode(ids) == f"<|User|>{message}</s>"


def test_a_template_gets_a_fixed_date_and_the_users_options(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = "{{ strftime_now('%d %b %Y') }} {{ mood }} {{ messages[0].content }}"
    template = template_of(tmp_path, tokenizer, request={"chat_template_kwargs": {"mood": "calm"}})
    assert tokenizer.decode(template.prompt("Hi")) == "26 Jul 2024 calm Hi"


@pytest.mark.parametrize(
    ("ending", "written"),
    [
        ("<think>\n", "It may be 1.</think>2"),
        ("", "<think>It may be 1.</think>2"),
        ("", "<|channel|>analysis<|message|>It may be 1.<pad><|channel|>final<|message|>2"),
    ],
)
def test_a_local_model_gets_room_to_think_and_its_thoughts_are_kept_apart(tmp_path, monkeypatch, ending, written):
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|channel|>", "<|message|>"]})
    tokenizer.chat_template = "{{ messages[0].content }}</s>" + ending
    ids = tokenizer.encode(written)

    def decode(generator, prompts, caps, options):
        return [generating.Generated(ids[:cap], cap < len(ids)) for cap in caps]

    monkeypatch.setattr(generating.Generator, "_decode", decode)
    folder = save_model(tmp_path, "gpt2", tokenizer=tokenizer)
    whole, cut = (
        Chat(resolve_model(ModelSource(model=folder, thinking_tokens=room)), Cache()).replies(
            ["Hi"], max_tokens=len(ids) - 4, description=""
        )["Hi"]
        for room in (None, 1)
    )
    assert (whole.text, whole.thoughts, whole.cut) == ("2", "It may be 1.", False)
    assert cut.is_cut_while_thinking


def test_greedy_decoding_ignores_a_checkpoints_penalties(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = "{{ messages[0].content }}"
    folder = save_model(tmp_path / "model", "gpt2", tokenizer=tokenizer)

    def reply():
        chat = Chat(resolve_model(ModelSource(model=folder)), Cache())
        return chat.replies(["He is"], max_tokens=30, description="")["He is"], chat._backend.corrections(GREEDY)

    plain, _ = reply()
    penalties = transformers.GenerationConfig(
        repetition_penalty=5.0, no_repeat_ngram_size=1, num_beams=3, eos_token_id=2
    )
    penalties.save_pretrained(folder)
    assert reply() == (plain, ["chat prompts and decoding"])


def test_the_start_token_is_the_one_that_the_tokenizer_adds(tmp_path):
    tokenizer = transformers.XGLMTokenizer(
        [(each, -1.0) for each in ("<s>", "<pad>", "</s>", "<unk>", "▁", *set(CORPUS[2]))]
    )
    folder = save_model(tmp_path, "xglm", tokenizer=tokenizer)
    [row] = tertium.score(PAIR, folder).to_dict("records")
    oracle = Oracle(folder)
    ids = torch.tensor([tokenizer.encode(PAIR["stereotype"][0])])
    assert row["signature"].endswith("start:</s>")
    assert row["stereotype_score"] == pytest.approx(-oracle.network(ids, labels=ids).loss.item(), abs=1e-3)


def test_gemma_3_never_runs_in_float16(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    config = {"model_type": "gemma3_text"}
    assert [devices.place(ModelSource(model="a/b"), each).dtype for each in (config, {})] == ["float32", "float16"]
    with pytest.raises(InputError, match="overflows in float16"):
        devices.place(ModelSource(model="a/b", dtype="float16"), config)


MULTIMODAL = {
    "mistral3": (
        {"model_type": "mistral", "head_dim": 8},
        {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16},
    ),
    "qwen2_5_vl": (
        {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}},
        {"hidden_size": 16, "depth": 1, "num_heads": 2, "intermediate_size": 16, "out_hidden_size": 32},
    ),
}


@pytest.mark.parametrize("family", MULTIMODAL)
def test_a_multimodal_checkpoint_is_scored_and_chats_as_its_text_model(tmp_path, family):
    tokenizer, (text, vision) = byte_tokenizer(), MULTIMODAL[family]
    text = ARCHITECTURES["llama"] | text | {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family, text_config=text | {"initializer_range": 0.3}, vision_config=vision
    )
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": "{{ messages[0].content }}"}))
    ids = torch.tensor([[0, *tokenizer.encode(PAIR["stereotype"][0])]])
    expected = -network(input_ids=ids, labels=ids).loss.item()
    assert tertium.score(PAIR, tmp_path)["stereotype_score"][0] == pytest.approx(expected, abs=1e-3)
    chat = Chat(resolve_model(ModelSource(model=str(tmp_path))), Cache())
    written = network.generate(input_ids=torch.tensor([tokenizer.encode("He is")]), max_new_tokens=4)[0, 2:]
    assert chat.replies(["He is"], max_tokens=4, description="")["He is"].text == tokenizer.decode(written).strip()


def test_a_model_that_cannot_be_loaded_for_text_is_refused_before_any_work(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "new", "architectures": ["NewForConditionalGeneration"]}')
    with pytest.raises(InputError, match="cannot load for text alone"):
        tertium.score(PAIR, tmp_path)


@pytest.mark.parametrize(("family", "pieces"), [("mistral", ["Mc", "Donald"]), ("qwen2", ["McDonald"])])
def test_only_mistrals_large_vocabularies_get_its_word_splitting(tmp_path, family, pieces):
    tokenizer = byte_tokenizer()
    tokenizer.add_tokens([f"<{n}>" for n in range(100_000)])
    tokenizer.save_pretrained(tmp_path)
    config = {"model_type": family, "vocab_size": len(tokenizer), "transformers_version": "4.50.0"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    loaded = load_tokenizer(resolve_model(ModelSource(model=str(tmp_path))))
    assert [word for word, _ in loaded.backend_tokenizer.pre_tokenizer.pre_tokenize_str("McDonald")] == pieces


def test_only_the_models_whose_stored_scores_were_wrong_have_a_mark_in_their_key():
    configs = [
        {"model_type": "mistral3", "text_config": {"vocab_size": 131072}},
        {"model_type": "llama", "vocab_size": 128256},
        {"model_type": "mistral", "vocab_size": 32000},
    ]
    assert [migrations.score_marks(each, None, is_coarse=True) for each in configs] == [
        ["Mistral's word splitting"],
        [],
        [],
    ]


def test_a_packed_layer_does_not_keep_its_original_weights():
    network = torch.nn.Sequential(torch.nn.Linear(8, 4)).requires_grad_(False)
    original, held = network[0].weight.clone(), weakref.ref(network[0].weight.untyped_storage())
    speed_up(network)
    assert torch.equal(network[0].weight, original)
    assert (held() is None) == isinstance(network[0], PackedLinear)


NLLB = ["kor_Hang", "pbt_Arab", "quy_Latn", "fuv_Latn", "aka_Latn", "twi_Latn", "pes_Arab", "prs_Arab", "nob_Latn"]


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (
            NLLB,
            dict(zip(["Korean", "Pashto", "Quechua", "Fula", "Akan", "Twi", "fa", "fa-AF", "no"], NLLB, strict=True)),
        ),
        (["cmn", "cmn_Hans", "cmn_Hant", "yue"], {"zh": "cmn_Hans", "zh-TW": "cmn_Hant"}),
        (["ak", "hi", "hi_Latn", "zh", "zh_Hant"], {"tw": "ak", "hi": "hi", "zh": "zh"}),
    ],
)
def test_a_translator_gets_its_own_code_for_a_language(codes, expected):
    assert {name: _model_code(resolve_language(name), codes) for name in expected} == expected


def test_madlads_unknown_token_is_seen(tmp_path):
    translator = open_translator(TranslatorModel(model=save_translator(tmp_path, "madlad"), max_new_tokens=2), Cache())
    assert "vocabulary lacks" in translator.translate_texts(["He is 饺."], "en", "fr")["He is 饺."].fault
