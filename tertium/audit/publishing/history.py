"""The history: one file for each publication, which holds its answers, its snapshot and its models.

Format 1 kept a publication in two files, a snapshot in publications/ and its comparisons in history/, either of which
may be absent. They are read as they are, and never rewritten.
"""

import gzip
import json
import zipfile
from collections.abc import Mapping, Sequence
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq

from tertium.audit.answers.figures import Figure
from tertium.audit.publishing.snapshot import Snapshot
from tertium.core.errors import InputError, first_line
from tertium.core.hashing import digest
from tertium.core.progress import notice
from tertium.core.schema import Row, Schema
from tertium.store.files import Location, files_in, replacing
from tertium.store.output import Output
from tertium.store.partition import now
from tertium.store.publications import MODELS, UNREADABLE, member, numbered, stored

FORMAT = 2
_ANSWERS, _SNAPSHOT = "answers.parquet", "snapshot.json"


def _with_answers(output: Output) -> list[tuple[int, Location]]:
    zipped = [(number, path) for number, path in stored(output).items() if path.suffix == ".zip"]
    return [*numbered(files_in(output.history, ".parquet")), *zipped]


def last_number(output: Output) -> int:
    return max([0, *stored(output), *dict(_with_answers(output))])


def publish(
    output: Output, snapshot: Snapshot, answers: Sequence[Row], table: Schema, models: Mapping[str, Row]
) -> None:
    """Store it as the next publication, unless it repeats the last one, as after a crash."""
    content, files = digest(snapshot._replace(versions={}), answers, models), stored(output)
    if files and content in files[max(files)].name:
        return
    published, rows = now(), BytesIO()
    pq.write_table(table.arrow(row | {"published": published} for row in answers), rows, compression="zstd")
    with (
        replacing(output.publications / f"{last_number(output) + 1:08d}-{content}.zip") as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        archive.writestr(_SNAPSHOT, json.dumps({"format": FORMAT, "published": published} | snapshot._asdict()))
        archive.writestr(_ANSWERS, rows.getvalue())
        archive.writestr(
            MODELS, json.dumps({name: record | {"published": published} for name, record in models.items()})
        )


def load(path: Location) -> Snapshot:
    try:
        record = json.loads(member(path, _SNAPSHOT) if path.suffix == ".zip" else gzip.decompress(path.read_bytes()))
        if record["format"] > FORMAT:
            raise ValueError(f"it has format {record['format']}, and this Tertium reads up to {FORMAT}")
        snapshot = Snapshot(**{name: record[name] for name in Snapshot._fields if name in record})
    except (*UNREADABLE, TypeError) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}.\nCompare with another publication.") from None
    return snapshot._replace(figures=[Figure(*row) for row in snapshot.figures])


def every_answer(output: Output, table: Schema) -> pa.Table:
    """The rows of `publications`."""
    parts = []
    for number, path in _with_answers(output):
        try:
            rows = pq.read_table(BytesIO(member(path, _ANSWERS) if path.suffix == ".zip" else path.read_bytes()))
        except UNREADABLE:
            notice(f"{path} is damaged, so publication {number} is left out of the history. Restore it from a backup.")
            continue
        if "table" not in rows.column_names:
            rows = rows.append_column("table", pa.array(["comparisons"] * len(rows), pa.string()))
        parts.append(rows.set_column(0, "publication", pa.array([number] * len(rows), pa.int64())))
    return table.concat(parts)
