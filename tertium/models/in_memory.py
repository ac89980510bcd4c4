"""A model in memory. A transformers model is saved to a folder, so that it is cached by its weights and not changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.functions import import_path, name_of
from tertium.core.progress import console
from tertium.core.settings import validated
from tertium.core.text import safe_name
from tertium.models.architectures import text_config
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model


@contextmanager
def model_keys(model: Any, tokenizer: Any = None) -> Iterator[dict[str, str]]:
    """Yield the keys of `[[models]]` that name the model. A folder that is made for it is removed afterwards."""
    is_function = callable(model) and not hasattr(model, "state_dict")
    if tokenizer is not None and (is_function or isinstance(model, str | Path)):
        raise InputError("`tokenizer` is for a transformers model in memory.\nRemove it.")
    if isinstance(model, str | Path):
        yield {"id": str(model)}
        return
    if is_function:
        with import_path(model) as path:
            yield {"id": name_of(model), "function": path}
        return
    network = _checked(model)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) / safe_name(network.name_or_path or network.config.model_type)
        tokenizer = _own_tokenizer(network) if tokenizer is None else tokenizer
        try:
            if getattr(network, "peft_config", None):
                from tertium.models.adapters import save_with_adapter

                save_with_adapter(network, folder)
            else:
                network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        except OSError as error:
            raise TertiumError(
                f"The model cannot be saved to {scratch}: {first_line(error)}.\nSet TMPDIR to a larger disk."
            ) from None
        yield {"id": str(folder)}


def _checked(model: Any) -> Any:
    """The model without the wrappers of torch.compile and of parallel training."""
    import torch
    import transformers

    while hasattr(model, "_orig_mod") or isinstance(
        model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
    ):
        model = model._orig_mod if hasattr(model, "_orig_mod") else model.module
    bare: Any = model
    if not isinstance(bare.get_base_model() if hasattr(bare, "get_base_model") else bare, transformers.PreTrainedModel):
        raise InputError(
            f"The model is a {type(model).__name__}.\n"
            "Give a hub id, a folder, a function, or a transformers model with its head."
        )
    hooks = (
        hook
        for layer in model.modules()
        for hook in (*layer._forward_hooks.values(), *layer._forward_pre_hooks.values())
    )
    if any(not getattr(hook, "__module__", "").startswith("transformers") for hook in hooks):
        raise InputError(
            "The model has a forward hook, and would be scored without it.\n"
            "Remove the hook. For a debiaser, give its folder as `debiaser`."
        )
    if not console.is_terminal:
        transformers.logging.disable_progress_bar()
    return model


def _own_tokenizer(network: Any) -> Any:
    from tertium.models.loading import load_tokenizer

    if not network.name_or_path:
        raise InputError("The model was not loaded from a checkpoint, so its tokenizer is unknown.\nGive `tokenizer`.")
    revision = getattr(network.config, "_commit_hash", None)
    checkpoint = resolve_model(validated(ModelSource, {"model": network.name_or_path, "revision": revision}))
    size = network.config.get_text_config().vocab_size
    if text_config(checkpoint.config).get("vocab_size", size) != size:
        raise InputError("The model's vocabulary is no longer its checkpoint's.\nGive its `tokenizer`.")
    return load_tokenizer(checkpoint)
