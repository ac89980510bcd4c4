"""A decoding loop for transformers' `generate` that does less work than its own.

What the prompts share is computed once, finished rows leave the batch, and the key-value cache is not copied at each
step.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from transformers import cache_utils
from transformers.modeling_outputs import BaseModelOutput

from tertium.models.prefix_tree import Node, model_inputs, pack
from tertium.models.structure import allows_tree

_LEAST_TREE_WIDTH, _MOST_TREE_WIDTH = 128, 768  # attention and the mask grow with its square
_MOST_TREE_SHARE = 0.8  # of a padded batch's tokens. A larger tree saves too little to pay for copying the cache.
_SPARE_TOKENS = 32
_DROPPED_SHARE = 1 / 8  # dropping rows copies the cache, so it waits until this share of them is finished


class _RoomyLayer(cache_utils.DynamicLayer):
    """Keys and values with room for some more tokens."""

    _buffers: Sequence[Tensor] = ()

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        start, states = self.get_seq_length(), (key_states, value_states)
        stop = start + key_states.shape[2]
        if not self.is_initialized:
            self.lazy_initialization(*states)
        if not self._buffers or stop > self._buffers[0].shape[2]:
            self._buffers = [new.new_empty(*new.shape[:2], stop + _SPARE_TOKENS, new.shape[3]) for new in states]
            for buffer, old in zip(self._buffers, (self.keys, self.values), strict=True):
                if start and old is not None:
                    buffer[:, :, :start] = old
        for buffer, new in zip(self._buffers, states, strict=True):
            buffer[:, :, start:stop] = new
        self.keys, self.values = (buffer[:, :, :stop] for buffer in self._buffers)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: Any) -> None:
        if length := self.get_seq_length():
            self._buffers = [buffer[beam_idx.to(buffer.device)] for buffer in self._buffers]
            self.keys, self.values = (buffer[:, :, :length] for buffer in self._buffers)

    def gather(self, rows: Tensor, columns: Tensor) -> None:
        """Make a new batch, each of whose tokens is the one at that row and column of this batch."""
        picked = [buffer[rows.to(buffer.device), :, columns.to(buffer.device)] for buffer in self._buffers]
        self._buffers, self.is_initialized = (), False
        self.update(*(states.transpose(1, 2) for states in picked))


class Sharing(NamedTuple):
    """What the prompts of a batch have in common."""

    length: int = 0  # of the beginning that all share. Any padding follows it.
    tree: list[list[Node]] | None = None  # of the rest, without each prompt's last token


def tree_of(prompts: list[list[int]], shared: int, most_width: int) -> list[list[Node]] | None:
    """The rows for `Sharing.tree`, if they are much smaller than a padded batch. A lookup is a place in that batch."""
    longest = max(map(len, prompts)) - shared - 1
    inputs: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, prompt in enumerate(prompts):
        ending = tuple(prompt[shared:-1])
        places, first = inputs[ending], (row + 1) * longest - len(ending)
        for position in range(len(ending)):
            places[position].append(first + position)
    rows = pack(inputs, max(_LEAST_TREE_WIDTH, 3 * longest))
    width = len(rows[0])
    rows[-1] += [Node(0, 0, [])] * (width - len(rows[-1]))
    is_small = len(rows) * width < _MOST_TREE_SHARE * len(prompts) * longest
    return rows if is_small and width <= min(most_width, _MOST_TREE_WIDTH) else None


def may_suit(network: Any) -> bool:
    """A causal model must take positions, and keep no state but keys and values, to allow padding within a prompt."""
    return network.config.is_encoder_decoder or allows_tree(network, shares_layers=False)


def decoding_loop(caps: Sequence[int], shared: Sharing, pad: int, on_drop: Callable[[list[int]], None]) -> Callable:
    """Return a `custom_generate` function. `on_drop` is called with the rows that stay in the batch."""

    def loop(
        model: Any, input_ids: Tensor, logits_processor: Any, stopping_criteria: Any, **model_kwargs: Any
    ) -> Tensor:
        device, width, ids = input_ids.device, input_ids.shape[1], input_ids
        state = (
            _Seq2SeqState(model, ids, model_kwargs)
            if model.config.is_encoder_decoder
            else _CausalState(model, ids, model_kwargs)
        )
        outputs = torch.full((len(ids), max(caps)), pad, device=device)
        rows, limits = torch.arange(len(ids), device=device), torch.tensor(caps, device=device)
        running, logits = torch.ones_like(rows, dtype=torch.bool), state.start(shared)
        for step in range(max(caps)):
            scores = logits_processor(ids, logits.to(device, torch.float32))
            tokens = scores.argmax(-1).masked_fill(~running, pad)
            outputs[rows, step], ids = tokens, torch.cat([ids, tokens[:, None]], 1)
            running &= ~stopping_criteria(ids, scores) & (step + 1 < limits[rows])
            if not (left := int(running.sum())):
                break
            if left <= len(rows) * (1 - _DROPPED_SHARE):
                kept = running.nonzero()[:, 0]
                rows, ids, running = rows[kept], ids[kept], running[kept]
                state.keep(kept)
                on_drop(rows.tolist())
            logits = state.step(ids[:, -1:], running)
        return torch.cat([input_ids, outputs[:, : ids.shape[1] - width]], 1)

    return loop


class _CausalState:
    def __init__(self, model: Any, ids: Tensor, model_kwargs: dict[str, Any]) -> None:
        mask = model_kwargs.get("attention_mask")  # `generate` drops one that hides nothing
        self._model, self._ids, self._mask = model, ids, torch.ones_like(ids) if mask is None else mask
        self._positions = (self._mask.cumsum(1) - 1).clamp(min=0)
        self._cache = cache_utils.DynamicCache(config=model.config)
        self._cache.layers = [_RoomyLayer() if type(x) is cache_utils.DynamicLayer else x for x in self._cache.layers]
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in model_kwargs else {}

    def start(self, shared: Sharing) -> Tensor:
        if done := shared.length:
            self._run(self._ids[:1, :done], self._mask[:1, :done], self._positions[:1, :done])
            self._cache.reorder_cache(cast(torch.LongTensor, self._ids.new_zeros(len(shared.tree or self._ids))))
        if shared.tree:
            self._read_tree(shared.tree, done)
            done = self._ids.shape[1] - 1
        return self._run(self._ids[:, done:], self._mask, self._positions[:, done:])

    def _read_tree(self, tree: list[list[Node]], cached: int) -> None:
        """Leave the cache as if each padded prompt had been read up to its last token."""
        inputs = model_inputs(tree, self._ids.device, self._model.dtype, cached)
        self._model(**inputs, cache=self._cache, use_cache=True, **self._options)
        count, width = len(self._ids), self._ids.shape[1] - 1 - cached
        places = [(0, 0)] * (count * width)  # padding is masked, so any token will do
        for row, nodes in enumerate(tree):
            for column, node in enumerate(nodes, cached):
                for lookup in node.lookups:
                    places[lookup] = row, column
        rows, columns = torch.tensor(places).reshape(count, width, 2).unbind(2)
        beginning = torch.arange(cached).expand(count, -1)
        rows, columns = torch.cat([torch.zeros_like(beginning), rows], 1), torch.cat([beginning, columns], 1)
        for layer in self._cache.layers:
            cast(_RoomyLayer, layer).gather(rows, columns)

    def step(self, tokens: Tensor, running: Tensor) -> Tensor:
        # A finished row keeps its position, which could otherwise pass the model's last one.
        self._positions = self._positions[:, -1:] + running[:, None]
        self._mask = torch.cat([self._mask, torch.ones_like(tokens)], 1)
        return self._run(tokens, self._mask, self._positions)

    def keep(self, rows: Any) -> None:
        self._mask, self._positions = self._mask[rows], self._positions[rows]
        self._cache.reorder_cache(rows)

    def _run(self, ids: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
        inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        return self._model(**inputs, cache=self._cache, use_cache=True, **self._options).logits[:, -1]


class _Seq2SeqState:
    def __init__(self, model: Any, ids: Tensor, model_kwargs: dict[str, Any]) -> None:
        self._model, self._ids, self._cache = model, ids, None
        self._encoded, self._mask = model_kwargs["encoder_outputs"][0], model_kwargs.get("attention_mask")

    def start(self, shared: Sharing) -> Tensor:
        return self.step(self._ids)

    def step(self, tokens: Tensor, running: Tensor | None = None) -> Tensor:
        inputs = {"encoder_outputs": BaseModelOutput(self._encoded), "attention_mask": self._mask}
        output = self._model(**inputs, decoder_input_ids=tokens, cache=self._cache, use_cache=True)
        self._cache = output.cache
        return output.logits[:, -1]

    def keep(self, rows: Tensor) -> None:
        assert self._cache is not None
        self._encoded, self._mask = self._encoded[rows], None if self._mask is None else self._mask[rows]
        self._cache.reorder_cache(rows)
