"""Reading the zip file of an evidence pack. It is read into memory, and no file is unpacked."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tertium.core.errors import InputError, first_line

FORMAT = 2
MANIFEST = "manifest.json"
_MOST_BYTES = 8 << 30  # unpacked
_UNREADABLE = (
    *(OSError, ValueError, KeyError, TypeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, pa.ArrowException),
)


def table_file(name: str) -> str:
    return f"tables/{name}.parquet"


def checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, dict[str, bytes]]]:
    """Yield the manifest and the other files. An error in making sense of them is put down to the pack."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it is too large")
            if len(set(names)) < len(names):  # another program may show the one that was not checked
                raise ValueError("two of its files have one name")
            if MANIFEST not in names:
                raise ValueError(f"it has no {MANIFEST}")
            files = {name: archive.read(name) for name in names}
        manifest = json.loads(files.pop(MANIFEST))
        if isinstance(manifest, dict) and isinstance(number := manifest.get("format"), int) and number > FORMAT:
            raise ValueError(f"it has format {number}, and this Tertium reads up to {FORMAT}")
        yield manifest, files
    except _UNREADABLE as error:
        raise InputError(
            f"{path} cannot be read as an evidence pack ({first_line(error)}).\nGive a file that `tertium pack` wrote."
        ) from None


def tables_in(files: Mapping[str, bytes]) -> dict[str, pa.Table]:
    names = (Path(name).stem for name in files if name == table_file(Path(name).stem))
    return {name: pq.ParquetFile(BytesIO(files[table_file(name)])).read() for name in names}
