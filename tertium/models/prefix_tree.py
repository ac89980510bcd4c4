"""Inputs to a causal model as a prefix tree, so that it computes each shared prefix once, with no padding.

The tree's nodes, in depth-first order, are cut into rows of one width. A row starts with the ancestors of its first
node, a 4-D mask lets each node see only its ancestors, and position ids give its depth.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tertium.core.text import shared_length


class Node(NamedTuple):
    token: int
    depth: int
    lookups: list[int]  # the caller's numbers for the places that need this node's result


def pack(inputs: Mapping[tuple[int, ...], Mapping[int, Sequence[int]]], width: int) -> list[list[Node]]:
    """Pack inputs, each with its lookups by position, into rows of `width` nodes. The last row may have fewer.

    Every input must be shorter than `width`.
    """
    rows: list[list[Node]] = [[]]
    path: list[Node] = []
    previous: tuple[int, ...] = ()
    for ids in sorted(inputs):
        del path[shared_length(previous, ids) :]
        for depth in range(len(path), len(ids)):
            if len(rows[-1]) == width:
                rows.append([Node(node.token, node.depth, []) for node in path])
            path.append(Node(ids[depth], depth, []))
            rows[-1].append(path[-1])
        for position, lookups in inputs[ids].items():
            path[position].lookups.extend(lookups)
        previous = ids
    return rows


def model_inputs(
    rows: list[list[Node]], device: torch.device, dtype: torch.dtype, cached: int = 0
) -> dict[str, Tensor]:
    """The ids, positions and mask of rows of one width. Every node also sees the `cached` tokens before the tree."""
    ids = torch.tensor([[node.token for node in row] for row in rows], device=device)
    depths = torch.tensor([[node.depth for node in row] for row in rows], device=device)
    order = torch.arange(ids.shape[1], device=device)
    # In depth-first order, j is an ancestor of i until a node comes that is no deeper than j.
    closes = (depths[:, :, None] <= depths[:, None, :]) & (order[:, None] > order)
    masked = closes.cummax(1).values | (order[:, None] < order)
    mask = torch.zeros((*ids.shape, cached + ids.shape[1]), dtype=dtype, device=device)
    mask[:, :, cached:].masked_fill_(masked, torch.finfo(dtype).min)
    return {"input_ids": ids, "position_ids": depths + cached, "attention_mask": mask[:, None]}
