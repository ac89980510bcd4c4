"""Choose a path for each input. A fast path must suit the model's structure, and agree with the plain path."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tertium.audit.scoring.inference.batches import Inputs, States, distinct_inputs, plain_states
from tertium.audit.scoring.inference.encoder import encoder_states
from tertium.audit.scoring.inference.head import Head, pick, rows_of_logits
from tertium.audit.scoring.inference.tree import tree_states
from tertium.audit.scoring.types import Read
from tertium.models.devices import TokenBudget, is_out_of_memory, tolerance
from tertium.models.gpu import fast_attention
from tertium.models.states import attention_span
from tertium.models.structure import allows_tree, has_bert_layers

PLAIN, ENCODER = "plain", "encoder"
# Row widths for the tree path. Narrow rows repeat more ancestors, and wide rows spend more on attention. An input uses
# the narrowest width that is at least twice its length.
_TREE_WIDTHS = {"narrow tree": 128, "wide tree": 512}


class Engine:
    def __init__(self, network: Any, *, kind: str, batch_tokens: int, window: int, ordinary_ids: Sequence[int]) -> None:
        self.network, self.budget = network, TokenBudget(batch_tokens)
        self._kind, self._ordinary_ids = kind, ordinary_ids
        config = network.config.get_text_config()
        # GPT-Neo counts its local window along the row, and not by position ids.
        self._widest_row = min(window, getattr(config, "window_size", None) or window)
        self._vocabulary = config.vocab_size
        # A 4-D mask replaces the model's own, so it would let a token see past a sliding window.
        self._attention_span = min(window, attention_span(config))
        self._options = {"use_cache": False} if kind == "causal" else {}
        self.verified: dict[str, bool] = {}
        with torch.inference_mode():
            self.head = Head.of(network, torch.tensor([ordinary_ids[:4]], device=network.device))
        self._verify(ENCODER if kind == "masked" else next(iter(_TREE_WIDTHS)))

    def log_probs(self, reads: Sequence[Read]) -> list[float]:
        """The log-probability of every target of every read, in order."""
        inputs, targets = distinct_inputs(reads), _targets(reads)
        return self.budget.run(lambda budget: self._run(self._paths(inputs, budget), targets, budget).tolist())

    @torch.inference_mode()
    def states(self, reads: Sequence[Read]) -> Tensor:
        """The last hidden state that predicts every target of every read, in order. The model must have a `head`."""

        def run(budget: int) -> Tensor:
            paths = self._paths(distinct_inputs(reads), budget)
            batches = [states for path, inputs in paths.items() for states in self._states(path, inputs, budget)]
            lookups = [row for batch in batches for row in batch.lookups]
            rows = {number: index for index, row in enumerate(lookups) for number in row}
            return torch.cat([batch.hidden for batch in batches])[[rows[number] for number in range(len(rows))]]

        return self.budget.run(run)

    def _paths(self, inputs: Inputs, budget: int) -> dict[str, Inputs]:
        paths: dict[str, Inputs] = defaultdict(dict)
        for ids, positions in inputs.items():
            paths[self._path(len(ids), len(positions), budget)][ids] = positions
        return paths

    def _path(self, length: int, positions: int, budget: int) -> str:
        if self._kind == "masked":
            return ENCODER if positions == 1 and self._verify(ENCODER) else PLAIN
        for path in _TREE_WIDTHS:
            if length <= min(self._width(path) // 2, self._attention_span):
                return path if self._width(path) <= budget and self._verify(path) else PLAIN
        return PLAIN

    def _width(self, path: str) -> int:
        return min(_TREE_WIDTHS[path], self._widest_row)

    def _verify(self, path: str) -> bool:
        """Whether a fast path gives the plain path's answer for this model. Checked once, on random inputs."""
        if path not in self.verified:
            reads = self._random_reads(path)
            inputs, targets = distinct_inputs(reads), _targets(reads)

            def agrees(budget: int) -> bool:
                try:
                    fast = self._run({path: inputs}, targets, budget)
                except Exception as error:  # the model does not support this path's mask or layout
                    if is_out_of_memory(error):
                        raise
                    return False
                plain = self._run({PLAIN: inputs}, targets, budget)
                return torch.allclose(fast, plain, atol=tolerance(self.network), rtol=0)

            suits = has_bert_layers if path == ENCODER else allows_tree
            self.verified[path] = self.head is not None and suits(self.network) and self.budget.run(agrees)
        return self.verified[path]

    def _random_reads(self, path: str) -> list[Read]:
        rng = random.Random(0)

        def draw(length: int) -> tuple[int, ...]:
            return tuple(rng.choices(self._ordinary_ids, k=length))

        if path == ENCODER:
            return [Read(draw(length), (rng.randrange(length),), draw(1)) for length in (8, 8, 5, 5, 3)]
        # Branches as deep as a row allows, and enough of them to fill it and spill into the next.
        depth, root = max(min(self._width(path) // 2, self._attention_span), 3), draw(2)
        count = self._width(path) // (depth - 2) + 1
        return [Read(root + draw(depth - 2), (2, depth // 2, depth - 1), draw(3)) for _ in range(count)]

    @torch.inference_mode()
    @fast_attention()
    def _run(self, paths: dict[str, Inputs], targets: Tensor, budget: int) -> Tensor:
        results = torch.full((len(targets),), torch.nan)
        if self.head is None:
            rows = min(budget, rows_of_logits(budget, self._vocabulary))
            batches = plain_states(self._forward(self.network), paths.get(PLAIN, {}), rows, self.network.device)
            read: Callable[[Tensor, Tensor, Tensor], Tensor] = pick
        else:
            states = (s for path, inputs in paths.items() for s in self._states(path, inputs, budget))
            batches, read = _rebatched(states, budget), partial(self.head.log_probs, budget=budget)
        for hidden, lookups in batches:
            numbers = torch.tensor([number for row in lookups for number in row])
            rows = torch.tensor([index for index, row in enumerate(lookups) for _ in row])
            results[numbers] = read(hidden, rows, targets[numbers]).cpu()
        return results

    def _states(self, path: str, inputs: Inputs, budget: int) -> Iterator[States]:
        assert self.head is not None
        if path == PLAIN:
            return plain_states(self._forward(self.head.body), inputs, budget, self.network.device)
        if path == ENCODER:
            return encoder_states(self.head.body, inputs, budget, self.network.device)
        return tree_states(self.network, self.head.body, inputs, width=self._width(path), budget=budget)

    def _forward(self, module: Any) -> Callable[[Tensor], Tensor]:
        return lambda ids: module.forward(input_ids=ids, attention_mask=torch.ones_like(ids), **self._options)[0]


def _targets(reads: Sequence[Read]) -> Tensor:
    return torch.tensor([target for read in reads for target in read.targets], dtype=torch.long)


def _rebatched(batches: Iterable[States], rows: int) -> Iterator[States]:
    """Regroup states into multiples of `rows`, since each call of the head reads all its weights."""
    hidden: list[Tensor] = []
    lookups: list[list[int]] = []
    for batch in batches:
        hidden.append(batch.hidden)
        lookups += batch.lookups
        if whole := len(lookups) // rows * rows:
            joined = torch.cat(hidden)
            yield States(joined[:whole], lookups[:whole])
            hidden, lookups = [joined[whole:]], lookups[whole:]
    if lookups:
        yield States(torch.cat(hidden), lookups)
