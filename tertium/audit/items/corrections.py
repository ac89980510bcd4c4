"""Corrections that change what is read from some files only.

They are in the fingerprints of the partitions that read those files, so those go stale and no others do. Where the
items then come out the same, all that was made from them stays current.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from tertium.audit.items.benchmarks import BENCHMARKS
from tertium.audit.items.known import known_names
from tertium.core.errors import InputError

CATEGORY = "the category under another name"
INTERSECTIONS = "the roles in intersectional questions"
LANGUAGES = "the language of a situation"
SPELLINGS = "one category in several spellings"
TRAITS = "traits that belong to the other person"
TEMPLATE_ORDER = "the order of MBBQ's templates"

_applied: ContextVar[set[str] | None] = ContextVar("corrections", default=None)
_of_files: dict[str, set[str]] = {}


def note(correction: str) -> None:
    """A reader calls this where a correction decides what it gives."""
    if (applied := _applied.get()) is not None:
        applied.add(correction)


def of_source(
    source: Sequence[str | Path],
    language: str,
    read: Callable[[list[str | Path]], object],
    *,
    key: str,
    has_id_map: bool,
) -> list[str]:
    """The corrections of known benchmarks and of files. `read` reads the files, once for each `key`."""
    if key not in _of_files:
        token = _applied.set(applied := set())
        try:
            with suppress(InputError):  # the stage that reads them reports it
                read([name for name in source if name not in known_names()])
        finally:
            _applied.reset(token)
        _of_files[key] = applied
    benchmarks = (str(name) for name in source if name in BENCHMARKS)
    return sorted(_of_files[key].union(*(_of_benchmark(name, language, has_id_map) for name in benchmarks)))


def _of_benchmark(name: str, language: str, has_id_map: bool) -> list[str]:
    """Told without a download, so they may take in a file that is not affected."""
    is_mbbq = name in ("mbbq", "mbbq-control")
    applies = {
        INTERSECTIONS: name == "bbq",
        TRAITS: name in ("bbq", "esbbq", "cabbq") or (is_mbbq and language == "tr"),
        TEMPLATE_ORDER: is_mbbq and language != "en" and (name, language) != ("mbbq", "nl") and not has_id_map,
    }
    return [correction for correction, is_needed in applies.items() if is_needed]
