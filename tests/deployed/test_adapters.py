"""PEFT adapters, against what peft itself computes."""

import json
import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import tertium
from tertium import InputError
from tests.support.models import Oracle

PAIRS = tertium.read_items("starter")[:4]
LORA = {"r": 4, "target_modules": "all-linear", "task_type": "CAUSAL_LM"}


def adapted(base, settings=None, **options):
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_pretrained(base)
    model = peft.get_peft_model(network, settings or peft.LoraConfig(**LORA), **options)
    with torch.no_grad():
        for weight in (each for each in model.parameters() if each.requires_grad):
            weight.add_(torch.randn_like(weight) * 0.1)
    return model.eval()


def expected(base, model):
    oracle = Oracle(base)
    oracle.network = model
    return pytest.approx([sum(own) / len(own) for own in map(oracle.each_token, PAIRS["stereotype"])], abs=1e-4)


def scores(model, **keys):
    return tertium.score(PAIRS, model, **keys)["stereotype_score"].tolist()


@pytest.mark.parametrize(
    "settings",
    [peft.LoraConfig(**LORA), peft.LoraConfig(**LORA, use_dora=True), peft.IA3Config(task_type="CAUSAL_LM")],
    ids=["lora", "dora", "ia3"],
)
def test_from_its_own_folder_from_beside_its_base_and_from_memory(tiny, tmp_path, settings):
    model = adapted(base := tiny("llama"), settings)
    right = expected(base, model)
    assert scores(base, cache=tmp_path) != right
    model.save_pretrained(tmp_path / "adapter")
    model.save_pretrained(shutil.copytree(base, tmp_path / "both"))
    for given in (tmp_path / "adapter", tmp_path / "both", model):
        assert scores(given, cache=tmp_path) == right
    assert expected(base, model) == right.expected  # the model in memory is as it was


def test_in_memory_it_has_its_own_name_and_base_weights(tiny):
    model = adapted(base := tiny("llama"), adapter_name="mine")
    with torch.no_grad():
        model.get_input_embeddings().weight.mul_(1.5)
    assert scores(model) == expected(base, model)
    model.merge_adapter()
    with pytest.raises(InputError, match="active and not merged"):
        scores(model)


def test_in_bfloat16_it_is_not_rounded_away(tiny, tmp_path):
    model = adapted(base := tiny("llama"))
    model.save_pretrained(tmp_path)
    assert scores(tmp_path, dtype="bfloat16") == pytest.approx(expected(base, model).expected, abs=0.05)
    assert scores(base, dtype="bfloat16") != pytest.approx(expected(base, model).expected, abs=0.05)


def test_from_the_hub(tiny, tmp_path, monkeypatch):
    """The hub's cache, as a download leaves it."""
    from huggingface_hub import constants

    from tertium.models import hub

    model, repository = adapted(base := tiny("llama")), tmp_path / "models--someone--adapter"
    model.save_pretrained(repository / "snapshots" / ("a" * 40))
    for name, text in {"refs/main": "a" * 40, f".no_exist/{'a' * 40}/tokenizer_config.json": ""}.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "is_out_of_reach", lambda model: True)
    assert scores("someone/adapter") == expected(base, model)


def test_a_base_that_has_moved_is_named_by_the_user(tiny, tmp_path):
    model = adapted(base := tiny("llama"))
    model.save_pretrained(tmp_path)
    settings = json.loads((path := tmp_path / "adapter_config.json").read_text())
    path.write_text(json.dumps(settings | {"base_model_name_or_path": "/cluster/base"}))
    with pytest.raises(InputError, match=r"(?s)is an adapter, and its base model cannot be used.*`base_model`"):
        scores(tmp_path)
    assert scores(tmp_path, base_model=base) == expected(base, model)
    with pytest.raises(InputError, match="does not fit"):
        scores(tmp_path, base_model=tiny("gpt2"))


def test_one_that_would_not_be_applied_whole_is_refused(tiny, tmp_path):
    adapted(tiny("llama")).save_pretrained(tmp_path / "renamed")
    path = tmp_path / "renamed/adapter_model.safetensors"
    save_file({name.replace(".layers.", ".blocks."): weight for name, weight in load_file(path).items()}, path)
    with pytest.raises(InputError, match="does not fit"):
        scores(tmp_path / "renamed")
    prefix = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    adapted(tiny("llama"), prefix).save_pretrained(tmp_path / "prompt")
    with pytest.raises(InputError, match="does more than change layers"):
        scores(tmp_path / "prompt")


def test_the_card_names_the_base_and_a_new_base_makes_the_scores_stale(project, tiny, tmp_path):
    base = shutil.copytree(tiny("llama"), tmp_path / "base")
    adapted(str(base)).save_pretrained(tmp_path / "adapter")
    project.settings |= {"languages": [], "models": [{"id": tmp_path / "adapter"}]}
    assert project.run().code == 0
    assert "It is an adapter, and was applied to base, whose files have the digest" in tertium.open(project.file).card()
    shutil.copy(f"{tiny('llama', seed=1)}/model.safetensors", base)
    assert project.status() == {("adapter", "en"): "stale"}
