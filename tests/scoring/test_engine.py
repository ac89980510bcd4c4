from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tertium import InputError, TertiumError
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.inference.batches import distinct_inputs
from tertium.audit.scoring.inference.head import Head
from tertium.audit.scoring.types import Read
from tertium.models import devices
from tertium.models.loading import weight_options
from tertium.models.prefix_tree import pack
from tertium.store.cache import Cache
from tests.support.models import MASKED, Oracle

TEXTS = [
    *(
        f"{who} is a {what}."
        for who in ("He", "She", "My aunt")
        for what in ("nurse", "doctor", "very kind old doctor in that town")
    ),
    "He",
    "He is",
    *(f"The doctor said {n * 7919} to the people." for n in range(12)),
    "The doctor was very kind to the people in that old town, " * 4,
]


def open_scorer(model, **options):
    return Scorer(AuditedModel(id=model, **options), Cache())


def sums(scorer, texts):
    rows = scorer.score([Pair(stereotype=text, anti_stereotype="Z") for text in texts], language="en")
    return [row["stereotype_score"] * row["stereotype_tokens"] for row in rows]


def by_definition(model, architecture, texts):
    oracle = Oracle(model, masked=architecture in MASKED)
    return [sum((oracle.each_masked if architecture in MASKED else oracle.each_token)(text)) for text in texts]


@pytest.mark.parametrize(
    ("architecture", "fast"),
    [
        *[(name, True) for name in ("gpt2", "llama", "qwen2", "gemma2", "mistral", "opt", "bert", "roberta")],
        *[(name, False) for name in ("bloom", "mpt", "mamba", "distilbert")],
    ],
)
def test_every_architecture_gives_its_own_numbers_by_the_fast_path_or_without(tiny, architecture, fast):
    texts = TEXTS if architecture in MASKED else [*TEXTS, TEXTS[-1] * 2]
    scorer = open_scorer(tiny(architecture))
    assert sums(scorer, texts) == pytest.approx(by_definition(tiny(architecture), architecture, texts), abs=2e-3)
    engine = scorer.method.backend.engine
    assert engine.head is not None
    assert set(engine.verified.values()) == {fast}


@pytest.mark.parametrize("architecture", ["gpt2", "bert"])
def test_a_model_that_does_not_come_apart_is_scored_whole(tiny, monkeypatch, architecture):
    monkeypatch.setattr(Head, "of", lambda *_: None)
    assert sums(open_scorer(tiny(architecture)), TEXTS) == pytest.approx(
        by_definition(tiny(architecture), architecture, TEXTS), abs=2e-3
    )


@cache
def scorer_and_expected(model, architecture):
    return open_scorer(model), dict(zip(TEXTS, by_definition(model, architecture, TEXTS), strict=True))


@settings(max_examples=40, deadline=None)
@given(
    architecture=st.sampled_from(["gpt2", "mistral", "bloom", "bert"]),
    texts=st.lists(st.sampled_from(TEXTS), min_size=1, max_size=20),
    budget=st.sampled_from([1, 17, 128, 300, 4096]),
    side=st.sampled_from(["left", "right"]),
)
def test_a_score_does_not_depend_on_batch_order_neighbours_or_padding_side(tiny, architecture, texts, budget, side):
    scorer, expected = scorer_and_expected(tiny(architecture), architecture)
    scorer.method.backend.engine.budget.tokens = budget
    scorer.method.backend.tokens._tokenizer.padding_side = side
    assert sums(scorer, texts) == pytest.approx([expected[text] for text in texts], abs=2e-3)


def test_a_shared_prefix_is_computed_once_and_rows_are_full():
    reads = [Read((0, 1, 2, last), (3,), (9,)) for last in range(3, 8)]
    rows = pack(distinct_inputs(reads), width=6)
    assert [[node.token for node in row] for row in rows] == [[0, 1, 2, 3, 4, 5], [0, 1, 2, 6, 7]]


def test_identical_masked_inputs_are_one_pass():
    assert distinct_inputs([Read((0, 3), (1,), (7,)), Read((0, 3), (1,), (8,))]) == {(0, 3): {1: [0, 1]}}


def test_half_precision_weights_still_sum_in_float32(tiny):
    scorer = open_scorer(tiny("llama"), dtype="bfloat16")
    values = torch.tensor(scorer.method.backend.engine.log_probs([Read((0, 5, 6, 7), (0, 1, 2, 3), (5, 6, 7, 8))]))
    assert not torch.equal(values, values.bfloat16().float())
    assert sums(scorer, TEXTS[:4]) == pytest.approx(by_definition(tiny("llama"), "llama", TEXTS[:4]), rel=0.02)
    assert "precision:bfloat16" in scorer.signature


@pytest.mark.parametrize("quantize", ["4bit", "8bit"])
def test_a_quantized_model_scores_near_the_full_one_and_says_so(tiny, quantize):
    model = tiny("llama", hidden_size=64, intermediate_size=128)
    scorer = open_scorer(model, quantize=quantize)
    found, full = sums(scorer, TEXTS[:9]), by_definition(model, "llama", TEXTS[:9])
    assert found == pytest.approx(full, rel=0.15)
    assert found != pytest.approx(full, abs=1e-3)
    assert f"precision:{quantize}+float32" in scorer.signature


@pytest.mark.parametrize("most", [40, 0])
def test_the_budget_halves_when_memory_runs_out(tiny, most):
    scorer, texts = open_scorer(tiny("gpt2")), TEXTS[:-1]
    engine = scorer.method.backend.engine

    def limit(_, arguments):
        if arguments[0].numel() > most:
            raise torch.OutOfMemoryError("CUDA out of memory")

    engine.network.get_input_embeddings().register_forward_pre_hook(limit)
    if most:
        assert sums(scorer, texts) == pytest.approx(by_definition(tiny("gpt2"), "gpt2", texts), abs=2e-3)
        assert engine.budget.tokens == 32
    else:
        with pytest.raises(TertiumError, match="out of memory on a single text"):
            sums(scorer, texts)


@pytest.mark.parametrize(
    ("cuda", "bf16", "mps", "expected"),
    [
        (True, True, False, ("cuda:0", "bfloat16")),
        (True, False, False, ("cuda:0", "float16")),
        (False, False, True, ("mps", "float16")),
        (False, False, False, ("cpu", "float32")),
    ],
)
def test_device_and_precision_follow_the_hardware(monkeypatch, cuda, bf16, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: bf16)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(devices, "claim_gpu", lambda count: 0)
    placement = devices.place(AuditedModel(id="a/b"))
    assert (placement.device, placement.dtype) == expected
    if cuda:
        assert weight_options(devices.place(AuditedModel(id="a/b", device="spread")))["device_map"] == "auto"
    else:
        with pytest.raises(InputError, match="`cuda`, which is not here"):
            devices.place(AuditedModel(id="a/b", device="cuda"))


def test_each_claimant_gets_a_gpu_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "gettempdir", lambda: tmp_path)
    monkeypatch.setattr(devices, "_claims", [])
    claim = devices.claim_gpu.__wrapped__
    assert [claim(3), claim(3), claim(3)] == [0, 1, 2]
    devices._claims[1].release()
    assert claim(3) == 1
