"""A partition is one Parquet file. Its footer holds a header and small side tables, so all are written together."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from io import BytesIO
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tertium.core.schema import Schema, text
from tertium.store.files import Location, parse_file, parse_parquet, read_parquet, write_parquet

_HEADER, _SIDE = "tertium", "tertium."
_LIBRARIES = ("tertium", "torch", "transformers", "numpy", "scipy", "great-expectations")
_SMALL_SIDE_BYTES = 200_000

VALIDATIONS = Schema("validations", "A Great Expectations result.", result=text("The result, as JSON."))


class Header(NamedTuple):
    fingerprint: str  # of the inputs
    content: str  # of the tables, so that downstream steps do not rerun when a result is unchanged
    rows: int
    created: str
    inputs: dict[str, Any]
    versions: dict[str, str]
    blocked: dict[str, str]  # the reason, by dataset


@dataclass
class Partition:
    table: pa.Table
    side: dict[str, pa.Table] = field(default_factory=dict)
    blocked: dict[str, str] = field(default_factory=dict)

    @cached_property
    def content(self) -> str:
        # Validation results are left out: they have timestamps, and the gates hold the same outcomes.
        parts = [_serialised(self.table), *(data for name, data in self._sides.items() if name != VALIDATIONS.name)]
        return hashlib.sha256(b"".join(parts) + json.dumps(self.blocked).encode()).hexdigest()[:24]

    @cached_property
    def _sides(self) -> dict[str, bytes]:
        return {name: _serialised(table) for name, table in self.side.items()}

    def write(self, path: Location, fingerprint: str, inputs: dict[str, Any]) -> None:
        header = Header(fingerprint, self.content, len(self.table), now(), inputs, _versions(), self.blocked)
        footer = {_SIDE + name: base64.b64encode(data) for name, data in self._sides.items()}
        footer[_HEADER] = json.dumps(header._asdict()).encode()
        write_parquet(path, self.table.replace_schema_metadata(footer))


def read_header(path: Location) -> Header:
    return parse_file(path, lambda file: Header(**json.loads(_footer(file)[_HEADER.encode()])))


def read_table(path: Location, side: str | None = None) -> pa.Table:
    if side is None:
        return read_parquet(path).replace_schema_metadata()

    def parse(file: IO[bytes]) -> pa.Table:
        encoded = _footer(file)[(_SIDE + side).encode()]
        return (_small_side_table if len(encoded) <= _SMALL_SIDE_BYTES else _side_table)(encoded)

    return parse_file(path, parse)


def _side_table(encoded: bytes) -> pa.Table:
    return parse_parquet(BytesIO(base64.b64decode(encoded)))


# A run reads each several times. The key is the stored bytes, so an edited or damaged file is parsed again.
_small_side_table = lru_cache(256)(_side_table)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _footer(file: IO[bytes]) -> dict[bytes, bytes]:
    return pq.read_metadata(file).metadata or {}


def _serialised(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table.combine_chunks(), sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
