"""Where a model runs, in what precision, and how much of a batch fits."""

import gc
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar

import torch
from filelock import BaseFileLock, FileLock

from tertium.core.errors import InputError, TertiumError
from tertium.core.hashing import digest
from tertium.core.progress import notice
from tertium.models.architectures import overflows_in_float16
from tertium.models.config import ModelSource

Result = TypeVar("Result")

# On a CPU, larger batches do not fit the processor's cache and are no faster.
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.25}
_INT8_TOLERANCE = 1.0  # the paths round different sums, which shows in an improbable token
_claims: list[BaseFileLock] = []


@dataclass(frozen=True)
class Placement:
    device: str  # or `spread`: over all the GPUs
    dtype: str
    quantize: str | None
    batch_tokens: int

    @property
    def precision(self) -> str:
        return f"{self.quantize}+{self.dtype}" if self.quantize else self.dtype


def place(source: ModelSource, config: Mapping[str, Any] = {}) -> Placement:
    """`config` is the model's config.json."""
    device = source.device
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        device = next(kind for kind, there in available.items() if there)
    kind = "cuda" if device == "spread" else device.split(":")[0]
    if not available[kind] or (":" in device and int(device.split(":")[1]) >= torch.cuda.device_count()):
        raise InputError(f"{source.model} asks for the device `{device}`, which is not here.\nRemove `device`.")
    if device == "cuda":
        device = f"cuda:{claim_gpu(torch.cuda.device_count())}"
    dtype = source.dtype
    if dtype == "auto" and kind == "cuda":
        dtype = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    elif dtype == "auto":
        dtype = "float16" if kind == "mps" else "float32"
    if dtype == "float16" and overflows_in_float16(config):
        if source.dtype != "auto":
            raise InputError(f'{source.model} overflows in float16, and gives no scores.\nSet dtype = "bfloat16".')
        dtype = "float32"
    return Placement(device, dtype, source.quantize, source.batch_tokens or _BATCH_TOKENS[kind])


@cache
def claim_gpu(count: int) -> int:
    """Claim a GPU that none of this user's other Tertium processes holds. If all are taken, use the first.

    The claim is a file lock, so it is released when the process exits or crashes.
    """
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split() or range(count)
    for index, name in zip(range(count), names, strict=False):
        lock = FileLock(Path(gettempdir()) / f"tertium-gpu-{digest(str(Path.home()), str(name))}.lock", timeout=0)
        with suppress(OSError):
            lock.acquire()
            _claims.append(lock)
            return index
    return 0


@dataclass
class TokenBudget:
    """The tokens in one batch. It halves when memory runs out, and stays halved."""

    tokens: int

    def run(self, work: Callable[[int], Result]) -> Result:
        while True:
            try:
                return work(self.tokens)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            release_memory()  # outside the handler, whose traceback holds the batch
            if self.tokens == 1:
                raise TertiumError(
                    'The model ran out of memory on a single text.\nSet quantize = "8bit" or device = "spread".'
                )
            self.tokens //= 2
            notice(f"Out of memory; carrying on with {self.tokens:,} tokens a batch.")


def tolerance(network: Any) -> float:
    """How far a fast path's log-probabilities may be from the plain path's."""
    is_int8 = any(type(layer).__name__ == "Int8Linear" for layer in network.modules())
    return _INT8_TOLERANCE if is_int8 else _TOLERANCE.get(network.dtype, 0)


def is_out_of_memory(error: BaseException) -> bool:
    message = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in message or "can't allocate memory" in message


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
