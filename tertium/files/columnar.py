"""Parquet, and the Arrow streams that Hugging Face's datasets library saves."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from tertium.core.errors import InputError, first_line
from tertium.files import limits
from tertium.files.arrow_texts import ArrowRows, as_texts
from tertium.files.grid import Table, cell_value, column_name
from tertium.files.records import table_from_records

PARQUET, ARROW = b"PAR1", b"\xff\xff\xff\xff"  # how each starts


def read_columnar(data: bytes, path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        if data.startswith(PARQUET):
            file = pq.ParquetFile(pa.BufferReader(data))
            size = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
            _check_size(path, size, file.metadata.num_rows)
            table = file.read()
        else:
            table = pa.ipc.open_stream(data).read_all()
            _check_size(path, table.nbytes, len(table))
        table.validate(full=True)
        labels, places = _class_labels(table.schema.metadata), [f"row {n}" for n in range(1, len(table) + 1)]
        if not labels and (texts := _flat_texts(table)):
            return Table(path, texts.column_names, ArrowRows(texts), places)
        records = table.to_pylist()
    except (pa.ArrowException, OSError, UnicodeError, OverflowError, json.JSONDecodeError) as error:
        kind = "Parquet" if data.startswith(PARQUET) else "Arrow"
        raise InputError(f"{path} is a damaged {kind} file ({first_line(error)}).\nExport it again.") from None
    for record in records:
        record |= {name: names.get(record[name], record[name]) for name, names in labels.items() if name in record}
    return table_from_records(path, records, places)


def _flat_texts(table: pa.Table) -> pa.Table | None:
    """The table as clean texts. None if two columns have one name, or one holds such values as lists or dates."""
    texts = {
        column_name(name) or "unnamed_0": as_texts(column, cell_value)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    is_flat = len(texts) == table.num_columns and all(column is not None for column in texts.values())
    return pa.table(texts) if is_flat else None


def _check_size(path: Path, size: int, rows: int) -> None:
    if size > limits.FILE_BYTES:
        raise limits.too_large(path)
    if rows > limits.ROWS:
        raise limits.too_many_rows(path)


def _class_labels(metadata: dict[bytes, bytes] | None) -> dict[str, dict[int, str]]:
    """datasets stores a class as a number, and its name in the metadata. `label` numbers an option, so it stays."""
    features: dict[str, Any] = (
        json.loads((metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    )
    return {
        name: dict(enumerate(feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name != "label"
    }
