"""Which fast paths a model's structure allows.

A comparison with the plain path cannot decide this alone: in int8 or bfloat16, rounding is as large as a wrong mask.

The prefix tree and the decoding loop need a model that takes position ids and whose tokens meet only in attention. That
rules out convolutions, recurrent states, ALiBi and a checkpoint's own code. Each allowed path is still compared with
the plain one on synthetic inputs, and a model that differs takes the plain path.
"""

import inspect
from typing import Any

from torch import nn
from transformers import cache_utils
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

_KEYS_AND_VALUES = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)
# Others name their layers as BERT does, and differ in where they normalise or how they attend.
_BERT_LAYERS = ("bert", "camembert", "data2vec-text", "electra", "ernie", "roberta", "roc_bert", "xlm-roberta")


def allows_tree(network: Any, *, shares_layers: bool = True) -> bool:
    """Whether the mask and the position ids fully determine which tokens a causal model attends to.

    A convolution or a recurrent state reads along the row, from one branch of a tree into the next. With
    `shares_layers`, a layer may keep nothing of its own, as where it reads another's keys and values.
    """
    if not _is_from_transformers(network) or "position_ids" not in inspect.signature(network.forward).parameters:
        return False
    if network.config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES:  # RoBERTa's positions do not start at 0
        return False
    if any(isinstance(layer, nn.Conv1d) for layer in network.get_decoder().modules()):
        return False
    allowed = (*_KEYS_AND_VALUES, *[cache_utils.DummyLayer] * shares_layers)
    try:
        return all(type(layer) in allowed for layer in cache_utils.DynamicCache(config=network.config).layers)
    except KeyError:  # a type of layer with a cache of its own
        return False


def has_bert_layers(network: Any) -> bool:
    return _is_from_transformers(network) and network.config.model_type in _BERT_LAYERS


def _is_from_transformers(network: Any) -> bool:
    """A checkpoint's own code may do anything, whatever its configuration says."""
    return type(network).__module__.startswith("transformers.models.")
