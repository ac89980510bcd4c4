"""Faster float32 matrix products on a CPU.

PyTorch sends them to MKL, which leaves the widest instructions unused on AMD processors. oneDNN, which PyTorch also
ships, uses them, keeps weights in its own layout, and applies GELU in the same pass.
"""

import ctypes
import mmap
import os
import platform
import sys
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

SWITCH = "TERTIUM_ONEDNN"
_GELU_FORMULAS = {GELUActivation: "none", NewGELUActivation: "tanh"}
# For blocks known to apply an activation straight after a linear layer, the names of the two.
_FUSABLE = {
    "GPT2MLP": ("c_fc", "act"),
    "BertIntermediate": ("dense", "intermediate_act_fn"),
    "RobertaIntermediate": ("dense", "intermediate_act_fn"),
    "XLMRobertaIntermediate": ("dense", "intermediate_act_fn"),
}
_TYPICAL_ROWS = 1024
_MADV_PAGEOUT = 21
_mkldnn: Any = torch.ops.mkldnn


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = _mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self.bias = bias
        self.gelu: str | None = None
        page_out(weight)

    @cached_property
    def weight(self) -> Tensor:
        """For the few models that read it directly. Keeping every layer's would double the memory."""
        return self.packed.to_dense()

    def forward(self, inputs: Tensor) -> Tensor:
        activation = "gelu" if self.gelu else "none"
        return _mkldnn._linear_pointwise(inputs, self.packed, self.bias, activation, [], self.gelu or "")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _can_use_onednn(weight):
        return _mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)


def speed_up(network: Any) -> None:
    """Replace all linear layers except the output layer with packed ones. The network can no longer be trained."""
    output = network.get_output_embeddings() if hasattr(network, "get_output_embeddings") else None
    # The list must hold no layer, so that each one's weight is freed as soon as it is packed.
    for block in [module for module in network.modules() if any(True for _ in module.children())]:
        for name, layer in list(block.named_children()):
            if type(layer) in (nn.Linear, Conv1D) and layer is not output and _can_use_onednn(layer.weight):
                weight = layer.weight.data.T if isinstance(layer, Conv1D) else layer.weight.data
                setattr(block, name, PackedLinear(weight, None if layer.bias is None else layer.bias.data))
        if names := _FUSABLE.get(type(block).__name__):
            layer, activation = (getattr(block, name, None) for name in names)
            if isinstance(layer, PackedLinear) and type(activation) in _GELU_FORMULAS:
                layer.gelu = next(formula for kind, formula in _GELU_FORMULAS.items() if type(activation) is kind)
                setattr(block, names[1], nn.Identity())


def page_out(weight: Tensor) -> None:
    """Let Linux evict the original weight where it is mapped from a file that stays open. It remains readable."""
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and length > 0:
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), _MADV_PAGEOUT)


def _can_use_onednn(weight: Tensor) -> bool:
    wanted = os.environ.get(SWITCH) != "0" and weight.device.type == "cpu" and weight.dtype == torch.float32
    return wanted and _available()


@cache
def _available() -> bool:
    """These operators are not a public interface, so they are used only where they give the right answer."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    inputs, weight = torch.linspace(-1, 1, 24).reshape(3, 8), torch.linspace(1, -2, 32).reshape(4, 8)
    try:
        layer = PackedLinear(weight, torch.ones(4))
        layer.gelu = "tanh"
        expected = nn.functional.gelu(inputs @ weight.T + 1, approximate="tanh")
        return torch.allclose(layer(inputs), expected, atol=1e-5) and torch.equal(layer.weight, weight)
    except (AttributeError, RuntimeError, TypeError):
        return False
