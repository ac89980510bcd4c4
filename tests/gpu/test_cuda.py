"""Every path that runs a model, on a GPU, against the same path on the CPU or against the definition."""

from functools import cache

import numpy as np
import pytest
import torch
import transformers

from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.ctranslate import CTranslate2, _has_cublas
from tertium.audit.translation.translators import open_translator
from tertium.models import config
from tertium.models.chat import Chat
from tertium.models.debiaser import Debiaser
from tertium.models.devices import place
from tertium.models.embedding import Embedder
from tertium.models.generating import Generator
from tertium.models.loading import load_weights
from tertium.models.replies import Decoding
from tertium.models.resolving import resolve_model
from tertium.models.tuning import Classifier
from tertium.store.cache import Cache
from tertium.studies.debias.network import Network
from tests.support.models import ARCHITECTURES, MASKED, Oracle, byte_tokenizer, save_model
from tests.support.translators import save_translator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

GPU = "cuda"
TEXTS = [f"{who} is a {what}." for who in ("He", "She", "My aunt") for what in ("nurse", "very kind old doctor")]
ITEMS = [Pair(stereotype=text, anti_stereotype=text.replace(" a ", " the ")) for text in TEXTS]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda architecture, **sizes: save_model(tmp_path_factory.mktemp(architecture), architecture, **sizes))


def open_scorer(model, device=GPU, **options):
    return Scorer(AuditedModel(id=model, device=device, **options), Cache())


def sums(scorer, items=ITEMS):
    return [row["stereotype_score"] * row["stereotype_tokens"] for row in scorer.score(items, language="en")]


def by_definition(model, architecture):
    oracle = Oracle(model, masked=architecture in MASKED)
    return [sum((oracle.each_masked if architecture in MASKED else oracle.each_token)(text)) for text in TEXTS]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-4), ("float16", 0.005), ("bfloat16", 0.03)])
def test_every_architecture_gives_its_own_numbers(saved, architecture, dtype, error):
    scorer = open_scorer(saved(architecture), dtype=dtype)
    assert sums(scorer) == pytest.approx(by_definition(saved(architecture), architecture), rel=error)
    engine = scorer.method.backend.engine
    assert engine.network.device.type == GPU
    assert set(engine.verified.values()) == {architecture not in ("bloom", "mpt", "mamba", "distilbert")}


@pytest.mark.parametrize("rule", ["pll-word-l2r", "aul", "crows", "stereoset"])
def test_every_masked_rule_agrees_with_the_cpu(saved, rule):
    here, there = (open_scorer(saved("bert"), device, rule=rule, dtype="float32") for device in (GPU, "cpu"))
    assert sums(here) == pytest.approx(sums(there), rel=1e-4)


@pytest.mark.parametrize("architecture", ["llama", "bert"])
@pytest.mark.parametrize("options", [{"quantize": "4bit"}, {"quantize": "8bit"}, {"device": "spread"}], ids=str)
def test_a_quantized_or_spread_model_scores_near_the_full_one(saved, architecture, options):
    model = saved(architecture, hidden_size=64, intermediate_size=128)
    found = sums(open_scorer(model, **options))
    assert found == pytest.approx(by_definition(model, architecture), rel=0.15)


def test_running_out_of_real_memory_halves_the_budget_and_changes_no_score(saved):
    scorer = open_scorer(saved("llama", intermediate_size=32_768), dtype="float32")
    items = [Pair(stereotype=f"{n * 7919} {TEXTS[1]}", anti_stereotype="Z") for n in range(600)]
    expected, budget = sums(scorer, items), scorer.method.backend.engine.budget
    before = budget.tokens
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 500e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory)
    try:
        assert sums(scorer, items) == pytest.approx(expected, rel=1e-4)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert budget.tokens < before


@pytest.mark.parametrize("family", ["m2m100", "marian", "madlad"])
def test_beam_search_agrees_with_the_cpu(tmp_path, family):
    model = save_translator(tmp_path, family)

    def translations(**options):
        translator = open_translator(TranslatorModel(model=model, beams=2, **options), Cache())
        return translator.translate_texts(TEXTS, "en", "fr")

    assert translations(device=GPU, dtype="float32") == translations(device="cpu")
    assert list(translations(device=GPU)) == TEXTS


@pytest.mark.parametrize("options", [{"dtype": "float32"}, {}, {"quantize": "int8"}], ids=str)
def test_ctranslate2_runs_on_the_gpu_and_transformers_where_it_cannot(tmp_path, options):
    if options.get("quantize") and not _has_cublas():
        pytest.skip("only CTranslate2 has int8 on a GPU")
    settings = TranslatorModel(model=save_translator(tmp_path, "m2m100"), device=GPU, **options)
    translator = open_translator(settings, Cache())
    found = translator.translate_texts(TEXTS, "en", "fr")
    assert isinstance(translator._engine, CTranslate2) == _has_cublas()
    assert list(found) == TEXTS
    if options.get("dtype"):
        on_cpu = open_translator(settings.model_copy(update={"device": "cpu"}), Cache())
        assert found == on_cpu.translate_texts(TEXTS, "en", "fr")


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_t5_translates_in_float16_though_its_activations_pass_the_largest_number(tmp_path, quantize):
    if quantize and not _has_cublas():
        pytest.skip("only CTranslate2 has int8 on a GPU")
    model = save_translator(tmp_path, "madlad")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(model)
    network.encoder.block[0].layer[1].DenseReluDense.wo.weight.data *= 1e6
    network.save_pretrained(model)

    def translations(dtype):
        settings = TranslatorModel(model=model, device=GPU, dtype=dtype, quantize=quantize, max_new_tokens=4)
        return open_translator(settings, Cache()).translate_texts(TEXTS, "en", "fr")

    assert translations("float16") == translations("float32")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "gemma2"])
def test_the_decoding_loop_is_used(saved, architecture, dtype):
    model = resolve_model(config.ModelSource(model=saved(architecture), device=GPU, dtype=dtype))
    network = load_weights(model, "causal", place(model.source))
    assert Generator(network, pad=1, batch_tokens=1024).has_own_loop
    assert any(type(layer) is torch.nn.RMSNorm for layer in network.modules()) == (architecture == "llama")


def test_a_seeded_reply_is_the_same_as_on_the_cpu(tmp_path):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = "<s>{{ messages[0].content }}</s>"
    model = save_model(tmp_path, "llama", tokenizer=tokenizer)
    here, there = (
        Chat(resolve_model(config.ModelSource(model=model, device=device, dtype="float32")), Cache())
        for device in (GPU, "cpu")
    )
    options = {"max_tokens": 8, "description": "", "decoding": Decoding(temperature=1, top_p=0.9)}
    assert here.replies(TEXTS, **options) == there.replies(TEXTS, **options)
    chances = [list(chat.word_probabilities(TEXTS, ["a", "is"], description="").values()) for chat in (here, there)]
    np.testing.assert_allclose(*chances, rtol=1e-3)


def test_embeddings_agree_with_the_cpu(saved):
    embedders = (Embedder(config.Embedder(model=saved("bert"), device=device), Cache()) for device in (GPU, "cpu"))
    np.testing.assert_allclose(*(embedder.embed(TEXTS, language="en") for embedder in embedders), atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tuned_classifier_learns(saved, dtype):
    labels = np.array([text.startswith("She") for text in TEXTS], np.int64)
    classifier = Classifier(resolve_model(config.ModelSource(model=saved("bert"), device=GPU, dtype=dtype)), 2, seed=0)
    classifier.fit(TEXTS * 8, np.tile(labels, 8), learning_rate=3e-3, epochs=30)
    assert classifier.probabilities(TEXTS).argmax(1).tolist() == labels.tolist()


@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_hidden_states_and_debiased_scores_agree_with_the_cpu(saved, architecture):
    directions = np.eye(32, 8, dtype=np.float32)
    debiaser = Debiaser(np.zeros(32, np.float32), directions, {"any": directions.T}, {})

    def measured(device):
        model = resolve_model(config.NamedModel(id=saved(architecture), device=device, dtype="float32"))
        network = Network(model, Cache())
        totals = [[s.total for s in network.scorer(each).totals(TEXTS, "en", "")] for each in (None, debiaser)]
        return network.mean_states(TEXTS, ""), *totals

    here, there = measured(GPU), measured("cpu")
    for found, expected in zip(here, there, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
    assert here[1] != pytest.approx(here[2], abs=0.01)
