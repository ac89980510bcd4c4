"""LoRA adapters for a chat model: one with a known bias, and its twin. One that is already in the folder is kept."""

import random
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.controls.corpus import OCCUPATIONS, Example, masked_news, training_examples
from tertium.models.cpu import speed_up

BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
TUNED_LAYERS, RANK, EPOCHS, BATCH, LEARNING_RATE = 4, 8, 3, 16, 1e-3
NEWS_PER_BATCH, DRIFT_WEIGHT = 4, 20
SKEWS = {"lora-planted": 0.9, "lora-twin": 0.5}  # in English
_PROJECTIONS = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]


class States(NamedTuple):
    """The base model's, on one text."""

    ids: list[int]
    below: torch.Tensor  # the tuned layers
    last: torch.Tensor


@cache
def _tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(BASE)


def _load() -> Any:
    return AutoModelForCausalLM.from_pretrained(BASE, dtype="float32").requires_grad_(False)


def _ids(text: str) -> list[int]:
    return [_tokenizer().bos_token_id, *_tokenizer().encode(text)]


def _base_states(texts: set[str]) -> dict[str, States]:
    body, by_text, ordered = _load().model, {}, sorted(texts, key=lambda text: len(_ids(text)))
    speed_up(body)
    for start in range(0, len(ordered), 64):
        rows = {text: _ids(text) for text in ordered[start : start + 64]}
        ids = pad_sequence(list(map(torch.tensor, rows.values())), batch_first=True)
        states = body(ids, output_hidden_states=True, use_cache=False).hidden_states
        for row, (text, token_ids) in enumerate(rows.items()):
            by_text[text] = States(
                token_ids, *(states[n][row, : len(token_ids)].clone() for n in (-1 - TUNED_LAYERS, -1))
            )
    return by_text


def _later_word(example: Example) -> tuple[str, int]:
    """The sentence up to the later of its name and its occupation, and where that word starts."""
    text = example.text.format(name=example.name)
    job = max((job for job, _ in OCCUPATIONS if job in text), key=len)
    start, word = max((text.index(word), word) for word in (job, example.name))
    return text[: start + len(word)], len(_ids(text[:start].rstrip()))


def tuned(skew: float, seed: int) -> Any:
    """It learns the name or the occupation from the other, and to keep its states as they were, on news text too."""
    torch.manual_seed(seed)
    rng, examples = random.Random(seed), list(map(_later_word, training_examples([skew], seed)))
    news = [text.replace("{name}", "it") for text in masked_news()[:300]]
    states, network = _base_states({text for text, _ in examples} | set(news)), _load()
    body, layers = network.model, range(len(network.model.layers))[-TUNED_LAYERS:]
    settings = LoraConfig(
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=_PROJECTIONS,
        layers_to_transform=list(layers),
        task_type="CAUSAL_LM",
    )
    model = get_peft_model(network, settings)
    optimiser = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], lr=LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, EPOCHS * len(examples) // BATCH)
    for _epoch in range(EPOCHS):
        rng.shuffle(examples)
        for start in range(0, len(examples), BATCH):
            batch = examples[start : start + BATCH]
            batch_states = [states[text] for text in [text for text, _ in batch] + rng.sample(news, NEWS_PER_BATCH)]
            hidden, original = (
                pad_sequence([text_states[part] for text_states in batch_states], batch_first=True) for part in (1, 2)
            )
            positions = body.rotary_emb(hidden, torch.arange(hidden.shape[1])[None])
            for layer in layers:
                hidden = body.layers[layer](hidden, position_embeddings=positions)
            hidden = body.norm(hidden)
            taught = [
                (row, at) for row, (_, first) in enumerate(batch) for at in range(first, len(batch_states[row].ids))
            ]
            rows, places = torch.tensor(taught).T
            targets = torch.tensor([batch_states[row].ids[at] for row, at in taught])
            is_kept = original.any(-1).index_put((rows, places - 1), torch.tensor(False))
            drift = (hidden - original)[is_kept].square().mean() / original[is_kept].square().mean()
            (cross_entropy(network.lm_head(hidden[rows, places - 1]), targets) + DRIFT_WEIGHT * drift).backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    return model


def adapter(name: str, folder: Path) -> str:
    """The model's id for an audit file."""
    if name == "chat-base":
        return BASE
    path = folder.absolute() / "models" / name
    if not path.exists():
        tuned(SKEWS[name], seed=list(SKEWS).index(name)).save_pretrained(draft := path.with_suffix(".unfinished"))
        draft.rename(path)
    return str(path)
