"""How today's Tertium reads what earlier releases stored.

The cache is never rewritten. Where a release stored wrong output for some models, their keys have a mark, so that those
entries are passed over and every other model's are kept. The marks are part of stored keys: never reword one.
"""

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from tertium.models.architectures import needs_mistral_regex, reads_padding, text_config

if TYPE_CHECKING:
    from tertium.models.chat_template import ChatTemplate

CHAT = "chat prompts and decoding"
MISTRAL_REGEX = "Mistral's word splitting"
FAST_PATHS = "fast paths by structure"
PADDING = "no padding for a model that reads it"
T5_FLOAT16 = "no float16 in CTranslate2"
_RECURRENT_LAYER = re.compile(r"conv|mamba|linear|hybrid|recurrent")
_RECURRENT_SETTING = re.compile(r"mamba|(^|_)s?conv(1d)?_|ssm_|linear_attn|hybrid_|attn_type_list|cca_|lru_")
# A fast path runs on these without an error, and computes something else.
_READ_ALONG_THE_ROW = ("cpmant", "gpt_neo", "minimax", "mpt", "roformer", "rwkv", "trocr")
_UNLIKE_BERT = ("esm", "megatron-bert", "mra", "nystromformer", "roberta-prelayernorm", "xlm-roberta-xl", "yoso")
_OFFSET_DECODERS = ("camembert", "data2vec-text", "roberta", "xlm-roberta")
_REJECT_A_TREE = ("mamba", "falcon_mamba")
# Stored replies of a model with any other special mark have lost it, and with it the end of their thoughts.
_COMMON_MARKS = {"<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>", "<|message|>"}
_MESSAGE, _SAMPLE = "\ue000message\ue000", "The day was long."
# Keys that earlier releases recorded among a step's settings, though they are not settings.
_RETIRED = ("corrections", "enforced", "sides", "checks_metadata", "sampling_version")


def score_marks(config: Mapping[str, Any], template: "ChatTemplate | None", *, is_coarse: bool) -> list[str]:
    """For the key of a local model's scores. `is_coarse` says that it runs in less than float32."""
    applies = {
        MISTRAL_REGEX: needs_mistral_regex(config),
        CHAT: template and _had_other_ids(template, with_reply=True),
        FAST_PATHS: is_coarse and misleads_fast_paths(config),
    }
    return [mark for mark, is_needed in applies.items() if is_needed]


def reply_marks(
    config: Mapping[str, Any],
    template: "ChatTemplate | None",
    *,
    has_opening: bool,
    special_marks: Collection[str],
    overrides_decoding: bool,
) -> list[str]:
    """Marks for the cache key of a local model's replies. The last two arguments concern only generated text."""
    was_wrong = (
        (template and _had_other_ids(template, with_reply=has_opening))
        or needs_mistral_regex(config)
        or special_marks
        or overrides_decoding
    )
    return [CHAT] * bool(was_wrong) + [PADDING] * reads_padding(config) + sorted({*special_marks} - _COMMON_MARKS)


def _had_other_ids(template: "ChatTemplate", *, with_reply: bool) -> bool:
    """Earlier releases tokenised each part of a chat by itself, and let a template show the day's date."""
    before, after = template.text(_MESSAGE).split(_MESSAGE)
    asked = [token for piece in (before, _SAMPLE, after) for token in template.encode(piece)]
    if template.is_dated or asked != template.prompt(_SAMPLE):
        return True
    return with_reply and asked + template.encode(_SAMPLE) != template.prompt(_SAMPLE, _SAMPLE)


def misleads_fast_paths(config: Mapping[str, Any]) -> bool:
    """Whether a fast path gives wrong scores, which only a comparison in float32 is sure to show."""
    family, settings = config.get("model_type"), text_config(config)
    if family in _READ_ALONG_THE_ROW + _UNLIKE_BERT or (family in _OFFSET_DECODERS and config.get("is_decoder")):
        return True
    if family in _REJECT_A_TREE or config.get("is_encoder_decoder") or settings.get("model_type") == "convbert":
        return False
    layers = " ".join(map(str, settings.get("layer_types") or ()))
    return bool(_RECURRENT_LAYER.search(layers)) or any(
        _RECURRENT_SETTING.search(name) for name in settings if settings[name]
    )


def without_retired(recorded: Any) -> Any:
    """A step's recorded settings, without the keys that today's steps do not record."""
    if isinstance(recorded, dict):
        return {name: without_retired(value) for name, value in recorded.items() if not _is_retired(name, value)}
    return list(map(without_retired, recorded)) if isinstance(recorded, list) else recorded


def _is_retired(name: str, value: Any) -> bool:
    """A dataset may have one of those names, and its value is a table."""
    return name in _RETIRED and not isinstance(value, dict)


def comparable(then: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """An earlier release's record of a step, with today's keys, so that only what the user changed differs."""
    unset = {name: value for name, value in now.items() if not value}
    tables = {name: now[name] | then[name] for name in ("limits", "rules") if name in then and name in now}
    return unset | without_retired(dict(then)) | tables
