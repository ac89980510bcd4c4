"""The kinds of value that an audit file holds."""

import codecs
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from tertium.core.errors import InputError
from tertium.core.languages import resolve_language
from tertium.core.schema import POOLED
from tertium.core.text import is_safe_name

TABLE = "table"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def beside_audit(name: str | Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / os.path.expanduser(name)


def existing_file(name: Path, info: ValidationInfo) -> Path:
    path = beside_audit(name, info)
    if not path.is_file():
        what = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {what}.\nGive the path of a file, absolute or relative to the audit file.")
    return path


def _hub_id_or_folder(name: str, info: ValidationInfo) -> str:
    if info.data.get("endpoint") or info.data.get("function"):
        return name
    path = beside_audit(name, info)
    if path.is_dir():
        return str(path.absolute())
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise InputError(f"The model folder {path} does not exist.\nGive a folder, or a hub id such as owner/name.")
    return name


def _safe_name(name: str) -> str:
    if not is_safe_name(name):
        raise InputError(f"`{name}` cannot be a name.\nUse up to 80 letters, digits, dots, dashes and underscores.")
    if name == POOLED:
        raise InputError(f"`{POOLED}` names the pooled rows of the results.\nChoose another name.")
    return name


def check_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except LookupError:
        raise InputError(f"`{name}` is not an encoding.\nWrite a name such as cp1252, mac_roman or gb18030.") from None
    return codecs.lookup(name).name


def _folder_or_url(name: str, info: ValidationInfo) -> str:
    return name if "://" in name else str(beside_audit(name, info))


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_table(value: Any) -> Any:
    return {TABLE: value} if isinstance(value, str) else value


def _side(name: str) -> str:
    return name if name == TABLE else resolve_language(name)


Language = Annotated[str, AfterValidator(resolve_language)]
Name = Annotated[str, AfterValidator(_safe_name)]
Encoding = Annotated[str, AfterValidator(check_encoding)]
File = Annotated[Path, AfterValidator(existing_file)]
Place = Annotated[str, Field(min_length=1, validate_default=True), AfterValidator(_folder_or_url)]
ModelId = Annotated[str, Field(min_length=1), AfterValidator(_hub_id_or_folder)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[int, Field(ge=1, strict=True)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Files = Annotated[list[File], BeforeValidator(as_list)]
# Line-aligned files by language, or under `table`, one file with a column for each.
Parallel = Annotated[dict[Annotated[str, AfterValidator(_side)], File], BeforeValidator(_as_table), Field(min_length=1)]
