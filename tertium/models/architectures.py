"""What a model's config.json says about how it must be run."""

from collections.abc import Mapping
from typing import Any

_MISTRAL = ("mistral", "mistral3", "ministral", "pixtral", "voxtral")
_LARGE_VOCABULARY = 100_000
_IGNORE_THE_MASK = ("cpmant", "recurrent_gemma", "roformer", "rwkv", "trocr", "xlnet", "xlstm")


def text_config(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings of the language model, which a multimodal checkpoint keeps apart."""
    return config.get("text_config") or config


def needs_mistral_regex(config: Mapping[str, Any]) -> bool:
    """transformers would apply the flag to any large vocabulary whose hub page names a Mistral base."""
    return config.get("model_type") in _MISTRAL and text_config(config).get("vocab_size", 0) > _LARGE_VOCABULARY


def overflows_in_float16(config: Mapping[str, Any]) -> bool:
    return config.get("model_type", "").startswith("gemma3")


def reads_padding(config: Mapping[str, Any]) -> bool:
    """Whether padding before a prompt changes a causal model's reply, though it is masked."""
    return config.get("model_type") in _IGNORE_THE_MASK


def quantization(config: Mapping[str, Any]) -> str | None:
    """The method that a checkpoint was saved quantised with. For bitsandbytes, `4bit` or `8bit` as in `quantize`."""
    settings = config.get("quantization_config") or text_config(config).get("quantization_config")
    if not settings:
        return None
    bits = (name for name in ("4bit", "8bit") if settings.get(f"load_in_{name}"))
    return next(bits, None) or str(settings.get("quant_method") or settings.get("quant_algo") or "unnamed").lower()
