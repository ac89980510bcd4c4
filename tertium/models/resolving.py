"""Resolving a model's name to an exact revision, without loading its weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tertium.core.errors import InputError, first_line
from tertium.core.hashing import digest, remembered_digest
from tertium.models import corrections, hub
from tertium.models.config import ModelSource
from tertium.models.debiaser import Debiaser

_NOT_THE_MODEL = {".git", ".cache", "runs", "onnx", "__pycache__"}


@dataclass(frozen=True)
class ResolvedModel:
    source: ModelSource
    revision: str  # a hub commit, a digest of a folder's files, or a digest of an endpoint's name for the model
    config: dict[str, Any]
    debiaser: str | None = None  # the digest of the attached debiaser

    @property
    def is_folder(self) -> bool:
        return not self.source.endpoint and Path(self.source.model).is_dir()

    @property
    def label(self) -> str:
        """The model's name, without the user's own folders."""
        return Path(self.source.model).name if self.is_folder else self.source.model

    @property
    def identity(self) -> dict[str, Any]:
        """All that the model's output depends on. It may hold secrets, so store only its digest."""
        attached = {"debiaser": self.debiaser} if self.debiaser else {}
        return {"model": self.label, "revision": self.revision} | self.source.settings() | attached

    @property
    def quantization(self) -> str | None:
        return corrections.quantization(self.config)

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


def resolve_model(source: ModelSource) -> ResolvedModel:
    if source.endpoint:
        return ResolvedModel(source, source.revision or digest(source.endpoint, source.model), {})
    folder = Path(source.model)
    config = folder / "config.json" if folder.is_dir() else hub.config_file(source)
    try:
        settings = json.loads(config.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{source.model} has no readable config.json ({first_line(error)}).\n"
            "Give a folder that `save_pretrained` wrote, with the tokenizer in it."
        ) from None
    revision = _folder_digest(folder) if folder.is_dir() else config.parent.name
    debiaser = getattr(source, "debiaser", None)
    return ResolvedModel(source, revision, settings, debiaser and Debiaser.load(debiaser).digest)


def model_file(model: ResolvedModel, name: str) -> Path | None:
    """One of the model's own files, or None if it has none of that name."""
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
