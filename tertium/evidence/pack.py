"""The evidence pack: a zip file of an audit's settings, scores, results and cards.

Format 2 added the studies, and the digests of the tables that the cards state.
"""

import json
import zipfile
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, PositiveInt, ValidationError

from tertium.audit.publishing.card import CardSettings, model_cards, with_digest
from tertium.core.schema import Frames, LazyFrames
from tertium.files.export import write_file
from tertium.files.sheets import refuse_existing
from tertium.models.secrets import audit_without_secrets
from tertium.registry import KINDS, STUDIES, TABLES
from tertium.store.packs import FORMAT, MANIFEST, checksums, opened, table_file, tables_in
from tertium.studies.study import Study

AUDIT = "audit.toml"
PACKED = {table.name: table for table in TABLES}


class Manifest(BaseModel):
    format: PositiveInt
    item_text: bool
    versions: dict[str, str]
    card: CardSettings
    sha256: dict[str, str]


class Pack(NamedTuple):
    manifest: Manifest
    files: Mapping[str, bytes]
    stored: Mapping[str, pa.Table]  # its tables by name, in the columns that they were written with

    @property
    def cards(self) -> dict[str, str]:
        named = (name for name in self.files if name.startswith(("cards/", "studies/")))
        return {name: self.files[name].decode(errors="replace") for name in named}

    def lacks(self, study: Study) -> bool:
        """Whether it is from before packs held the study's tables."""
        return self.manifest.format == 1 and not any(table.name in self.stored for table in study.tables)

    def table(self, name: str) -> pa.Table:
        """In today's columns. A table or a column that the pack lacks is empty."""
        stored = self.stored.get(name, pa.table({}))
        if stored.schema.equals(PACKED[name].empty.schema, check_metadata=True):
            return stored
        return PACKED[name].conformed({column: stored[column] for column in stored.column_names}, len(stored))


def card_files(frames: Frames, settings: CardSettings, *, with_every_figure: bool = False) -> dict[str, str]:
    """Each model's card with its metadata, and each study's section of the model card."""
    by_model = model_cards(frames, KINDS, settings, with_every_figure=with_every_figure)
    cards = {f"cards/{model}.md": "".join(card) for model, card in by_model.items()}
    sections = {f"studies/{name}.md": study.card(frames) for name, study in STUDIES.items()}
    return cards | {name: with_digest(text, settings) for name, text in sections.items() if text}


def write_pack(
    path: Path, tables: Mapping[str, pa.Table], settings: CardSettings, audit: str, *, item_text: bool
) -> None:
    """`tables` are the warehouse's, and `audit` is the audit file. The same inputs give the same bytes."""
    refuse_existing(path)
    tables = {name: tables[name] if item_text else schema.without_text(tables[name]) for name, schema in PACKED.items()}
    files, frames = {AUDIT: audit_without_secrets(audit).encode()}, LazyFrames(tables)
    for name, rows in tables.items():
        pq.write_table(rows, sink := BytesIO(), compression="zstd")
        files[table_file(name)] = sink.getvalue()
    files |= {name: text.encode() for name, text in card_files(frames, settings).items()}
    manifest = {
        "format": FORMAT,
        "item_text": item_text,
        "versions": versions_of(frames),
        "card": settings._asdict(),
        "sha256": checksums(files),
    }
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # with no time in it
    write_file(path, packed.getvalue())


def versions_of(frames: Frames) -> dict[str, str]:
    """The versions of Tertium and its libraries that the last step recorded."""
    versions = frames["provenance"]["versions"].dropna()
    return json.loads(versions.iloc[-1]) if len(versions) else {}


def read_pack(path: Path) -> Pack:
    with opened(path) as (manifest, files):
        return Pack(_manifest(manifest), files, tables_in(files))


def _manifest(values: object) -> Manifest:
    try:
        return Manifest.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{MANIFEST}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
