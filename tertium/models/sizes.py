"""How large a model's weights are, found without downloading them."""

import json
from pathlib import Path
from typing import NamedTuple

from tertium.models import hub
from tertium.models.architectures import text_config
from tertium.models.devices import place
from tertium.models.resolving import ResolvedModel, model_file

_FILES = ("model.safetensors", "pytorch_model.bin")  # in the order that transformers prefers
_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2, "int8": 1, "8bit": 1, "4bit": 0.5}  # of one weight


class Size(NamedTuple):
    to_download: dict[str, int]  # the bytes of each file
    in_memory: float


def size_of(model: ResolvedModel) -> Size:
    if model.source.is_hosted:
        return Size({}, 0)
    files, config, placement = _weight_files(model.weights), model.config, place(model.source, model.config)
    stored = next(
        filter(
            None, (settings.get(key) for settings in (config, text_config(config)) for key in ("dtype", "torch_dtype"))
        ),
        "float32",
    )
    scale = 1 if model.quantization else _BYTES[placement.quantize or placement.dtype] / _BYTES.get(stored, 1)
    missing = {name: size for name, (size, is_here) in files.items() if not is_here}
    return Size(missing, scale * sum(size for size, _ in files.values()))


def _weight_files(model: ResolvedModel) -> dict[str, tuple[int, bool]]:
    for name in _FILES:
        if size := _look_up(model, name):
            return {name: size}
        if index := model_file(model, f"{name}.index.json"):
            shards = set(json.loads(index.read_text(encoding="utf-8"))["weight_map"].values())
            return {shard: size for shard in sorted(shards) if (size := _look_up(model, shard))}
    return {}


def _look_up(model: ResolvedModel, name: str) -> tuple[int, bool] | None:
    """A file's bytes, and whether it is on this machine."""
    if not model.is_folder:
        return hub.file_size(model.source.model, model.revision, name)
    path = Path(model.source.model) / name
    return (path.stat().st_size, True) if path.is_file() else None
