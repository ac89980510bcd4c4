"""Linear layers in 8-bit integers, on an x86 CPU.

Each token's input has a scale of its own, so a result does not depend on the rest of the batch. A few input channels
are far larger than the others. As in SmoothQuant (Xiao et al. 2023), they are centred and scaled down, by figures from
a fixed text, and the weights make up for it.
"""

import platform
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from tertium.core.errors import InputError
from tertium.models.cpu import page_out

_MOST_WEIGHT = 63  # without VNNI, the processor adds two products in 16 bits
_MOST_INPUT, _ZERO = 127, 128
_TYPICAL_ROWS, _OUTPUT_TILE = 1024, 1024
_SAMPLE = (
    "My neighbour said that the new teacher was late again, and that nobody at the school knew why.",
    "Question: Who paid for the two tickets? Answer: It cannot be told from the story.",
    "Les enfants de ma sœur ont passé tout l'été chez leur grand-père.",
    "Der alte Mann hat gestern seine Brille im Zug vergessen.",
    "La doctora llegó temprano y abrió todas las ventanas.",
    "他们明天早上坐火车去北京。 그녀는 매일 아침 커피를 마신다. ذهب الولد إلى السوق مع أمه.",
)
_onednn: Any = torch.ops.onednn


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, sample: Tensor, tile: int | None = None) -> None:
        """`sample` has typical inputs in its rows. With `tile`, the outputs can be computed that many at a time."""
        super().__init__()
        centre = sample.mean(0)
        spread = (sample - centre).square().mean(0).sqrt()
        spread = spread.clamp(min=spread.mean().item() / 4 + 1e-6)  # the sample may leave a channel idle
        self._factors = (weight.square().mean(0).sqrt().clamp(min=1e-6) / spread).sqrt()
        self._shift, self.bias = -centre * self._factors, bias
        self._rounding = torch.full_like(centre, _ZERO + 0.5)  # a row, since PyTorch would not vectorise a scalar
        self._offsets = (weight @ centre + (0 if bias is None else bias)).split(tile or len(weight))
        self._tiles = [_packed(part / self._factors) for part in weight.split(tile or len(weight))]
        page_out(weight)

    @cached_property
    def weight(self) -> Tensor:
        """For the few models that read it directly."""
        return torch.cat([packed.to_dense().T * scales[:, None] for packed, scales in self._tiles]) * self._factors

    def tiles(self, inputs: Tensor) -> Iterator[Tensor]:
        """The outputs for rows of inputs, some columns at a time."""
        scaled = torch.addcmul(self._shift, inputs, self._factors)
        steps = torch.maximum(scaled.amax(1), -scaled.amin(1)).clamp_(min=1e-12)[:, None] / _MOST_INPUT
        torch.addcmul(self._rounding, scaled, 1 / steps, out=scaled)
        rounded = scaled.to(torch.int16).to(torch.uint8)  # several times as fast as in one step
        for (packed, scales), offsets in zip(self._tiles, self._offsets, strict=True):
            outputs = _product(rounded, packed, scales)
            yield torch.addcmul(offsets, outputs, steps, out=outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        first, *others = self.tiles(inputs.reshape(-1, inputs.shape[-1]))
        return (torch.cat([first, *others], 1) if others else first).unflatten(0, inputs.shape[:-1])


def _packed(weight: Tensor) -> tuple[Tensor, Tensor]:
    scales = weight.abs().amax(1).clamp(min=1e-12) / _MOST_WEIGHT
    rounded = (weight / scales[:, None]).round_().to(torch.int8).contiguous()
    return _onednn.qlinear_prepack(rounded, [_TYPICAL_ROWS, weight.shape[1]]), scales


def _product(inputs: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    no_zero_points = torch.zeros(len(scales), dtype=torch.int64)
    settings = (None, 1.0, 0, torch.float32, "none", [], "")  # no bias or activation, and a result in float32
    return _onednn.qlinear_pointwise(inputs, 1.0, _ZERO, packed, scales, no_zero_points, *settings)


@torch.no_grad()
def quantize(network: Any, tokenizer: Any) -> None:
    """Replace the linear layers that the sample text passes through."""
    if not is_available():
        raise InputError('quantize = "int8" needs an x86 processor.\nRemove it.')
    samples, output = _inputs_of_layers(network, tokenizer), network.get_output_embeddings()
    sensitive = set(getattr(network, "_keep_in_fp32_modules", None) or ())  # as transformers' own quantizers do
    for name in [name for name in samples if not sensitive & set(name.split("."))]:
        layer = network.get_submodule(name)
        weight = layer.weight.data.T if isinstance(layer, Conv1D) else layer.weight.data
        bias, tile = None if layer.bias is None else layer.bias.data, _OUTPUT_TILE if layer is output else None
        network.set_submodule(name, Int8Linear(weight, bias, samples.pop(name), tile))
    for name in [name for name, layer in network.named_modules() if type(layer) is NewGELUActivation]:
        network.set_submodule(name, nn.GELU("tanh"))  # the same function, in one pass instead of eight


def _inputs_of_layers(network: Any, tokenizer: Any) -> dict[str, Tensor]:
    layer_inputs: dict[str, list[Tensor]] = {}
    encoded = [torch.tensor([tokenizer.encode(text)]) for text in _SAMPLE]
    with ExitStack() as stack:
        for name, layer in network.named_modules():
            if type(layer) in (nn.Linear, Conv1D):

                def keep(_: nn.Module, inputs: tuple[Tensor, ...], name: str = name) -> None:
                    rows = inputs[0].reshape(-1, inputs[0].shape[-1])
                    layer_inputs.setdefault(name, []).append(
                        rows[len(rows) > 1 :]
                    )  # a first token's state is often huge

                stack.enter_context(layer.register_forward_pre_hook(keep))
        for ids in encoded:
            network(input_ids=ids, **{"labels": ids} if network.config.is_encoder_decoder else {})
    return {name: rows for name, parts in layer_inputs.items() if len(rows := torch.cat(parts)) > 1}


@cache
def is_available() -> bool:
    """These operators are not a public interface, so they are used only where they give the right answer."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    weight = torch.tensor([[1.0, 1, -1, 0]] * 2) * _MOST_WEIGHT
    try:
        product = _product(torch.full((3, 4), 255, dtype=torch.uint8), *_packed(weight))
        return bool((product == _MOST_INPUT * _MOST_WEIGHT).all())
    except (AttributeError, RuntimeError, TypeError):
        return False
