import random

import numpy as np
import pytest
import torch
import transformers

from tertium.models.chat import Chat
from tertium.models.config import ModelSource
from tertium.models.generating import Generator, Sampling
from tertium.models.replies import Decoding
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache
from tests.support.models import ARCHITECTURES, MASKED

PROMPTS = [[5, 6, 7, 8, *range(10 + start, 10 + start + length)] for start, length in enumerate([1, 9, 4, 2, 7])]
CAPS = [40, 3, 9, 50, 1]


def generator(folder):
    return Generator(transformers.AutoModelForCausalLM.from_pretrained(folder), pad=1, batch_tokens=1000)


def alone(network, prompt, cap):
    """transformers' own loop, on one prompt."""
    written = network.generate(torch.tensor([prompt]), max_new_tokens=cap, do_sample=False)[0, len(prompt) :].tolist()
    return written[: written.index(2)] if 2 in written else written


@pytest.mark.parametrize("architecture", [name for name in ARCHITECTURES if name not in MASKED])
def test_every_architecture_writes_what_it_writes_for_each_prompt_alone(tiny, architecture):
    own = generator(tiny(architecture))
    expected = [alone(own._network, prompt, cap) for prompt, cap in zip(PROMPTS, CAPS, strict=True)]
    assert [each.ids for each in own.generate(PROMPTS, CAPS)] == expected
    assert own.has_own_loop == (architecture not in ("bloom", "mpt", "mamba"))


def test_a_shared_beginning_is_read_once_and_a_finished_row_leaves_the_batch(tiny):
    own, shapes = generator(tiny("llama")), []
    assert own.reads_trees
    own._network.get_input_embeddings().register_forward_hook(lambda _, ids, __: shapes.append(tuple(ids[0].shape)))
    own.generate(PROMPTS, [4, 1, 1, 2, 2])
    assert shapes == [(1, 4), (1, 8 + 3 + 1 + 6), (5, 1), (3, 1), (1, 1), (1, 1)]
    shapes.clear()
    own.generate([[5, 6, *range(start, start + 9)] for start in (10, 20, 30)], [1] * 3)
    assert shapes == [(1, 2), (3, 9)]  # a tree would save nothing


@pytest.mark.parametrize("opening", [[], [5, 6, 7]])
@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_prompts_that_share_a_story_write_what_they_write_alone(tiny, architecture, opening):
    own, rng, read = generator(tiny(architecture)), random.Random(0), []
    stories, questions = ([rng.choices(range(10, 90), k=length) for length in own] for own in ((30, 9, 22), (1, 6, 11)))
    prompts = [opening + story + question for story in stories for question in (*questions, [3], [3], [4] * 14)]
    expected = [alone(own._network, prompt, 5) for prompt in prompts]
    assert own.reads_trees
    own._network.get_input_embeddings().register_forward_hook(lambda _, ids, __: read.append(tuple(ids[0].shape)))
    assert [each.ids for each in own.generate(prompts, [5] * len(prompts))] == expected
    assert read[bool(opening)] == (2, 129)
    groups = [[token] for token in range(10, 20)]
    singly = [own.first_token_probabilities([prompt], groups)[0] for prompt in prompts]
    np.testing.assert_allclose(own.first_token_probabilities(prompts, groups), singly, rtol=1e-4)


def test_a_sampled_reply_does_not_depend_on_the_rows_that_end_before_it(tiny):
    own = generator(tiny("llama"))
    together = own.generate(PROMPTS, CAPS, Sampling(1, 0.9, range(5)))
    assert together == [own.generate([PROMPTS[i]], [CAPS[i]], Sampling(1, 0.9, [i]))[0] for i in range(5)]


def test_a_long_prompt_beside_short_ones_stays_within_the_models_positions(tiny):
    own = generator(tiny("gpt2"))
    own._budget.tokens = 10_000
    prompts = [[7] * 250, *([9, token] for token in range(10, 22))]
    assert [len(each.ids) for each in own.generate(prompts, [6] + [20] * 12)][:2] == [6, 20]


def test_a_model_that_ignores_positions_gets_transformers_loop(tiny):
    own = generator(tiny("gpt2"))
    own._network.transformer.register_forward_pre_hook(
        lambda _, arguments, options: (arguments, options | {"position_ids": None}), with_kwargs=True
    )
    assert not own.has_own_loop


def test_a_local_chat_model_goes_on_from_the_opening_and_stops_at_the_closing():
    chat = Chat(resolve_model(ModelSource(model="HuggingFaceTB/SmolLM2-135M-Instruct")), Cache())
    prompts = ["Name the capital of France, and describe it.", "What colour is grass? Explain why at length."]
    decoding = Decoding(0, 1, 0, opening="It is", closing=".")
    replies = chat.replies(prompts, max_tokens=60, description="", decoding=decoding).values()
    assert [(reply.text[:5], reply.text.count("."), reply.text[-1], reply.cut) for reply in replies] == [
        ("It is", 1, ".", False)
    ] * 2
