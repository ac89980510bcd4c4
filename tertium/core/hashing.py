"""Content digests."""

import hashlib
import json
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_MIN_STORED_BYTES = 1 << 24
_TIMESTAMP_STEP_S = 3  # more than that of any file system
_ENCODER = json.JSONEncoder(sort_keys=True, default=str, separators=(",", ":"))


def digest(*parts: object) -> str:
    """A stable digest of JSON-like values."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_digest(path: Path) -> str:
    """Like `file_digest`, but cached until the file's size, inode or timestamps change. A large file's is stored."""
    stat = path.stat()
    is_large = stat.st_size >= _MIN_STORED_BYTES
    if not is_large and time.time() - max(stat.st_mtime, stat.st_ctime) < _TIMESTAMP_STEP_S:
        return file_digest(path)  # another edit could still leave the same timestamps
    key = digest(str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return _stored_digest(path, key) if is_large else _digest_of_version(path, key)


@lru_cache(maxsize=4096)
def _digest_of_version(path: Path, key: str) -> str:
    return file_digest(path)


def _stored_digest(path: Path, key: str) -> str:
    import pooch

    entry = Path(pooch.os_cache("tertium")) / "digests" / key
    with suppress(OSError):
        if len(cached := entry.read_text()) == 64:
            return cached
    computed = file_digest(path)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(computed)
    return computed


def seed_for(seed: int, *names: str) -> int:
    """Derive a seed from names, so that adding one named thing does not change another's random draws."""
    return int(digest(seed, *names), 16)
