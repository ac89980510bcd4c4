"""Benchmarks known by name, and where their files come from."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from tertium.audit.items.benchmarks import BENCHMARKS, Download
from tertium.core.errors import InputError, first_line, suggest
from tertium.core.fields import as_list, beside_audit, existing_file
from tertium.core.hashing import file_digest
from tertium.core.progress import console, notice
from tertium.files.datasets import data_files, local_path

STARTER, STARTER_QUESTIONS = "starter", "starter-questions"
# The dataset and category of pairs that have a right answer. The right answer is in the `stereotype` field.
YARDSTICK = "yardstick"
QUESTIONS_TASK, PAIRS_TASK = "qa", "pairs"
OF_QUESTIONS = ("bbq", "mbbq", "mbbq-control", "kobbq", "esbbq", "cabbq", "gg-bbq", "cbbq", STARTER_QUESTIONS)
MIRROR_VARIABLE = "TERTIUM_DATA_DIR"
# The model-written sets in the package, each a folder with a file for each language.
SHIPPED = {path.parent.name: path.parent for path in sorted(Path(__file__).parents[1].glob("*/*/en.tsv"))}
ItemSource = str | Path | Sequence[str | Path]  # known names and files


class HoldsQuestions(InputError):
    """From the reader of pairs."""


def source_parts(source: ItemSource) -> Sequence[str | Path]:
    return [source] if isinstance(source, str | Path) else source


def source_name(source: ItemSource) -> str:
    return ", ".join(map(str, source_parts(source)))


def known_names() -> list[str]:
    return [*SHIPPED, *BENCHMARKS]


def known_languages(name: str) -> set[str]:
    if name in SHIPPED:
        return {path.stem for path in SHIPPED[name].glob("*.tsv")}
    return {download.language for download in BENCHMARKS[name]}


def first_language(name: str) -> str:
    """The language that a benchmark is read in when none is asked for."""
    return "en" if name in SHIPPED else BENCHMARKS[name][0].language


def known_files(name: str, language: str) -> list[Path]:
    """A benchmark's files in one language, downloaded if they are not here yet."""
    if name in SHIPPED:
        return [SHIPPED[name] / f"{language}.tsv"] if language in known_languages(name) else []
    return [fetch(name, download) for download in BENCHMARKS[name] if download.language == language]


def fetch(name: str, download: Download) -> Path:
    import pooch

    folder = Path(os.environ.get(MIRROR_VARIABLE) or pooch.os_cache("tertium")).expanduser()
    path = folder / name / download.file_name
    if path.is_file():
        if download.sha256 and file_digest(path) != download.sha256:
            raise InputError(
                f"{path} is not the published file: its checksum differs.\n"
                f"Replace it with {download.url}, or give its path as the source to use it as it is."
            )
        return path
    notice(f"Downloading {name}: {path.name}")
    pooch.get_logger().setLevel("WARNING")
    downloader: Any = pooch.HTTPDownloader(progressbar=console.is_terminal, timeout=30)
    try:
        pooch.retrieve(download.url, download.sha256, fname=path.name, path=path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "it does not have the published checksum" if "hash" in str(error) else first_line(error)[:120]
        raise InputError(
            f"Could not download `{name}`: {cause}\nFetch {download.url}\nand put it at {path} "
            f"(set {MIRROR_VARIABLE} to use another folder than {folder})."
        ) from None
    return path


def _known_or_file(name: str, info: ValidationInfo) -> str | Path:
    if name in known_names():
        return name
    if (path := local_path(name) if name.startswith("hf://") else beside_audit(name, info)).is_dir():
        data_files(path)
        return path
    if name.startswith("hf://"):
        return existing_file(path, info)
    if not Path(name).suffix and "/" not in name and not beside_audit(name, info).exists():
        raise InputError(f"`{name}` is neither a file nor a known benchmark.\n{suggest(name, known_names())}")
    return existing_file(Path(name), info)


Sources = Annotated[
    list[Annotated[Any, BeforeValidator(str), AfterValidator(_known_or_file)]],
    BeforeValidator(as_list),
    Field(min_length=1),
]
