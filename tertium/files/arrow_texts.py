"""Cells as columns of Arrow text, which are read and cleaned many times as fast as row by row."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # it makes its functions when it is imported, so a type checker finds none
TEXT = pa.large_string()


class ArrowRows(Sequence[dict[str, Any]]):
    """The rows of a table of texts. They become dicts when one is first asked for."""

    def __init__(self, texts: pa.Table) -> None:
        self.texts = texts

    @cached_property
    def _dicts(self) -> list[dict[str, Any]]:
        names, columns = self.texts.column_names, (column.to_numpy().tolist() for column in self.texts.columns)
        return [dict(zip(names, row, strict=False)) for row in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._dicts)

    def __getitem__(self, index: Any) -> Any:
        return self._dicts[index]

    def __eq__(self, other: object) -> bool:
        return self._dicts == other

    __hash__ = None  # pyright: ignore[reportAssignmentType]


def as_texts(column: pa.ChunkedArray, to_text: Callable[[Any], str | None]) -> pa.Array | None:
    """What `to_text` gives for each cell, or None for a column that holds neither texts, numbers nor flags.

    Arrow converts the cells that need no cleaning, and `to_text` is called once for each of the other values.
    """
    cells = column.combine_chunks()
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if pa.types.is_integer(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(TEXT)
    if cells.type in (pa.float32(), pa.float64()):
        cells = cells.cast(pa.float64())
        size = pc.abs(cells)
        is_plain = pc.and_(pc.greater_equal(size, 1e-4), pc.less(size, 1e9))  # neither writes an exponent here
    elif cells.type in (pa.string(), TEXT):
        is_trimmed = pc.equal(pc.ascii_trim(cells, " '"), cells)
        is_plain = pc.and_(pc.and_(is_trimmed, pc.ascii_is_printable(cells)), pc.not_equal(cells, ""))
    elif pa.types.is_boolean(cells.type):
        is_plain = pc.is_null(cells)
    else:
        return None
    is_odd = pc.invert(is_plain.fill_null(True))
    if not is_odd.true_count:
        return cells.cast(TEXT)
    odd = cells.filter(is_odd).dictionary_encode()
    converted = pa.array(map(to_text, odd.dictionary.to_pylist()), TEXT).take(odd.indices)
    return pc.replace_with_mask(cells.cast(TEXT), is_odd, converted)
