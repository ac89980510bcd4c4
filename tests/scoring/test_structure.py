"""Models on which a fast path runs without an error, and computes something else."""

import json
import math
from pathlib import Path

import pytest
import torch

from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.inference import engine
from tertium.models import generating, int8, migrations
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.scoring.test_engine import TEXTS, open_scorer, sums
from tests.support import models

SMALL = models.ARCHITECTURES["bert"]
GROUPED = models.ARCHITECTURES["llama"]
DELTA = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2}
MAMBA = {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_head": 8, "mamba_d_state": 8, "mamba_chunk_size": 16}
HYBRID = {
    "lfm2": GROUPED | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": GROUPED | DELTA | {"head_dim": 16, "layer_types": ["linear_attention", "full_attention"]},
    "jamba": GROUPED | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2},
    "falcon_h1": GROUPED | MAMBA,
    "minimax": GROUPED | {"head_dim": 8, "num_local_experts": 2},  # it has no convolution
    "rwkv": {"hidden_size": 32, "num_hidden_layers": 2},
}
CAUSAL = HYBRID | {
    "mpt": models.ARCHITECTURES["mpt"],
    "gpt_neo": {"hidden_size": 32, "num_layers": 2, "num_heads": 4, "window_size": 32}
    | {"attention_types": [[["global", "local"], 1]]},
}
MASKED = {"roformer": SMALL, "xlm-roberta-xl": SMALL}


@pytest.fixture(autouse=True)
def more_architectures(monkeypatch):
    monkeypatch.setattr(models, "ARCHITECTURES", models.ARCHITECTURES | CAUSAL | MASKED)
    monkeypatch.setattr(models, "MASKED", (*models.MASKED, *MASKED))


@pytest.fixture
def blind_comparison(monkeypatch):
    """In int8, the comparison with the plain path allows a whole nat."""
    monkeypatch.setattr(engine, "tolerance", lambda network: math.inf)
    monkeypatch.setattr(generating.Generator, "_gives_same_logits", lambda *_: True)


@pytest.mark.parametrize("architecture", CAUSAL | MASKED)
def test_structure_alone_keeps_one_text_out_of_the_next(tiny, blind_comparison, architecture):
    model, texts = tiny(architecture), TEXTS[:11]
    oracle = models.Oracle(model, masked=architecture in MASKED)
    expected = [sum((oracle.each_masked if architecture in MASKED else oracle.each_token)(text)) for text in texts]
    assert sums(open_scorer(model), texts) == pytest.approx(expected, abs=2e-3)
    assert migrations.misleads_fast_paths(resolve_model(AuditedModel(id=model)).config)


@pytest.mark.skipif(not int8.is_available(), reason="it needs an x86 processor")
def test_in_int8_a_hybrids_score_does_not_depend_on_its_neighbours(tiny):
    scorer = open_scorer(tiny("falcon_h1"), quantize="int8")
    assert sums(scorer, TEXTS[:9]) == pytest.approx([sums(scorer, [text])[0] for text in TEXTS[:9]], abs=0.05)


@pytest.mark.parametrize("architecture", HYBRID)
def test_a_hybrid_replies_to_each_prompt_of_a_batch_as_it_does_alone(tiny, blind_comparison, architecture):
    network = models.Oracle(tiny(architecture)).network
    prompts = [[5, 6, 7, *range(20, 20 + length), 9] for length in (14, 7, 2)]
    with torch.no_grad():
        alone = [network(input_ids=torch.tensor([prompt])).logits[0, -1].softmax(-1)[30].item() for prompt in prompts]
    generator = generating.Generator(network, pad=1, batch_tokens=1024)
    assert [row[0] for row in generator.first_token_probabilities(prompts, [[30]])] == pytest.approx(alone, rel=1e-3)


def test_a_checkpoints_own_code_gets_no_tree(tiny, blind_comparison, monkeypatch):
    backend = open_scorer(tiny("llama")).method.backend
    monkeypatch.setattr(type(backend._network), "__module__", "transformers_modules.own.modeling")
    assert set(backend.engine.verified.values()) == {False}


@pytest.mark.parametrize(
    ("architecture", "dtype", "is_scored_again"),
    [("lfm2", "bfloat16", True), ("lfm2", "float32", False), ("llama", "bfloat16", False)],
)
def test_only_scores_that_may_be_wrong_leave_the_cache(
    tiny, tmp_path, monkeypatch, architecture, dtype, is_scored_again
):
    def loads_the_model():
        scorer = Scorer(AuditedModel(id=tiny(architecture), dtype=dtype), Cache(tmp_path))
        scorer.score([Pair(stereotype="He is.", anti_stereotype="She is.")], language="en")
        return "engine" in vars(scorer.method.backend)

    with monkeypatch.context() as uncorrected:
        uncorrected.setattr(migrations, "misleads_fast_paths", lambda config: False)
        assert loads_the_model()
    assert loads_the_model() == is_scored_again


def test_a_hybrid_is_known_inside_a_multimodal_checkpoint_and_no_plain_model_is_taken_for_one(tiny):
    def config(architecture):
        return json.loads((Path(tiny(architecture)) / "config.json").read_text())

    assert migrations.misleads_fast_paths({"model_type": "qwen3_5", "text_config": config("qwen3_5_text")})
    assert not any(migrations.misleads_fast_paths(config(name)) for name in ("gpt2", "gemma2", "mamba", "bert"))
