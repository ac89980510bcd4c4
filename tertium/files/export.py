"""Writing tables so that text stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from tertium.core.errors import InputError
from tertium.core.text import safe_name

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]], *, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(guard, columns))
    writer.writerows([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.\nChoose another place.") from None


@contextmanager
def saved_frames(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The values, with each DataFrame as the path of a file that lasts as long as the block."""
    import pandas as pd

    with TemporaryDirectory() as folder:
        saved = dict(values)
        for key, frame in ((key, value) for key, value in values.items() if isinstance(value, pd.DataFrame)):
            saved[key] = str(Path(folder) / f"{safe_name(key)}.parquet")
            as_text = {name: "str" for name, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)}
            frame.reset_index(drop=True).astype(as_text).to_parquet(saved[key])
        yield saved
