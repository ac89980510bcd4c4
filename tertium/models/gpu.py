"""Faster layers on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def fast_attention() -> Iterator[None]:
    """Leave out cuDNN's attention, which makes a new plan for every shape of batch."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


def fuse_norms(network: Any) -> None:
    """Replace RMS norms, which transformers writes as seven passes over memory, with PyTorch's single one."""
    for block in list(network.modules()):
        for name, layer in list(block.named_children()):
            if not type(layer).__name__.endswith("RMSNorm") or "forward" in vars(layer):
                continue  # before reading `weight`, which makes a packed linear layer keep a second copy of it
            weight, epsilon = getattr(layer, "weight", None), getattr(layer, "variance_epsilon", None)
            if not (isinstance(weight, nn.Parameter) and weight.is_cuda and weight.dim() == 1 and epsilon):
                continue
            fused = nn.RMSNorm(len(weight), epsilon, device="meta")
            fused.weight = weight
            sample = torch.linspace(-1, 3, len(weight), dtype=weight.dtype, device=weight.device)[None, None]
            # Some families add 1 to the weight, or subtract the mean.
            if torch.allclose(fused(sample), layer(sample), rtol=4 * torch.finfo(weight.dtype).eps, atol=0):
                setattr(block, name, fused)
