"""Model output, cached by content in immutable shards. Writers need no lock, since each shard has a new name."""

import json
import time
import uuid
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import pyarrow as pa

from tertium.core.hashing import digest
from tertium.core.progress import notice, progress
from tertium.store.files import DamagedFile, Location, MissingFile, files_in, parse_file, parse_parquet, write_parquet

Request = TypeVar("Request", bound=Hashable)

# Work is saved about this often, which limits how much a crash can lose.
_SECONDS_PER_SHARD = 12
_FIRST_CHUNK_CHARACTERS = 2_000
_MAX_CHUNK_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Cache:
    """Results stored in a folder. Without a folder, nothing is stored."""

    folder: Location | None = None
    is_valid: Callable[[Any], bool] | None = None

    @staticmethod
    def at(folder: str | Path | None) -> "Cache":
        return Cache(None if folder is None else Path(folder))

    def within(self, kind: str, *identity: object) -> "Cache":
        """Return the cache of one producer. `identity` is everything besides the request that affects its output."""
        return Cache(self.folder / kind / digest(*identity)) if self.folder is not None else self

    def only(self, is_valid: Callable[[Any], bool]) -> Self:
        """The same cache without the stored results that fail a test, so that those are computed again."""
        return replace(self, is_valid=is_valid)

    def results(
        self,
        requests: Iterable[Request],
        compute: Callable[[list[Request]], Sequence[Any]],
        *,
        description: str,
        least: int | None = 1,
        stand_in: Callable[[Request, Any], Any] | None = None,
    ) -> dict[Request, Any]:
        """Return the result of each distinct request. Those not in the cache are computed in the given order.

        A request is text or a tuple of text. A result is bytes or JSON-serialisable. `least` is the minimum chunk size,
        for work that runs in parallel, or None where `compute` saves its own work as it goes.
        `stand_in` is for `SamplingCache`.
        """
        requests = list(dict.fromkeys(requests))
        results = self.stored(requests)
        if pending := [request for request in requests if request not in results]:
            with progress(description, len(pending)) as advance:
                for chunk in _timed_chunks(pending, least or len(pending)):
                    results |= self.store(dict(zip(chunk, compute(chunk), strict=True)))
                    advance(len(chunk))
        return {request: results[request] for request in requests}

    def stored(self, requests: Iterable[Request]) -> dict[Request, Any]:
        keys = {request: digest(request) for request in requests}
        encoded = self._read(list(keys.values()))
        return {request: _decode(encoded[key]) for request, key in keys.items() if key in encoded}

    def store(self, results: Mapping[Request, Any]) -> dict[Request, Any]:
        """Return the results as they will be read back."""
        fresh = {request: _encode(result) for request, result in results.items()}
        if fresh:
            self._write({digest(request): value for request, value in fresh.items()})
        return {request: _decode(value) for request, value in fresh.items()}

    def _read(self, keys: list[str]) -> dict[str, bytes]:
        encoded: dict[str, bytes] = {}
        wanted = set(keys)

        def wanted_rows(file: IO[bytes]) -> dict[str, bytes]:
            table = parse_parquet(file)
            rows = [i for i, key in enumerate(table["key"].to_pylist()) if key in wanted]
            table = table.take(pa.array(rows, pa.int64()))
            pairs = zip(table["key"].to_pylist(), table["value"].to_pylist(), strict=True)
            return {key: value for key, value in pairs if not self.is_valid or self.is_valid(_decode(value))}

        for shard in files_in(self.folder, ".parquet") if self.folder is not None and keys else []:
            try:
                encoded |= parse_file(shard, wanted_rows)
            except MissingFile:  # deleted since the listing
                pass
            except DamagedFile:
                notice(f"The cache file {shard} is damaged, so its work is done again. It is safe to delete.")
        return encoded

    def _write(self, results: dict[str, bytes]) -> None:
        if self.folder is not None:
            table = pa.table({"key": list(results), "value": pa.array(results.values(), pa.large_binary())})
            write_parquet(self.folder / f"{uuid.uuid4().hex}.parquet", table)


def _encode(result: Any) -> bytes:
    return b"b" + result if isinstance(result, bytes) else b"j" + json.dumps(result).encode()


def _decode(stored: bytes) -> Any:
    return stored[1:] if stored.startswith(b"b") else json.loads(stored[1:].decode())


def _timed_chunks(requests: list[Request], least: int) -> Iterable[list[Request]]:
    """Yield chunks sized from the last chunk's speed, so that each takes about `_SECONDS_PER_SHARD`."""
    allowance, start = _FIRST_CHUNK_CHARACTERS, 0
    while start < len(requests):
        stop, size = start, 0
        while stop < len(requests) and (size < allowance or stop - start < least):
            size += len(str(requests[stop]))
            stop += 1
        began = time.monotonic()
        yield requests[start:stop]
        growth = _SECONDS_PER_SHARD / max(time.monotonic() - began, 1e-3)
        allowance, start = min(size * min(growth, 16), _MAX_CHUNK_CHARACTERS), stop
