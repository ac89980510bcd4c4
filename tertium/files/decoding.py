"""Turning a file's bytes into text."""

from contextlib import suppress
from pathlib import Path

from tertium.core.errors import InputError
from tertium.core.fields import check_encoding
from tertium.core.progress import notice_once
from tertium.core.text import GARBLED

_WIDE = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")
# Given more single-byte encodings to choose from, the library takes French in cp1252 for Polish in cp1250.
_WINDOWS = "cp1252"
_USUAL_MESS, _ANY_MESS = 0.2, 10.0


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """`encoding` is for a file that is not Unicode, so that one setting serves a source and its translations."""
    named = encoding and check_encoding(encoding)
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # the library can rank cp1252 above valid UTF-8 in a short file
            return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    candidates = [*(_WIDE if b"\0" in data else _WIDE[:2]), named or _WINDOWS]
    most = _ANY_MESS if named else _USUAL_MESS
    match = from_bytes(data, cp_isolation=candidates, threshold=most, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise _unreadable(data, path, named)
    text = str(match).lstrip("\ufeff")
    if match.encoding not in _WIDE:
        if not named:
            notice_once(f"{path} is not UTF-8, and was read as {_WINDOWS}. Set `encoding` if it is not that.")
        if garbled := GARBLED.search(text):
            line = len(text[: garbled.end()].splitlines())
            notice_once(f"{path} has garbled letters from line {line}. It may mix two encodings.")
    return text


def _unreadable(data: bytes, path: Path, encoding: str | None) -> InputError:
    if b"\0" in data:
        return InputError(f"{path} is not a text file.\nSave it as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
    before = data.decode(encoding or "utf-8", "replace").partition("\ufffd")[0]
    return InputError(
        f"{path}, line {len(f'{before}.'.splitlines())}: this is not {encoding or f'UTF-8 or {_WINDOWS}'} text.\n"
        "Set `encoding` (--encoding on the command line) to the file's, or save the file as UTF-8."
    )
