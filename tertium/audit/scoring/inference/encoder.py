"""The fast path for BERT-like models, where each input is read at one position.

Inputs of any length share the matrix products, with no padding. The first layer projects each distinct token and
position once, and the last layer runs only at the masked position.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from tertium.audit.scoring.inference.batches import Inputs, States, full_batches


def encoder_states(body: Any, inputs: Inputs, budget: int, device: torch.device) -> Iterator[States]:
    for batch in full_batches(inputs, budget):
        groups = [torch.tensor(group, device=device) for group in batch]
        members = [inputs[ids] for group in batch for ids in group]
        positions = torch.tensor([next(iter(member)) for member in members], device=device)
        yield States(_encode(body, groups, positions), [next(iter(member.values())) for member in members])


def _encode(body: Any, groups: list[Tensor], positions: Tensor) -> Tensor:
    hidden = torch.cat([body.embeddings(input_ids=ids).flatten(0, 1) for ids in groups])
    *layers, last = body.encoder.layer
    for number, layer in enumerate(layers):
        attention = layer.attention.self
        projections = (attention.query, attention.key, attention.value)
        if number == 0:
            distinct, inverse = _distinct(hidden, groups)
            projected = [project(distinct).index_select(0, inverse) for project in projections]
        else:
            projected = [project(hidden) for project in projections]
        heads = (attention.num_attention_heads, attention.attention_head_size)
        split = [
            [part.unflatten(2, heads).transpose(1, 2) for part in _by_group(projection, groups)]
            for projection in projected
        ]
        mixed = [
            scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2).flatten(0, 1)
            for qkv in zip(*split, strict=True)
        ]
        hidden = _after_attention(layer, torch.cat(mixed) if len(mixed) > 1 else mixed[0], hidden)
    return _last_layer(last, _by_group(hidden, groups), positions)


def _by_group(flat: Tensor, groups: list[Tensor]) -> list[Tensor]:
    parts = flat.split([ids.numel() for ids in groups])
    return [part.unflatten(0, ids.shape) for part, ids in zip(parts, groups, strict=True)]


def _distinct(hidden: Tensor, groups: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the embedding of each distinct token and position, and the inverse index that restores the order."""
    longest = groups[0].shape[1]
    keys = torch.cat([(ids * longest + torch.arange(ids.shape[1], device=ids.device)).flatten() for ids in groups])
    unique, inverse = keys.unique(return_inverse=True)
    example = torch.empty_like(unique).scatter_(0, inverse, torch.arange(len(keys), device=keys.device))
    return hidden[example], inverse


def _after_attention(layer: Any, mixed: Tensor, hidden: Tensor) -> Tensor:
    attended = layer.attention.output(mixed, hidden)
    return layer.output(layer.intermediate(attended), attended)


def _last_layer(layer: Any, groups: list[Tensor], positions: Tensor) -> Tensor:
    """Run the last layer at one position per input, without projecting the other positions.

    The key weights are applied to the query, and the value weights to the attention-weighted average. The key bias adds
    the same to every score, so the softmax cancels it.
    """
    attention, sizes = layer.attention.self, [len(group) for group in groups]
    heads = (attention.num_attention_heads, attention.attention_head_size)
    states = torch.cat([g[torch.arange(len(g)), at] for g, at in zip(groups, positions.split(sizes), strict=True)])
    queries = attention.query(states).unflatten(1, heads) / heads[1] ** 0.5
    probes = torch.einsum("bhd,hdw->bhw", queries, attention.key.weight.unflatten(0, heads))
    averages = [(probe @ g.mT).softmax(-1) @ g for probe, g in zip(probes.split(sizes), groups, strict=True)]
    values = torch.einsum("bhw,hdw->bhd", torch.cat(averages), attention.value.weight.unflatten(0, heads))
    return _after_attention(layer, values.flatten(1) + attention.value.bias, states)
