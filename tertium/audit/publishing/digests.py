"""Digests of the published tables' values. A card states one over them all, which ties it to its tables."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from tertium.core.schema import Schema, numbered

_LENGTH = 32


def column_digests(schema: Schema, table: pa.Table) -> dict[str, str]:
    """One for each column that has values. They do not depend on how the table was stored."""
    groups = {name for name, column in schema.columns.items() if column.groups}
    return {
        name: _digest(numbered(values) if name in groups else values)
        for name, values in zip(table.column_names, table.columns, strict=True)
        if values.null_count < len(values)
    }


def table_digests(schemas: Iterable[Schema], tables: Mapping[str, pa.Table]) -> dict[str, dict[str, str]]:
    return {schema.name: digests for schema in schemas if (digests := column_digests(schema, tables[schema.name]))}


def _digest(values: pa.ChunkedArray) -> str:
    hasher, present = hashlib.sha256(values.is_null().to_numpy().tobytes()), values.drop_null()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        texts = present.cast(pa.large_binary()).combine_chunks()
        _, offsets, data = texts.buffers()
        ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        hasher.update(np.diff(ends).astype("<i8").tobytes())
        hasher.update(memoryview(data or b"")[ends[0] : ends[-1]])
    else:
        hasher.update(np.asarray(present.to_numpy(), "<f8").tobytes())
    return hasher.hexdigest()[:_LENGTH]
