"""Writing a file so that readers see all of it or none, in a folder or in an object store."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from tertium.errors import TertiumError, first_line

Location = Path | UPath
UNFINISHED = ".unfinished"
# What reading a truncated or altered Parquet file raises.
DAMAGE = (pa.ArrowException, OSError, KeyError, ValueError)


@contextmanager
def replacing(target: Location) -> Iterator[Path]:
    """Yield a local path to write. On success it becomes `target` in one step: a rename, or an upload."""
    try:
        if isinstance(target, Path):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
            try:
                yield draft
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        else:
            with TemporaryDirectory() as folder:
                draft = Path(folder) / "draft"
                yield draft
                target.fs.put_file(str(draft), target.path)
    except OSError as error:
        raise TertiumError(
            f"{target} cannot be written: {error.strerror or first_line(error)}.\n"
            "Free some space or mend the permissions, and run again. Earlier results are untouched."
        ) from None


def write_text(target: Location, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8")


def write_parquet(target: Location, table: pa.Table) -> None:
    with replacing(target) as draft:
        pq.write_table(table, draft, compression="zstd", write_page_checksum=True)


def read_parquet(source: Location, columns: list[str] | None = None) -> pa.Table:
    with source.open("rb") as file:
        return pq.ParquetFile(file, page_checksum_verification=True).read(columns, use_threads=False)


def files_in(folder: Location, suffix: str) -> list[Location]:
    return sorted((path for path in folder.iterdir() if path.name.endswith(suffix)), key=str) if folder.exists() else []
