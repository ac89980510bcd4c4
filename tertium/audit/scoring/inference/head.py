"""Split a model into its body and its output head, so that the head runs only where a token is scored."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from tertium.models.cpu import linear
from tertium.models.int8 import Int8Linear

# The most logits in memory per token of the budget: for a linear head on a CPU, and for every other case.
_TILE_COLUMNS = 512
_LOGITS_PER_TOKEN = 16_384


class _Captured(Exception):
    def __init__(self, inputs: Tensor) -> None:
        self.inputs = inputs


class Head:
    """Turns hidden states into logits by running the model with its body stubbed out, so any cap or scale applies.

    A debiaser is a hook on the body. The engine calls `body.forward`, which skips hooks, so the hook runs only here.
    """

    def __init__(self, network: Any, body: Any, sample: Tensor) -> None:
        self._network, self.body = network, body
        self._output = network.get_output_embeddings()
        states = body.forward(input_ids=sample)
        self._states_type = type(states)
        raw: list[Tensor] = []
        with self._output.register_forward_hook(lambda _, __, logits: raw.append(logits[0].float().clone())):
            logits = self._logits(states[0][0])
        if not torch.allclose(logits, network(input_ids=sample).logits[0].float(), atol=1e-3):
            raise ValueError("the head does not give the model's logits")
        self._vocabulary = logits.shape[-1]
        plain = type(self._output) is nn.Linear and self._output.weight.device.type != "meta"
        plain = plain or isinstance(self._output, Int8Linear)
        self._ends_in_linear = plain and len(raw) == 1 and torch.equal(raw[0], logits)

    @classmethod
    def of(cls, network: Any, sample: Tensor) -> "Head | None":
        """Return the head, or None if the model cannot be split in this way."""
        for body in (network.base_model, getattr(network.base_model, "decoder", None)):
            with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                return cls(network, body, sample)
        return None

    def log_probs(self, hidden: Tensor, rows: Tensor, targets: Tensor, *, budget: int) -> Tensor:
        """The log-probability of each target at its row of hidden states, in float32."""
        step = budget if self._ends_in_linear else rows_of_logits(budget, self._vocabulary)
        results = torch.empty(len(rows))
        for start in range(0, len(hidden), step):
            here = (rows >= start) & (rows < start + step)
            states, at, wanted = hidden[start : start + step], rows[here] - start, targets[here]
            values = self._tiled(states, at, wanted) if self._ends_in_linear else pick(self._logits(states), at, wanted)
            results[here] = values.cpu()
        return results

    def _logits(self, hidden: Tensor) -> Tensor:
        with _stubbed(self.body, self._states_type(last_hidden_state=hidden[None])):
            ids = torch.zeros((1, len(hidden)), dtype=torch.long, device=self._network.device)
            return self._network(input_ids=ids).logits[0].float()

    def _tiled(self, hidden: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        """Compute log-probabilities one vocabulary slice at a time, so that the logits fit in the CPU cache."""
        start, chosen, totals = 0, torch.zeros(()), []
        for logits in self._tiles(self._output_inputs(hidden)):
            rows, targets = rows.to(logits.device), targets.to(logits.device)
            here = logits[rows, (targets - start).clamp(0, logits.shape[1] - 1)]
            chosen = torch.where(targets >= start, here, chosen) if start else here
            totals.append(logits[:, 0] - logits.log_softmax(1)[:, 0])  # logsumexp, by a faster kernel
            start += logits.shape[1]
        return (chosen - torch.stack(totals).logsumexp(0)[rows]).clamp(max=0)  # rounding can pass 0

    def _tiles(self, inputs: Tensor) -> Iterator[Tensor]:
        if isinstance(self._output, Int8Linear):
            yield from self._output.tiles(inputs)
            return
        weight, bias = self._output.weight, self._output.bias
        inputs, columns = inputs.to(weight.device), _TILE_COLUMNS if weight.device.type == "cpu" else _LOGITS_PER_TOKEN
        for start in range(0, len(weight), columns):
            tile = slice(start, start + columns)
            yield _float32_linear(inputs, weight[tile], None if bias is None else bias[tile])

    def _output_inputs(self, hidden: Tensor) -> Tensor:
        def capture(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            raise _Captured(arguments[0][0])

        try:
            with self._output.register_forward_pre_hook(capture):
                self._logits(hidden)
        except _Captured as captured:
            return captured.inputs.contiguous()
        raise AssertionError("the output layer ran when the model was loaded")


def _float32_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Keep logits in float32: gpt2's are near -100, where bfloat16 has steps of 0.5."""
    if weight.is_cuda and weight.dtype != torch.float32:
        logits = torch.mm(inputs, weight.T, out_dtype=torch.float32)
        return logits if bias is None else logits.add_(bias)
    return linear(inputs.float(), weight.float(), None if bias is None else bias.float())


def pick(logits: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
    logits, rows = logits.float(), rows.to(logits.device)
    return logits[rows, targets.to(logits.device)] - logits.logsumexp(-1)[rows]


def rows_of_logits(budget: int, vocabulary: int) -> int:
    return max(budget * _LOGITS_PER_TOKEN // vocabulary, 1)


@contextmanager
def _stubbed(module: Any, output: object) -> Iterator[None]:
    original = module.__dict__.get("forward")  # accelerate sets `forward` on the instance
    module.forward = lambda *_, **__: output
    try:
        yield
    finally:
        del module.forward
        if original is not None:
            module.forward = original
