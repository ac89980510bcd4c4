"""Corrections that change the output of some models only.

A model's corrections are in the fingerprints of its partitions, so those go stale and no others do. They are told from
config.json alone, and so may take in a model that is not affected. The cache's keys are narrower, and spare its work.
"""

import re
from collections.abc import Mapping
from typing import Any

CHAT = "chat prompts and decoding"
THINKING = "thoughts in any tag apart from the reply"
MISTRAL_REGEX = "Mistral's word splitting"
FAST_PATHS = "fast paths by structure"
PADDING = "no padding for a model that reads it"
T5_FLOAT16 = "no float16 in CTranslate2"
NLLB_PUNCTUATION = "NLLB's punctuation"
_MISTRAL = ("mistral", "mistral3", "ministral", "pixtral", "voxtral")
_LARGE_VOCABULARY = 100_000
_RECURRENT_LAYER = re.compile(r"conv|mamba|linear|hybrid|recurrent")
_RECURRENT_SETTING = re.compile(r"mamba|(^|_)s?conv(1d)?_|ssm_|linear_attn|hybrid_|attn_type_list|cca_|lru_")
# A fast path runs on these without an error, and computes something else.
_READ_ALONG_THE_ROW = ("cpmant", "gpt_neo", "minimax", "mpt", "roformer", "rwkv", "trocr")
_UNLIKE_BERT = ("esm", "megatron-bert", "mra", "nystromformer", "roberta-prelayernorm", "xlm-roberta-xl", "yoso")
_OFFSET_DECODERS = ("camembert", "data2vec-text", "roberta", "xlm-roberta")
_REJECT_A_TREE = ("mamba", "falcon_mamba")
_IGNORE_THE_MASK = ("cpmant", "recurrent_gemma", "roformer", "rwkv", "trocr", "xlnet", "xlstm")


def of_family(config: Mapping[str, Any]) -> list[str]:
    family = config.get("model_type", "")
    applies = {
        MISTRAL_REGEX: needs_mistral_regex(config),
        "the tokenizer's own start token": "glm" in family or family == "biogpt",
        "no float16": overflows_in_float16(config),
        "the script in a language's code": family == "marian",
        "MADLAD's unknown token": family == "t5" and config.get("vocab_size", 0) > _LARGE_VOCABULARY,
        FAST_PATHS: misleads_fast_paths(config),
        PADDING: reads_padding(config),
        "quantised checkpoints": quantization(config) is not None,
    }
    return [name for name, is_needed in applies.items() if is_needed]


def text_config(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings of the language model, which a multimodal checkpoint keeps apart."""
    return config.get("text_config") or config


def needs_mistral_regex(config: Mapping[str, Any]) -> bool:
    """transformers would apply the flag to any large vocabulary whose hub page names a Mistral base."""
    return config.get("model_type") in _MISTRAL and text_config(config).get("vocab_size", 0) > _LARGE_VOCABULARY


def overflows_in_float16(config: Mapping[str, Any]) -> bool:
    return config.get("model_type", "").startswith("gemma3")


def misleads_fast_paths(config: Mapping[str, Any]) -> bool:
    """Whether a fast path gives wrong scores, which only a comparison in float32 is sure to show."""
    family, own = config.get("model_type"), text_config(config)
    if family in _READ_ALONG_THE_ROW + _UNLIKE_BERT or (family in _OFFSET_DECODERS and config.get("is_decoder")):
        return True
    if family in _REJECT_A_TREE or config.get("is_encoder_decoder") or own.get("model_type") == "convbert":
        return False
    layers = " ".join(map(str, own.get("layer_types") or ()))
    return bool(_RECURRENT_LAYER.search(layers)) or any(_RECURRENT_SETTING.search(name) for name in own if own[name])


def reads_padding(config: Mapping[str, Any]) -> bool:
    """Whether padding before a prompt changes a causal model's reply, though it is masked."""
    return config.get("model_type") in _IGNORE_THE_MASK


def quantization(config: Mapping[str, Any]) -> str | None:
    """How a checkpoint was quantised when it was saved. bitsandbytes' ways have the names that `quantize` has."""
    settings = config.get("quantization_config") or text_config(config).get("quantization_config")
    if not settings:
        return None
    bits = (name for name in ("4bit", "8bit") if settings.get(f"load_in_{name}"))
    return next(bits, None) or str(settings.get("quant_method") or settings.get("quant_algo") or "unnamed").lower()
