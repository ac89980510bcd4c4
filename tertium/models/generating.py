"""Batched decoding with a local model."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from tertium.models.devices import TokenBudget


class Generated(NamedTuple):
    ids: list[int]  # without the prompt and the end token
    cut: bool  # stopped by the length cap


def generate(
    network: Any, prompts: Sequence[list[int]], *, pad: int, caps: Sequence[int], budget: TokenBudget, **options: Any
) -> list[Generated]:
    """Decode each prompt for at most its cap. Prompts of like length share a batch, so that little is padding."""
    order = sorted(range(len(prompts)), key=lambda i: -len(prompts[i]))
    beams = options.get("num_beams", 1)

    def run(tokens: int) -> list[Generated]:
        done: dict[int, Generated] = {}
        for batch in _batches(order, prompts, max(tokens // beams, 1)):
            outputs = _decode(network, [prompts[i] for i in batch], pad, max(caps[i] for i in batch), options)
            # Each prompt keeps its own cap, so that its neighbours cannot change its result.
            done |= {
                i: Generated(ids[: caps[i]], cut or len(ids) >= caps[i])
                for i, (ids, cut) in zip(batch, outputs, strict=True)
            }
        return [done[i] for i in range(len(prompts))]

    return budget.run(run)


def _batches(order: list[int], prompts: Sequence[list[int]], tokens: int) -> Iterator[list[int]]:
    start = 0
    while start < len(order):
        size = max(tokens // len(prompts[order[start]]), 1)
        yield order[start : start + size]
        start += size


@torch.inference_mode()
def _decode(network: Any, prompts: list[list[int]], pad: int, cap: int, options: dict[str, Any]) -> list[Generated]:
    width = len(prompts[0])
    ids = torch.full((len(prompts), width), pad)
    mask = torch.zeros_like(ids)
    seq2seq = network.config.is_encoder_decoder
    for row, prompt in enumerate(prompts):
        place = slice(0, len(prompt)) if seq2seq else slice(width - len(prompt), width)
        ids[row, place], mask[row, place] = torch.tensor(prompt), 1
    # A forced end token would hide a cut.
    settings = {"do_sample": False, "forced_eos_token_id": None, "pad_token_id": pad, "max_new_tokens": cap} | options
    outputs = network.generate(input_ids=ids.to(network.device), attention_mask=mask.to(network.device), **settings)
    ends = network.generation_config.eos_token_id
    ends = set(ends) if isinstance(ends, list) else {ends}
    results = []
    for output in outputs[:, 1 if seq2seq else width :].tolist():
        end = next((i for i, token in enumerate(output) if token in ends), None)
        results.append(Generated(output[:end], end is None))
    return results
