"""Digests that name content."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """A stable name for JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_for(seed: int, *names: str) -> int:
    """A seed of its own for each named thing, so that adding one thing changes no other's draws."""
    return int(digest(seed, *names), 16)
