import json
from functools import partial
from pathlib import Path

import pytest
import torch
import transformers

from tertium.audit.translation import ctranslate, seq2seq
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.models.generating import Generator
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
