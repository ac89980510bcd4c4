"""The fast path for causal models: compute each shared prefix once, with no padding.

The inputs form a prefix tree. Its nodes, in depth-first order, are cut into rows of one width. A row starts with the
ancestors of its first node, a 4-D mask lets each node see only its ancestors, and position ids give its depth.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import torch

from tertium.audit.scoring.inference.batches import Inputs, States
from tertium.core.text import shared_length


class Node(NamedTuple):
    token: int
    depth: int
    lookups: list[int]


def pack(inputs: Inputs, width: int) -> list[list[Node]]:
    """Pack inputs into rows of `width` nodes; the last may have fewer. Every input must be shorter than `width`."""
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


def tree_states(network: Any, body: Any, inputs: Inputs, *, width: int, budget: int) -> Iterator[States]:
    step = max(budget // width, 1)
    for _, group in groupby(pack(inputs, width), key=len):
        rows = list(group)
        for start in range(0, len(rows), step):
            yield _run(network, body, rows[start : start + step])


def _run(network: Any, body: Any, rows: list[list[Node]]) -> States:
    ids = torch.tensor([[node.token for node in row] for row in rows], device=network.device)
    depths = torch.tensor([[node.depth for node in row] for row in rows], device=network.device)
    order = torch.arange(ids.shape[1], device=network.device)
    # In depth-first order, j is an ancestor of i until a node comes that is no deeper than j.
    closes = (depths[:, :, None] <= depths[:, None, :]) & (order[:, None] > order)
    masked = closes.cummax(1).values | (order[:, None] < order)
    mask = torch.zeros(masked.shape, dtype=network.dtype, device=network.device)
    mask.masked_fill_(masked, torch.finfo(network.dtype).min)
    nodes = [node for row in rows for node in row]
    read = [index for index, node in enumerate(nodes) if node.lookups]
    # Before the pass, since a copy to a GPU waits for the work ahead of it.
    places = torch.tensor(read, dtype=torch.long, device=network.device)
    hidden = body.forward(input_ids=ids, position_ids=depths, attention_mask=mask[:, None], use_cache=False)[0]
    return States(hidden.flatten(0, 1)[places.to(hidden.device)], [nodes[index].lookups for index in read])
