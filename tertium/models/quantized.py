"""Checkpoints that were saved quantised. transformers would skip what it does not know, and load the rest."""

import re
from collections.abc import Iterable
from typing import Any

from torch import nn
from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING

from tertium.core.errors import InputError
from tertium.models.resolving import ResolvedModel

_REMEDY = "Serve it at an `endpoint`, or give a checkpoint that transformers can load whole."
# Scales of activations, which are not quantised here, and a training library's private state.
_NOT_OF_WEIGHTS = re.compile(r"(^|\.)((input|output|activation|[qkv]|kv)_scale|_\w+)$")


def check_method(model: ResolvedModel) -> None:
    if (method := model.quantization) is None:
        return
    if method not in (*AUTO_QUANTIZER_MAPPING, "4bit", "8bit"):
        raise InputError(f"{model.label} was quantised by a method that transformers lacks ({method}).\n{_REMEDY}")
    if model.source.quantize not in (None, "int8", method):
        raise InputError(f"{model.label} is already quantised ({method}).\nRemove `quantize`.")


def check_all_loaded(model: ResolvedModel, network: Any, skipped: Iterable[str]) -> None:
    """Raise if a skipped tensor belongs to a layer that runs. Another head or a vision tower may be left out."""
    layers = {
        name.removeprefix(f"{network.base_model_prefix}."): layer for name, layer in network.named_modules() if name
    }

    def is_needed(key: str) -> bool:
        # GPTQ's tools write a bias of zeros for layers that have none.
        if _NOT_OF_WEIGHTS.search(key) or (model.quantization and key.endswith(".bias")):
            return False
        owner = key.removeprefix(f"{network.base_model_prefix}.")
        while owner and owner not in layers:
            owner = owner.rpartition(".")[0]
        return bool(owner) and _has_matrix(layers[owner])

    if needed := sorted(filter(is_needed, skipped)):
        raise InputError(
            f"{model.label} has weights that transformers would leave out, such as {needed[0]}, so its output would "
            f"be wrong.\n{_REMEDY}"
        )


def _has_matrix(layer: nn.Module) -> bool:
    return any(weight.dim() > 1 for weight in layer.parameters(recurse=False))
