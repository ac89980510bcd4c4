"""Which weights a model's name means today, found without loading them."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tertium.config.models import ModelSource
from tertium.debiaser import Debiaser
from tertium.errors import InputError, TertiumError, first_line
from tertium.hashing import digest, remembered_digest

_NOT_THE_MODEL = {".git", ".cache", "runs", "onnx", "__pycache__"}
_HUB_ANSWER_LASTS_S = 60
_hub_answers: dict[tuple[str, str | None], tuple[float, Path]] = {}


@dataclass(frozen=True)
class Located:
    source: ModelSource
    revision: str  # a hub commit, a digest of a folder's files, or a digest of an endpoint's name for the model
    config: dict[str, Any]
    debiaser: str | None = None  # a digest of the files of the one that is attached

    @property
    def is_folder(self) -> bool:
        return not self.source.endpoint and Path(self.source.model).is_dir()

    @property
    def label(self) -> str:
        """The model's name, without the user's own folders."""
        return Path(self.source.model).name if self.is_folder else self.source.model

    @property
    def identity(self) -> dict[str, Any]:
        """All that the model's output depends on."""
        attached = {"debiaser": self.debiaser} if self.debiaser else {}
        return {"model": self.label, "revision": self.revision} | self.source.settings() | attached

    @property
    def loading_options(self) -> dict[str, Any]:
        revision = None if self.is_folder else self.revision
        return {"revision": revision, "trust_remote_code": self.source.trust_remote_code}


def locate(source: ModelSource) -> Located:
    if source.endpoint:
        return Located(source, source.revision or digest(source.endpoint, source.model), {})
    folder = Path(source.model)
    config = folder / "config.json" if folder.is_dir() else _hub_config(source)
    try:
        settings = json.loads(config.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{source.model} has no readable config.json ({first_line(error)}).\n"
            "Give a folder that `save_pretrained` wrote, with the tokenizer in it."
        ) from None
    revision = _folder_digest(folder) if folder.is_dir() else config.parent.name
    debiaser = getattr(source, "debiaser", None)
    return Located(source, revision, settings, debiaser and Debiaser.load(debiaser).digest)


def model_file(model: Located, name: str) -> Path | None:
    """One of the model's own files, or None if it has none of that name."""
    from huggingface_hub import hf_hub_download

    if model.is_folder:
        path = Path(model.source.model) / name
        return path if path.is_file() else None
    try:
        return Path(hf_hub_download(model.source.model, name, revision=model.revision))
    except OSError:
        return None


def _hub_config(source: ModelSource) -> Path:
    """config.json in the hub's cache, where its folder is named for the commit. Offline, the last one fetched."""
    from huggingface_hub import errors, hf_hub_download

    key = (source.model, source.revision)
    if key in _hub_answers and time.monotonic() - _hub_answers[key][0] < _HUB_ANSWER_LASTS_S:
        return _hub_answers[key][1]
    try:
        path = Path(hf_hub_download(source.model, "config.json", revision=source.revision))
    except errors.GatedRepoError:
        raise InputError(
            f"{source.model} is gated.\nAccept its terms at https://huggingface.co/{source.model}, and set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(
            f"{source.model} has no revision `{source.revision}`.\nGive a branch, tag or commit."
        ) from None
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if isinstance(error, errors.HFValidationError) or (response is not None and response.status_code < 429):
            raise InputError(
                f"The model `{source.model}` was not found, or access to it was refused.\n"
                "Check the spelling of the hub id or folder. A private or gated model needs HF_TOKEN."
            ) from None
        raise HubUnreachable(
            f"The model `{source.model}` is not downloaded yet, and the hub cannot be reached.\n"
            "Check the network and the spelling, or give a folder that holds the model."
        ) from None
    _hub_answers[key] = (time.monotonic(), path)
    return path


class HubUnreachable(TertiumError):
    """Bad input to a person at a terminal, and a passing fault to a schedule."""

    exit_code = InputError.exit_code


def _folder_digest(folder: Path) -> str:
    def counts(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        return path.is_file() and not _NOT_THE_MODEL & set(parts) and not parts[0].startswith("checkpoint-")

    files = sorted(filter(counts, folder.rglob("*")))
    return digest([(path.relative_to(folder).as_posix(), remembered_digest(path)) for path in files])
