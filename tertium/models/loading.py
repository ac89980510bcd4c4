"""Loading tokenizers and weights."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.progress import console, notice
from tertium.models import hub, int8, quantized
from tertium.models.adapters import WITHOUT_ADAPTER, with_adapter
from tertium.models.architectures import needs_mistral_regex
from tertium.models.cpu import speed_up
from tertium.models.devices import Placement, is_out_of_memory
from tertium.models.gpu import fuse_norms
from tertium.models.resolving import ResolvedModel, own_file

_AUTO_CLASSES = {
    "causal": "AutoModelForCausalLM",
    "multimodal": "AutoModelForImageTextToText",  # given no image, it is its text model
    "masked": "AutoModelForMaskedLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "classifier": "AutoModelForSequenceClassification",
}

# On a GPU, transformers would otherwise download kernels from the hub and run them. No revision pins that code, and
# the download fails offline.
NO_HUB_KERNELS: dict[str, Any] = {"use_kernels": False}

_KEPT_TOKENIZERS = 6
_tokenizers: dict[tuple[str, str, bool], Any] = {}
_WHOLE_MODEL = "Give the language model that it was made from, not an embedder or a classifier."


def load_tokenizer(model: ResolvedModel) -> Any:
    """The last few tokenizers stay in memory, since a run's trial needs them too. Do not modify the result."""
    quantized.check_method(model)  # checked here because even a fully cached run loads the tokenizer
    if model.base and not own_file(model, "tokenizer_config.json"):
        model = model.base
    key = (model.source.model, model.revision, model.source.trust_remote_code)
    tokenizer = _tokenizers.pop(key, None) or _read_tokenizer(model)
    _tokenizers[key] = tokenizer
    if len(_tokenizers) > _KEPT_TOKENIZERS:
        del _tokenizers[next(iter(_tokenizers))]
    return tokenizer


def _read_tokenizer(model: ResolvedModel) -> Any:
    options = model.loading_options | ({"fix_mistral_regex": True} if needs_mistral_regex(model.config) else {})
    with loading(model):
        tokenizer = transformers.AutoTokenizer.from_pretrained(model.source.model, **options)
    # For a folder without tokenizer files, transformers makes one that knows only its special tokens.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise InputError(f"{model.label} has no tokenizer files.\nSave its tokenizer into the same folder.")
    return tokenizer


def load_weights(model: ResolvedModel, kind: str, placement: Placement) -> Any:
    """Load the model, with faster layers in place of some of its own."""
    if placement.quantize == "int8" and (placement.device, placement.dtype) != ("cpu", "float32"):
        raise InputError(
            f'quantize = "int8" runs {model.label} on the CPU in float32, and not on {placement.device} in '
            f'{placement.dtype}.\nSet device = "cpu" and no `dtype`, or use quantize = "8bit" on a GPU.'
        )
    notice(f"Loading {model.label} ({placement.device}, {model.precision_label(placement.precision)})")
    network = load_network(model, kind, placement)
    if placement.quantize == "int8":
        int8.quantize(network, load_tokenizer(model))
    speed_up(network)
    fuse_norms(network)
    return network


def load_network(model: ResolvedModel, kind: str, placement: Placement) -> Any:
    """Load the model with its output head. Raise for weights that are missing, or that would be left out."""
    options = model.weights.loading_options | weight_options(placement) | WITHOUT_ADAPTER
    with loading(model):
        auto = getattr(
            transformers, _AUTO_CLASSES["multimodal" if kind == "causal" and _is_multimodal(model) else kind]
        )
        network, report = auto.from_pretrained(model.weights.source.model, output_loading_info=True, **options)
        quantized.check_all_loaded(model, network, report["unexpected_keys"])
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{model.label} has no trained output head: its files lack {', '.join(missing[:2])}.\n"
                + ("Give a trained classifier." if kind == "classifier" else _WHOLE_MODEL)
            )
        if model.base:
            network = with_adapter(network, model, len(load_tokenizer(model)))
        if "device_map" not in options:
            network.to(placement.device)
    return network.eval().requires_grad_(False)


def _is_multimodal(model: ResolvedModel) -> bool:
    """Whether transformers can load it only as a model of images and text."""
    family = model.config.get("model_type")
    is_causal = family in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    return not is_causal and family in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES


def weight_options(placement: Placement) -> dict[str, Any]:
    dtype = getattr(torch, placement.dtype)
    options: dict[str, Any] = {"dtype": dtype, **NO_HUB_KERNELS}
    by_bitsandbytes = placement.quantize in ("4bit", "8bit")
    if placement.device == "spread" or by_bitsandbytes:
        _require("accelerate")
        options["device_map"] = "auto" if placement.device == "spread" else {"": placement.device}
    if by_bitsandbytes:
        _require("bitsandbytes")
        logging.getLogger("bitsandbytes.autograd").setLevel(logging.ERROR)  # it warns on every 8-bit matmul
        # With outliers split off, an 8-bit result would depend on the rest of the batch.
        eight = {"load_in_8bit": True, "llm_int8_threshold": 0.0}
        four = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
        bits: dict[str, Any] = eight if placement.quantize == "8bit" else four
        options["quantization_config"] = transformers.BitsAndBytesConfig(**bits)
    return options


@contextmanager
def loading(model: ResolvedModel) -> Iterator[None]:
    """Silence transformers' logging, and turn its failures into errors with a remedy."""
    quantized.check_method(model)
    # For a checkpoint without safetensors, transformers would ask the hub to convert it, and download that copy too.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    transformers.logging.set_verbosity_error()
    if not console.is_terminal:
        transformers.logging.disable_progress_bar()
    try:
        yield
    except TertiumError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise TertiumError(
                f'{model.label} does not fit in memory.\nSet quantize = "8bit" or "4bit", or device = "spread".'
            ) from error
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{model.label} brings code of its own.\nRead that code, then set trust_remote_code = true."
            ) from error
        if isinstance(error, OSError) and not model.is_folder and hub.is_out_of_reach(model.label):
            raise hub.unreachable(model.label) from error
        raise (InputError if model.is_folder else TertiumError)(
            f"{model.label} could not be loaded: {first_line(error)}\n"
            "Check that its weights and tokenizer are whole, and that they can be downloaded."
        ) from error


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise InputError(f"`quantize` and `spread` need {package}.\nInstall Tertium with its `gpu` extra.")
