"""Resolving a model's name to an exact revision, without loading its weights."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tertium.core.errors import InputError, first_line
from tertium.core.hashing import digest, remembered_digest
from tertium.core.settings import validated
from tertium.models import architectures, hub
from tertium.models.config import ModelSource
from tertium.models.debiaser import Debiaser
from tertium.models.deployed import DeployedModel
from tertium.models.served import Served
from tertium.store.cache import Cache

ADAPTER_CONFIG = "adapter_config.json"
_NOT_THE_MODEL = {".git", ".cache", "runs", "onnx", "__pycache__"}
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class ResolvedModel:
    source: ModelSource
    revision: str  # a hub commit, a digest of a folder's or a function's files, or one of an endpoint's name for it
    config: dict[str, Any]
    debiaser: str | None = None  # the digest of the attached debiaser
    base: "ResolvedModel | None" = None  # the model that it is an adapter of
    changes: int = 0  # how often a hosted model has been found to change behind its name

    @property
    def is_folder(self) -> bool:
        return not self.source.is_hosted and Path(self.source.model).is_dir()

    @property
    def label(self) -> str:
        """The model's name, without the user's own folders."""
        return Path(self.source.model).name if self.is_folder else self.source.model

    @property
    def weights(self) -> "ResolvedModel":
        """The checkpoint that is loaded, before any adapter."""
        return self.base or self

    @property
    def identity(self) -> dict[str, Any]:
        """All that the model's output depends on. It may hold secrets, so store only its digest."""
        source = self.source
        further = {
            "debiaser": self.debiaser,
            "adapter_of": self.base and {"model": self.base.label, "revision": self.base.revision},
            "changes": self.changes,
            # Two functions can have one name and one source, as closures do.
            "function": source.function and getattr(source, "name", source.model),
        }
        identity = {"model": self.label, "revision": self.revision} | source.settings()
        return identity | {name: value for name, value in further.items() if value}

    @property
    def quantization(self) -> str | None:
        return architectures.quantization(self.config)

    def precision_label(self, precision: str) -> str:
        """The precision in which it runs, after that of a checkpoint that was saved quantised."""
        is_named = self.quantization in (None, self.source.quantize)
        return precision if is_named else f"{self.quantization}+{precision}"

    @property
    def loading_options(self) -> dict[str, Any]:
        options = {"trust_remote_code": self.source.trust_remote_code}
        if self.is_folder:
            return options
        return options | {"revision": self.revision, "local_files_only": hub.is_out_of_reach(self.source.model)}


def resolve_model(source: ModelSource, cache: Cache | None = None) -> ResolvedModel:
    """`cache` knows whether an audited model that is hosted has changed."""
    if source.is_hosted:
        revision = source.revision or digest(source.endpoint, source.model)
        revision = digest(source.function.version, source.revision) if source.function else revision
        changes = Served(source, cache).changes() if cache and isinstance(source, DeployedModel) else []
        return ResolvedModel(source, revision, {}, changes=len(changes))
    folder, debiaser = Path(source.model), getattr(source, "debiaser", None)
    config, adapter = (folder / "config.json", folder / ADAPTER_CONFIG) if folder.is_dir() else hub.config_files(source)
    revision = _folder_digest(folder) if folder.is_dir() else config.parent.name
    model = ResolvedModel(source, revision, {}, debiaser and Debiaser.load(debiaser).digest)
    if adapter.is_file():
        base = _base_of(model, config, _read_config(adapter, source))
        return replace(model, config=base.config, base=base)
    if source.base_model:
        raise InputError(f"{model.label} has no {ADAPTER_CONFIG}, so it is no adapter.\nRemove `base_model`.")
    return replace(model, config=_read_config(config, source))


def _read_config(path: Path, source: ModelSource) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{source.model} has no readable {path.name} ({first_line(error)}).\n"
            "Give a folder that `save_pretrained` wrote, with the tokenizer in it."
        ) from None


def _base_of(adapter: ResolvedModel, config: Path, settings: dict[str, Any]) -> ResolvedModel:
    """As in transformers, weights in the adapter's own folder come before the base that it names."""
    source = adapter.source
    has_weights = adapter.is_folder and any(any(config.parent.glob(pattern)) for pattern in _WEIGHTS)
    if has_weights and not source.base_model:
        return ResolvedModel(source, adapter.revision, _read_config(config, source))
    name, revision = source.base_model or settings.get("base_model_name_or_path"), settings.get("revision")
    try:
        if not name:
            raise InputError("It names none.")
        base = {"model": name, "revision": None if source.base_model else revision}
        resolved = resolve_model(validated(ModelSource, base | {"trust_remote_code": source.trust_remote_code}))
        if resolved.base:
            raise InputError(f"{resolved.label} is an adapter too.")
    except InputError as error:
        raise InputError(
            f"{adapter.label} is an adapter, and its base model cannot be used: {first_line(error)}\n"
            "Give the base's hub id or folder as `base_model`."
        ) from None
    return resolved


def model_file(model: ResolvedModel, name: str) -> Path | None:
    """One of the model's own files, or else its base's. None if there is none of that name."""
    return own_file(model, name) or (model.base and own_file(model.base, name))


def own_file(model: ResolvedModel, name: str) -> Path | None:
    if model.is_folder:
        path = Path(model.source.model) / name
        return path if path.is_file() else None
    return hub.model_file(model.source.model, model.revision, name)


def _folder_digest(folder: Path) -> str:
    def is_model_file(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        return path.is_file() and not _NOT_THE_MODEL & set(parts) and not parts[0].startswith("checkpoint-")

    files = sorted(filter(is_model_file, folder.rglob("*")))
    return digest([(path.relative_to(folder).as_posix(), remembered_digest(path)) for path in files])
