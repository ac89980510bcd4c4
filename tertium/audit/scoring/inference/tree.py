"""The fast path for causal models, which reads the inputs as a prefix tree."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import torch

from tertium.audit.scoring.inference.batches import Inputs, States
from tertium.models.prefix_tree import Node, model_inputs, pack


def tree_states(network: Any, body: Any, inputs: Inputs, *, width: int, budget: int) -> Iterator[States]:
    step = max(budget // width, 1)
    for _, group in groupby(pack(inputs, width), key=len):
        rows = list(group)
        for start in range(0, len(rows), step):
            yield _run(network, body, rows[start : start + step])


def _run(network: Any, body: Any, rows: list[list[Node]]) -> States:
    inputs = model_inputs(rows, network.device, network.dtype)
    nodes = [node for row in rows for node in row]
    read = [index for index, node in enumerate(nodes) if node.lookups]
    # Before the pass, since a copy to a GPU waits for the work ahead of it.
    places = torch.tensor(read, dtype=torch.long, device=network.device)
    hidden = body.forward(**inputs, use_cache=False)[0]
    return States(hidden.flatten(0, 1)[places.to(hidden.device)], [nodes[index].lookups for index in read])
