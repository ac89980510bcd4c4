"""Digests that name content."""

import hashlib
import json
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True, default=str, separators=(",", ":"))


def digest(*parts: object) -> str:
    """A stable name for JSON-like values."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_for(seed: int, *names: str) -> int:
    """A seed of its own for each named thing, so that adding one thing changes no other's draws."""
    return int(digest(seed, *names), 16)
