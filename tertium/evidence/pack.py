"""The evidence pack: a zip file of an audit's settings, scores, results and cards."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tertium.audit.publishing.card import CardSettings, model_cards
from tertium.core.errors import InputError, first_line
from tertium.core.schema import LazyFrames, Schema, to_pandas
from tertium.files.export import write_file
from tertium.files.sheets import refuse_existing
from tertium.registry import KINDS, STUDIES, TABLES

FORMAT = 1
MANIFEST = "manifest.json"
_OF_STUDIES = {table.name for study in STUDIES.values() for table in study.tables}
PACKED = {table.name: table for table in TABLES if table.name not in _OF_STUDIES}
# Besides the items' own texts, these columns can quote an item.
_QUOTING = ("template", "target", "reply", "detail", "problem_detail", "reason")
_MOST_BYTES = 8 << 30  # unpacked


class Pack(NamedTuple):
    manifest: dict[str, Any]
    files: Mapping[str, bytes]

    @property
    def settings(self) -> CardSettings:
        return CardSettings(**self.manifest["card"])

    def table(self, name: str) -> pa.Table:
        """A table or a column that is newer than the pack is empty."""
        stored, schema = self.files.get(f"tables/{name}.parquet"), PACKED[name]
        frame = to_pandas(pq.read_table(BytesIO(stored))) if stored else schema.frame()
        return schema.arrow(frame[[column for column in schema.columns if column in frame]])


def write_pack(
    path: Path, table: Callable[[str], pa.Table], settings: CardSettings, audit: bytes | None, *, item_text: bool
) -> None:
    """`table` reads one of the warehouse's tables, and `audit` is the audit file."""
    refuse_existing(path)
    files, frames = {"audit.toml": audit} if audit else {}, LazyFrames(table)
    for name, schema in PACKED.items():
        sink = BytesIO()
        pq.write_table(table(name) if item_text else _without_text(schema, table(name)), sink, compression="zstd")
        files[f"tables/{name}.parquet"] = sink.getvalue()
    files |= {
        f"cards/{model}.md": "".join(card).encode() for model, card in model_cards(frames, KINDS, settings).items()
    }
    versions = frames["provenance"]["versions"].dropna()
    manifest = {
        "format": FORMAT,
        "item_text": item_text,
        "versions": json.loads(versions.iloc[-1]) if len(versions) else {},
        "card": settings._asdict(),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    }
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False), **files}.items():
            archive.writestr(name, data)
    write_file(path, packed.getvalue())


def _without_text(schema: Schema, table: pa.Table) -> pa.Table:
    texts = [name for kind in KINDS if kind.texts.table is schema for name in kind.texts.item.fields.texts]
    quoting = [*texts, *_QUOTING]
    return schema.concat([table.select([n for n in table.column_names if n not in quoting and "explanation" not in n])])


def read_pack(path: Path) -> Pack:
    """It is read into memory, and no file is unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it is too large")
            files = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
        pack = Pack(json.loads(files.pop(MANIFEST)), files)
        if pack.manifest["format"] > FORMAT:
            raise ValueError(f"it has format {pack.manifest['format']}, and this Tertium reads up to {FORMAT}")
        _ = pack.settings, pack.manifest["sha256"]
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as an evidence pack ({first_line(error)}).\nGive a file that `tertium pack` wrote."
        ) from None
    return pack
