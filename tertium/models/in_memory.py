"""A transformers model in memory. It is saved to a folder, so that it is cached by its weights and never changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.progress import console
from tertium.core.settings import validated
from tertium.core.text import safe_name
from tertium.models.config import ModelSource
from tertium.models.corrections import text_config
from tertium.models.resolving import resolve_model


@contextmanager
def model_id(model: Any, tokenizer: Any = None) -> Iterator[str]:
    """Yield a hub id or a folder for the model. A folder that is made for it is removed afterwards."""
    if isinstance(model, str | Path):
        if tokenizer is not None:
            raise InputError("`tokenizer` is for a model in memory.\nRemove it.")
        yield str(model)
        return
    network = _checked(model)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) / safe_name(network.name_or_path or network.config.model_type)
        tokenizer = _own_tokenizer(network) if tokenizer is None else tokenizer
        try:
            network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        except OSError as error:
            raise TertiumError(
                f"The model cannot be saved to {scratch}: {first_line(error)}.\nSet TMPDIR to a larger disk."
            ) from None
        yield str(folder)


def _checked(model: Any) -> Any:
    """The model without the wrappers of torch.compile and of parallel training."""
    import torch
    import transformers

    while hasattr(model, "_orig_mod") or isinstance(
        model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
    ):
        model = model._orig_mod if hasattr(model, "_orig_mod") else model.module
    if hasattr(model, "peft_config"):
        raise InputError(
            "The model has an adapter, which would be saved without its base.\nGive `merge_and_unload()` of a copy."
        )
    if not isinstance(model, transformers.PreTrainedModel):
        raise InputError(
            f"The model is a {type(model).__name__}.\nGive a hub id, a folder, or a transformers model with its head."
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
