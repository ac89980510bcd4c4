"""Reading settings, and saying what is wrong with them in the file's own terms."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from tertium.errors import InputError, suggest
from tertium.files.decoding import decode

Settings = TypeVar("Settings", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no audit file at {path}.\nGive its path, or write one with `tertium init`.")
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", decode(path.read_bytes(), path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.\n"
            "Look for curly quotes and no-break spaces, and put a Windows path in 'single' quotes."
        ) from None


def validated(kind: type[Settings], values: dict[str, Any], *, path: Path | None = None) -> Settings:
    """The values as settings, or one error that lists their faults. Relative paths start at the file's folder."""
    try:
        return kind.model_validate(values, context={"folder": path.absolute().parent if path else Path()})
    except ValidationError as error:
        faults = [_describe(kind, fault, path) for fault in error.errors(include_input=False)]
        raise InputError("\n".join(faults[:8])) from None


def _describe(kind: type[BaseModel], fault: Any, path: Path | None) -> str:
    location = fault["loc"]
    keys = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    place = ", ".join(str(part) for part in (path, keys.lstrip(".")) if part)
    if fault["type"] == "extra_forbidden":
        message = f"unknown key `{location[-1]}`.\n{suggest(location[-1], _keys(kind, location[:-1]))}"
    elif fault["type"] == "missing":
        message = f"the key `{location[-1]}` is missing.\nAdd it."
    elif fault["type"] == "list_type":
        message = f'this must be a list.\nWrite ["one", "other"], or head each of its tables [[{location[-1]}]].'
    else:
        message = fault["msg"].removeprefix("Value error, ").rstrip(".") + "."
    return f"{place}: {message}".replace("?.", "?") if place else message


def _keys(kind: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    """The keys that the section at a location accepts."""
    for part in location:
        if field := kind.model_fields.get(str(part)):
            kind = next(sections_in(field.annotation), kind)
    return [field.alias or name for name, field in kind.model_fields.items()]


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from sections_in(inner)
