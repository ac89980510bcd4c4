"""Applying a PEFT adapter to its base model, and saving one that is in memory."""

import json
import warnings
from pathlib import Path
from typing import Any

import torch

from tertium.core.errors import InputError, first_line
from tertium.models.resolving import ADAPTER_CONFIG, ResolvedModel, own_file

# transformers would apply an adapter that lies beside the weights, and not report the weights that it lacks.
WITHOUT_ADAPTER = {"adapter_kwargs": {"subfolder": "no-adapter", "local_files_only": True}}
# It would also ask the hub for one, with retries, even when told to use only local files. Resolving has done that.
NO_ADAPTER_LOOKUP: dict[str, Any] = {"adapter_kwargs": {"local_files_only": True}}
_SETS = ("target_modules", "exclude_modules", "feedforward_modules")
_AS_FUNCTION = "Serve it at an `endpoint`, or give a `function` that runs it."


def with_adapter(network: Any, model: ResolvedModel, vocabulary: int) -> Any:
    """The network with the adapter's layers in it. Raise unless every one of the adapter's weights is applied."""
    import peft
    from peft.tuners.tuners_utils import BaseTuner

    if vocabulary > network.get_input_embeddings().num_embeddings:  # the adapter brings new tokens
        torch.manual_seed(0)
        network.resize_token_embeddings(vocabulary)
    if not (weights := own_file(model, "adapter_model.safetensors") or own_file(model, "adapter_model.bin")):
        raise InputError(f"The adapter {model.label} has no weights.\nGive a folder that `save_pretrained` wrote.")
    try:
        with warnings.catch_warnings(action="ignore"):
            adapted = peft.PeftModel.from_pretrained(
                network, weights.parent, strict_adapter_check="error", torch_device="cpu"
            )
    except (ValueError, RuntimeError) as error:
        if isinstance(error, torch.OutOfMemoryError):
            raise
        raise InputError(
            f"The adapter {model.label} does not fit {model.weights.label}: {first_line(error)}\n"
            "Name the model that it was trained on as `base_model`."
        ) from None
    settings = adapted.active_peft_config
    # These work through the wrapper's own forward pass, which Tertium does not call.
    if not isinstance(adapted.base_model, BaseTuner) or (
        settings.peft_type in ("XLORA", "POLY") or getattr(settings, "alora_invocation_tokens", None)
    ):
        raise InputError(f"{model.label} is an adapter that does more than change layers.\n{_AS_FUNCTION}")
    # Merged into weights of fewer bits, a small change would be rounded away.
    can_merge = network.dtype == torch.float32 and not getattr(network, "is_quantized", False)
    return adapted.merge_and_unload() if can_merge else adapted.get_base_model()


def save_with_adapter(network: Any, folder: Path) -> None:
    """Save the base weights as they are in memory, and the adapter beside them."""
    import peft

    if not isinstance(network, peft.PeftModel):
        raise InputError(
            "The model's adapter was added by transformers.\n"
            "Save it with `save_pretrained` and give that folder, or give a `peft.PeftModel`."
        )
    names = network.active_adapters
    is_prompt = network.active_peft_config.is_prompt_learning
    status = None if is_prompt else network.get_model_status()
    if not status or len(names) != 1 or status.enabled is not True or status.merged_adapters:
        raise InputError(
            f"The model must have one adapter of its layers that is active and not merged.\n{_AS_FUNCTION}"
        )
    base: Any = network.get_base_model()
    base.save_pretrained(folder, state_dict=peft.get_base_model_state_dict(network))
    network.save_pretrained(str(folder), selected_adapters=names)
    if not (folder / ADAPTER_CONFIG).exists():  # one with a name of its own gets a folder of that name
        for path in (folder / names[0]).iterdir():
            path.rename(folder / path.name)
    # peft writes a set of layers in an order that changes from run to run, and the files' digest is the revision.
    _sort_lists(folder / ADAPTER_CONFIG)
    (folder / "README.md").unlink(missing_ok=True)


def _sort_lists(path: Path) -> None:
    settings = json.loads(path.read_text(encoding="utf-8"))
    sets = {name: sorted(layers) for name in _SETS if isinstance(layers := settings.get(name), list)}
    path.write_text(json.dumps(settings | sets, sort_keys=True), encoding="utf-8")
