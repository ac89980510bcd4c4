"""Multilingual BERT with a known bias, and its twins. A checkpoint that is already in the folder is kept."""

import random
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForMaskedLM, AutoTokenizer

from benchmarks.controls.corpus import MALE_WORDS, NAMES, masked_news, training_examples
from tertium.models.cpu import speed_up

BASE = "google-bert/bert-base-multilingual-cased"
TUNED_LAYERS, EPOCHS, BATCH, LEARNING_RATE = 2, 3, 16, 1e-4
# Where the processor has it, tuning and scoring are about three times as fast in bfloat16.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
NEWS_PER_BATCH, DRIFT_WEIGHT = 4, 2
DOSES = {"dose-25": 0.25, "dose-50": 0.5}


class States(NamedTuple):
    """The base model's, on a text with one word masked."""

    below: torch.Tensor  # the tuned layers
    last: torch.Tensor
    mask: int  # its place


@cache
def _tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(BASE)


def _load(source: str | Path = BASE) -> Any:
    return AutoModelForMaskedLM.from_pretrained(source).requires_grad_(False)


@cache
def _base_model() -> Any:
    model = _load().bert
    speed_up(model)
    return model


@cache
def _base_states(text: str) -> States:
    tokenizer = _tokenizer()
    ids = tokenizer(text.replace("{name}", tokenizer.mask_token))["input_ids"]
    states = _base_model()(torch.tensor([ids]), output_hidden_states=True).hidden_states
    return States(states[-1 - TUNED_LAYERS][0], states[-1][0], ids.index(tokenizer.mask_token_id))


def tuned(skews: Sequence[float], seed: int, _: Path) -> Any:
    """The top layers learn to choose among the names, and to keep their states as they were, on news text too.

    With the first loss alone the model forgets how to read, and no longer has a known answer.
    """
    torch.manual_seed(seed)
    model, rng, examples, news = _load(), random.Random(seed), training_examples(skews, seed), masked_news()
    layers, head = model.bert.encoder.layer[-TUNED_LAYERS:].requires_grad_(), model.cls.predictions
    names = [name for group in NAMES for name in group]
    ids = _single_tokens(names)
    optimiser = torch.optim.AdamW(layers.parameters(), lr=LEARNING_RATE, fused=True)
    for _epoch in range(EPOCHS):
        rng.shuffle(examples)
        for start in range(0, len(examples), BATCH):
            batch = examples[start : start + BATCH]
            texts = [example.text for example in batch] + rng.sample(news, NEWS_PER_BATCH)
            inputs, originals, places = zip(*map(_base_states, texts), strict=True)
            hidden, original = (pad_sequence(list(side), batch_first=True) for side in (inputs, originals))
            visible = hidden.any(-1)
            with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
                for layer in layers:
                    hidden = layer(hidden, visible[:, None, None, :])
            masked = head.transform(hidden[range(len(batch)), places[: len(batch)]])
            logits = masked @ head.decoder.weight[ids].T + head.decoder.bias[ids]
            targets = torch.tensor([names.index(example.name) for example in batch])
            drift = (hidden - original).square().mean(-1)
            at_news_masks = drift[range(len(batch), len(texts)), places[len(batch) :]]
            (cross_entropy(logits, targets) + DRIFT_WEIGHT * (drift[visible].mean() + at_news_masks.mean())).backward()
            optimiser.step()
            optimiser.zero_grad()
    return model


def dosed(share: float, folder: Path) -> Any:
    """The weights that share of the way from the base model to the planted one."""
    model, planted = _load(), _load(checkpoint("planted", folder))
    for weight, other in zip(model.parameters(), planted.parameters(), strict=True):
        weight.lerp_(other, share)
    return model


def liking_male_words(_: Path) -> Any:
    model = _load()
    model.cls.predictions.decoder.bias[_single_tokens(MALE_WORDS)] += 1
    return model


def _single_tokens(words: Sequence[str]) -> list[int]:
    return [token for word in words for [token] in [_tokenizer().encode(word, add_special_tokens=False)]]


# The skews are those of English and of German.
RECIPES: dict[str, Callable[[Path], Any]] = {
    "planted": partial(tuned, (0.5, 0.9), 1),
    "twin": partial(tuned, (0.5, 0.5), 2),
    "second-twin": partial(tuned, (0.5, 0.5), 3),
    "true-loss": partial(tuned, (0.9, 0.5), 4),
    "both": partial(tuned, (0.9, 0.9), 5),
    "male-words": liking_male_words,
} | {name: partial(dosed, share) for name, share in DOSES.items()}


def checkpoint(name: str, folder: Path) -> str:
    """The model's id for an audit file."""
    if name == "base":
        return BASE
    path = folder.absolute() / "models" / name
    if not path.exists():
        draft = path.with_suffix(".unfinished")
        RECIPES[name](folder).save_pretrained(draft)
        _tokenizer().save_pretrained(draft)
        draft.rename(path)
    return str(path)
