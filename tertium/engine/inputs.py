"""A step's settings as its footer records them: files by their checksums, and models by their revisions."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tertium.core.errors import InputError
from tertium.core.hashing import remembered_digest
from tertium.files.datasets import data_files
from tertium.models.config import Embedder, ModelSource
from tertium.models.resolving import ResolvedModel

Describe = Callable[[Any], Any]


class Flattened(dict[str, Any]):
    """Settings whose first value is recorded as its own keys, beside the other values."""

    def as_input(self, describe: Describe) -> dict[str, Any]:
        (_, first), *others = self.items()
        return describe(first) | describe(dict(others))


def as_input(value: Any, resolve_model: Callable[[ModelSource], ResolvedModel]) -> Any:
    """Describe a value in JSON's types. An object with an `as_input` method describes itself."""
    describe = partial(as_input, resolve_model=resolve_model)
    if hasattr(value, "as_input"):
        return value.as_input(describe)
    if isinstance(value, Embedder):
        return resolve_model(value).identity | {"languages": value.languages}
    if isinstance(value, ModelSource):
        return resolve_model(value).identity | {
            name: setting for name, setting in value.further_inputs().items() if setting
        }
    if isinstance(value, Path):
        return {"files": [checksum(value)]}
    if isinstance(value, BaseModel | dict):
        return {name: describe(inner) for name, inner in dict(value).items()}
    return [describe(inner) for inner in value] if isinstance(value, list | tuple) else value


def checksum(path: Path) -> str:
    try:
        if path.is_dir():
            shards = "".join(map(remembered_digest, data_files(path)))
            return f"{path.name} sha256:{hashlib.sha256(shards.encode()).hexdigest()}"
        return f"{path.name} sha256:{remembered_digest(path)}"
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nRestore it, or correct the audit file.") from None


def models_in(value: Any) -> list[ModelSource]:
    """Every model in some settings, at any depth, but for one that describes itself and is never run."""
    if isinstance(value, ModelSource):
        return [] if hasattr(value, "as_input") else [value]
    inner = dict(value).values() if isinstance(value, BaseModel | dict) else value if isinstance(value, list) else ()
    return [model for child in inner for model in models_in(child)]


def paths_in(value: Any) -> list[Path]:
    """Every path in a section of the audit file, at any depth."""
    inner = list(dict(value).values()) if isinstance(value, BaseModel | dict) else value
    if isinstance(inner, list):
        return [path for child in inner for path in paths_in(child)]
    return [value] if isinstance(value, Path) else []
