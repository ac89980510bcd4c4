"""Checkpoints that were saved quantised, or with weights that transformers would leave out."""

import json
import shutil
import threading

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from tertium import InputError
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.models import architectures, quantized
from tertium.models.loading import loading
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.scoring.test_engine import TEXTS, by_definition, open_scorer, sums

MODELOPT = {"quant_method": "modelopt", "quant_algo": "FP8"}
FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [64, 64]}
PAIRS = [Pair(stereotype="He is.", anti_stereotype="She is.")]


def edited(model, folder, edit, settings=None):
    shutil.copytree(model, folder)
    save_file(edit(load_file(folder / "model.safetensors")), folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | ({"quantization_config": settings} if settings else {})))
    return str(folder)


def in_fp8(scale_name):
    def edit(weights):
        for name in [name for name in weights if name.endswith("_proj.weight")]:
            scale = weights[name].abs().max() / 448
            weights[name] = (weights[name] / scale).to(torch.float8_e4m3fn)
            weights[name.removesuffix("weight") + scale_name] = scale.reshape(1, 1)
        return weights

    return edit


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (MODELOPT, r"a method that transformers lacks \(modelopt\)"),
        ({"bits": 4, "group_size": 64}, "a method that transformers lacks"),  # MLX
        (None, "would leave out, such as .*weight_scale"),  # older ModelOpt says so in a file of its own
        (FP8, "would leave out, such as .*weight_scale"),  # a known method, with another tool's names
    ],
)
def test_weights_without_their_scales_are_refused(tiny, tmp_path, settings, message):
    model = edited(tiny("llama"), tmp_path / "model", in_fp8("weight_scale"), settings)
    with pytest.raises(InputError, match=message):
        sums(open_scorer(model), TEXTS[:1])


def test_stored_scores_of_an_unknown_method_are_not_served(tiny, tmp_path, monkeypatch):
    settings = AuditedModel(id=edited(tiny("llama"), tmp_path / "model", in_fp8("weight_scale"), MODELOPT))
    with monkeypatch.context() as unchecked:
        for name in ("check_method", "check_all_loaded"):
            unchecked.setattr(quantized, name, lambda *_: None)
        Scorer(settings, Cache(tmp_path / "cache")).score(PAIRS, language="en")
    with pytest.raises(InputError, match="modelopt"):
        Scorer(settings, Cache(tmp_path / "cache")).score(PAIRS, language="en")


def test_a_known_method_is_loaded_and_named_and_keeps_its_cache(tiny, tmp_path, monkeypatch):
    model = edited(tiny("llama"), tmp_path / "model", in_fp8("weight_scale_inv"), FP8)
    with monkeypatch.context() as unnamed:
        unnamed.setattr(architectures, "quantization", lambda config: None)
        before = sums(Scorer(AuditedModel(id=model), Cache(tmp_path / "cache")), TEXTS[:4])
    scorer = Scorer(AuditedModel(id=model), Cache(tmp_path / "cache"))
    assert (
        sums(scorer, TEXTS[:4]) == before == pytest.approx(by_definition(tiny("llama"), "llama", TEXTS[:4]), rel=0.03)
    )
    assert "engine" not in vars(scorer.method.backend)
    assert "|precision:fp8+float32|" in scorer.signature


@pytest.mark.parametrize(("bits", "other"), [("4bit", "8bit"), ("8bit", "4bit")])
def test_a_bitsandbytes_checkpoint_is_labelled_as_it_was_saved(tiny, tmp_path, bits, other):
    full = tiny("llama", hidden_size=64, intermediate_size=128)
    open_scorer(full, quantize=bits).method.backend._network.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(full).save_pretrained(tmp_path)
    scorer = open_scorer(str(tmp_path))
    assert sums(scorer, TEXTS[:4]) == pytest.approx(by_definition(full, "llama", TEXTS[:4]), rel=0.15)
    for each in (scorer, open_scorer(str(tmp_path), quantize=bits)):
        assert f"|precision:{bits}+float32|" in each.signature
    with pytest.raises(InputError, match=rf"already quantised \({bits}\)"):
        open_scorer(str(tmp_path), quantize=other)


@pytest.mark.parametrize(
    ("name", "is_refused"),
    [
        ("model.layers.0.self_attn.q_proj.bias", True),
        ("model.layers.0.self_attn.q_proj.lora_A.weight", True),
        ("model.layers.0.self_attn.k_proj.k_scale", False),
        ("model.layers.2.mlp.up_proj.weight", False),  # a layer that predicts further tokens
        ("v_head.summary.weight", False),
    ],
)
def test_only_a_tensor_of_a_layer_that_runs_must_be_loaded(tiny, tmp_path, name, is_refused):
    model = edited(tiny("llama"), tmp_path / "model", lambda weights: weights | {name: torch.ones(32)})
    if is_refused:
        with pytest.raises(InputError, match=name):
            sums(open_scorer(model), TEXTS[:1])
    else:
        assert sums(open_scorer(model), TEXTS[:1]) == sums(open_scorer(tiny("llama")), TEXTS[:1])


def test_a_checkpoint_without_safetensors_is_not_converted_and_downloaded_again(tiny, tmp_path, monkeypatch):
    utils, started = transformers.modeling_utils, []
    torch.save(load_file(f"{tiny('llama')}/model.safetensors"), tmp_path / "pytorch_model.bin")
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(
        utils, "cached_file", lambda _, name, **__: str(tmp_path / name) if name[-4:] == ".bin" else None
    )
    monkeypatch.setattr(utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(utils, "is_offline_mode", lambda: False)
    monkeypatch.setattr(utils, "Thread", lambda **given: started.append(given) or threading.Thread())

    def conversions():
        utils._get_resolved_checkpoint_files("owner/model", None, None, None, {}, False)
        return len(started)

    assert conversions() == 1
    with loading(resolve_model(AuditedModel(id=tiny("llama")))):
        assert conversions() == 1
