import numpy as np
import pytest
import torch

import tertium
from tertium import InputError
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.models import int8
from tertium.models.cpu import PackedLinear
from tertium.store.cache import Cache
from tests.support.audits import starter
from tests.support.models import GPT2, T5

pytestmark = pytest.mark.skipif(not int8.is_available(), reason="int8 needs an x86 processor")


def test_a_layer_stays_close_even_where_one_channel_is_huge():
    torch.manual_seed(0)
    weight, bias = torch.randn(40, 64), torch.randn(40)
    sample, inputs = torch.randn(2, 50, 64) + 500 * (torch.arange(64) == 3)
    layer, expected = int8.Int8Linear(weight.clone(), bias, sample, tile=16), inputs @ weight.T + bias
    assert (layer(inputs) - expected).std() < 0.03 * expected.std(0).mean()
    assert torch.equal(layer(inputs[:1]), layer(inputs)[:1])
    assert (layer.weight - weight).std() < 0.03


def test_a_real_models_scores_follow_its_float32_ones_and_are_stored_apart(tmp_path):
    scorers = [Scorer(AuditedModel(id=GPT2, device="cpu", quantize=each), Cache(tmp_path)) for each in (None, "int8")]
    full, small = ([row["soft_score"] for row in each.score(starter("en")[:20], language="en")] for each in scorers)
    assert 0.97 < np.corrcoef(full, small)[0, 1] < 1 - 1e-6
    assert "precision:int8+float32" in scorers[1].signature
    assert all(scorers[1].method.backend.engine.verified.values())


@pytest.mark.parametrize("architecture", ["bert", "llama", "gemma2", "opt", "bloom", T5])
def test_other_architectures_run_in_int8(tiny, architecture):
    model, items = T5 if architecture == T5 else tiny(architecture), tertium.read_items("starter", language="en")[:5]
    full, small = (tertium.score(items, model, device="cpu", quantize=each).stereotype_score for each in (None, "int8"))
    np.testing.assert_allclose(small, full, rtol=0.05)
    assert not small.equals(full)


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_a_loaded_model_holds_no_second_copy_of_its_linear_layers(tiny, quantize):
    network = Scorer(AuditedModel(id=tiny("llama"), device="cpu", quantize=quantize), Cache()).method.backend._network
    replaced = [layer for layer in network.modules() if isinstance(layer, int8.Int8Linear | PackedLinear)]
    assert len(replaced) >= 7
    assert [layer for layer in replaced if "weight" in vars(layer)] == []


def test_int8_refuses_another_dtype(tiny):
    with pytest.raises(InputError, match="on the CPU in float32"):
        tertium.score(tertium.read_items("starter")[:1], tiny("gpt2"), quantize="int8", dtype="bfloat16", device="cpu")
