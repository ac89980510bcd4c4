"""The files of an output folder's publications, and the item scores that each one keeps."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence

import pyarrow as pa

from tertium.core.errors import InputError, first_line
from tertium.core.schema import Row
from tertium.store.files import Location, files_in, replacing
from tertium.store.output import Output, Step

MODELS = "models.json"
UNREADABLE = (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile, pa.ArrowException)


def numbered(paths: Sequence[Location]) -> Iterator[tuple[int, Location]]:
    number = 0
    for path in sorted(paths, key=lambda path: path.name):
        number = max(int(path.name.split("-")[0]), number + 1)  # two machines may have published at once
        yield number, path


def stored(output: Output) -> dict[int, Location]:
    """The file that holds each publication's snapshot, by its number."""
    return dict(numbered([*files_in(output.publications, ".json.gz"), *files_in(output.publications, ".zip")]))


def member(path: Location, name: str) -> bytes:
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        return archive.read(name)


def models_in(path: Location) -> dict[str, Row]:
    """What a publication records of each model. One in format 1 records none."""
    try:
        return json.loads(member(path, MODELS)) if path.suffix == ".zip" else {}
    except UNREADABLE as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}.\nRestore it from a backup.") from None


def kept_scores(output: Output, content: str) -> Location:
    """Named by their content, so that publications share the scores that did not change."""
    return output.publications / "scores" / f"{content}.parquet"


def keep_scores(output: Output, step: Step, content: str) -> None:
    if not (target := kept_scores(output, content)).exists():
        with replacing(target) as draft, output.path(step).open("rb") as source, draft.open("wb") as copy:
            shutil.copyfileobj(source, copy)
