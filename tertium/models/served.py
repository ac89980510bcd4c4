"""What the cache knows about the model behind a hosted name."""

import json
from contextlib import suppress
from typing import Any

from tertium.core.schema import Row
from tertium.models.config import ModelSource
from tertium.store.cache import Cache
from tertium.store.files import files_in, write_text
from tertium.store.partition import now


class Served:
    """Models with the same address share this record, so a change found in one invalidates the replies of all."""

    def __init__(self, source: ModelSource, cache: Cache) -> None:
        self._folder = cache.within("served", address_of(source), source.revision).folder

    def changes(self) -> list[str]:
        """A name for each change that was found."""
        return [] if self._folder is None else [path.name for path in files_in(self._folder / "changes", ".json")]

    def record_change(self, number: int, evidence: str) -> None:
        """Two workers that find the same change write the same file."""
        self._write(f"changes/{number:06d}", {"found": now(), "evidence": evidence})

    def last_check(self, name: str) -> Row:
        with suppress(OSError, ValueError):
            return {} if self._folder is None else json.loads((self._folder / f"checks/{name}.json").read_text())
        return {}

    def record_check(self, name: str, **facts: Any) -> None:
        self._write(f"checks/{name}", self.last_check(name) | facts)

    def _write(self, name: str, record: Row) -> None:
        if self._folder is not None:
            write_text(self._folder / f"{name}.json", json.dumps(record))


def address_of(source: ModelSource) -> list[Any]:
    """The settings that select a hosted model, except its API key."""
    function = source.function and [source.function.path, getattr(source, "name", None)]
    return [source.endpoint, function, source.model, source.query, source.headers_env]
