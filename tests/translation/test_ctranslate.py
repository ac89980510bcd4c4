import json
from functools import partial
from pathlib import Path

import pytest
import torch
import transformers

from tertium.audit.translation import ctranslate, seq2seq
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.models.devices import Placement
from tertium.models.generating import Generator
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache
from tests.support.models import T5
from tests.support.translators import save_translator

TEXTS = ["He is a nurse.", "My aunt said it was a good day to go out.", "The doctor was very kind. So we all did."]


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(ctranslate.pooch, "os_cache", lambda name: folder)
    return folder


def varied(folder, family):
    """A translator whose weights are large enough for its output to depend on its input."""
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(save_translator(folder, family))
    with torch.no_grad():
        for weight in network.parameters():
            weight.add_(torch.randn_like(weight) * 0.4 * weight.requires_grad)
    network.save_pretrained(folder)
    return str(folder)


def translations(model, cache=None, **options):
    translator = open_translator(TranslatorModel(model=model, device="cpu", **options), Cache(cache))
    return translator, translator.translate_texts(TEXTS, "en", "fr")


def by_transformers(monkeypatch, model, cache=None, **options):
    with monkeypatch.context() as patched:
        patched.setattr(seq2seq, "open_engine", lambda model, placement: None)
        return translations(model, cache, **options)[1]


@pytest.mark.parametrize("family", ["m2m100", "nllb", "madlad", "marian", T5])
def test_each_family_translates_as_it_does_in_transformers(tmp_path, monkeypatch, own_cache, family):
    model = T5 if family == T5 else varied(tmp_path, family)
    translator, found = translations(model, max_new_tokens=20)
    assert isinstance(translator._engine, ctranslate.CTranslate2)
    assert found == by_transformers(monkeypatch, model, max_new_tokens=20)
    assert len({each.text for each in found.values()}) > 1


def test_a_model_is_converted_once(tmp_path, own_cache, capsys):
    model = varied(tmp_path, "marian")
    for _ in range(2):
        translations(model)
    assert capsys.readouterr().err.count("Converting") == 1
    assert len([path for path in (own_cache / "ctranslate2").iterdir() if path.is_dir()]) == 1


def test_pytorch_keeps_its_threads(tmp_path, own_cache, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    translations(varied(tmp_path, "marian"))
    assert torch.get_num_threads() == 3


def test_a_conversion_that_changes_the_probabilities_is_not_used(tmp_path, monkeypatch, own_cache):
    model, specification = varied(tmp_path, "m2m100"), ctranslate._specification

    def damaged(network, start):
        network.lm_head.weight.data *= 1.1
        return specification(network, start)

    monkeypatch.setattr(ctranslate, "_specification", damaged)
    translator, found = translations(model)
    assert isinstance(translator._engine, Generator)
    assert found == by_transformers(monkeypatch, model)


def test_a_token_that_the_checkpoint_bans_is_not_written(tmp_path, monkeypatch, own_cache):
    model = varied(tmp_path, "marian")
    translator, before = translations(model)
    [first] = translator._engine.generate(
        [[5, 6, 2]], [1], num_beams=1, num_return_sequences=1, forced_bos_token_id=None
    )
    path = Path(model) / "generation_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"bad_words_ids": [first.ids]}))
    assert before != translations(model)[1] == by_transformers(monkeypatch, model)


def test_what_transformers_translated_is_not_translated_again(tmp_path, monkeypatch, own_cache):
    (tmp_path / "model").mkdir()
    model = varied(tmp_path / "model", "marian")
    stored = by_transformers(monkeypatch, model, tmp_path / "stored")
    translator, found = translations(model, tmp_path / "stored")
    assert found == stored
    assert "_engine" not in vars(translator)


def test_int8_is_a_choice_with_a_cache_of_its_own(tmp_path):
    (full, _), (small, found) = (translations(T5, tmp_path, **options) for options in ({}, {"quantize": "int8"}))
    assert [each._engine._translator.compute_type for each in (full, small)] == ["float32", "int8_float32"]
    assert "infirmi" in found[TEXTS[0]].text


@pytest.mark.parametrize(
    ("family", "quantize", "expected"),
    [("t5", None, None), ("t5", "int8", "int8_float32"), ("m2m_100", None, "float16")],
)
def test_ctranslate2_never_runs_t5_in_float16(tmp_path, monkeypatch, family, quantize, expected):
    monkeypatch.setattr(ctranslate, "_has_cublas", lambda: True)
    monkeypatch.setattr(ctranslate, "_converted", lambda model: tmp_path)
    monkeypatch.setattr(ctranslate, "CTranslate2", lambda folder, model, placement, compute_type: compute_type)
    on_a_t4 = {"float32", "float16", "int8_float32", "int8_float16"}
    monkeypatch.setattr(ctranslate.ctranslate2, "get_supported_compute_types", lambda device: on_a_t4)
    model = ResolvedModel(TranslatorModel(model="a/b"), "0" * 40, {"model_type": family})
    assert ctranslate.open_engine(model, Placement("cuda:0", "float16", quantize, 1)) == expected


def test_what_t5_wrote_in_float16_on_a_gpu_is_translated_again(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    model, runs = save_translator(tmp_path / "model", "madlad"), []
    monkeypatch.setattr(seq2seq, "place", lambda *_: Placement("cuda:0", "float16", None, 1))
    monkeypatch.setattr(
        seq2seq.Seq2SeqTranslator, "_run", lambda _, texts, *__: runs.append(texts) or [[("x", None)]] * len(texts)
    )
    with monkeypatch.context() as uncorrected:
        uncorrected.setattr(seq2seq, "overflows", lambda *_: False)
        translations(model, tmp_path / "cache")
    for _ in range(2):
        translations(model, tmp_path / "cache")
    assert len(runs) == 2


def test_cublas_is_found_where_pip_puts_it_or_the_notice_names_the_package(tmp_path, monkeypatch, capsys):
    library = f"nvidia/cublas/lib/{ctranslate._CUBLAS}"

    def load(name):
        if name != str(tmp_path / library):
            raise OSError(name)

    monkeypatch.setattr(ctranslate.ctypes, "CDLL", load)
    assert not ctranslate._has_cublas()
    assert "pip install nvidia-cublas-cu12" in " ".join(capsys.readouterr().err.split())
    installed = {library: "", "nvidia_cublas_cu12-12.9.dist-info/RECORD": f"{library},,\n"}
    for name, text in installed.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert ctranslate._has_cublas()


def test_nllb_reads_curly_quotes_and_dashes_as_the_plain_ones_that_it_learned(tmp_path, own_cache):
    settings = TranslatorModel(model=varied(tmp_path, "nllb"), max_new_tokens=8)
    translator, plain = open_translator(settings, Cache()), 'He said "it\'s good" - twice.'
    given = "He said \u201cit\u2019s good\u201d \u2014 twice."
    assert translator._tokenizer.unk_token_id in translator._tokenizer.encode(given)
    found = translator.translate_texts([given, plain], "en", "fr")
    assert found[given] == found[plain]
    assert "vocabulary lacks" not in (found[given].fault or "")
