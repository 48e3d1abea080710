"""A Parquet file as the native module reads it: a column at a time, with the types of docs/reference/tables.md."""

import importlib
import threading
from collections.abc import Iterator
from typing import Any

from ._columns import Column, convert

_arrow = importlib.import_module("pyarrow")
_parquet = importlib.import_module("pyarrow.parquet")

# Few enough rows of text that a batch of cells at the limit of a row fits in memory.
_TEXT_ROWS = 256
_NUMBER_ROWS = 65_536
_LOCK = threading.Lock()


class File:
    """A field of a struct is a column too, named as a nested key of JSON is."""

    def __init__(self, data: bytes) -> None:
        self._file = _parquet.ParquetFile(_arrow.BufferReader(data))
        self._paths = list(_leaves(self._file.schema_arrow, ()))
        self.rows: int = self._file.metadata.num_rows
        self.names = [".".join(path) for path in self._paths]

    def column(self, index: int, most_bytes: int) -> Column:
        """Raises OverflowError before a small file unpacks to more than `most_bytes`."""
        # A reader serves one thread at a time, and pyarrow's first conversion imports pandas.
        with _LOCK:
            return convert(_as_documented(self._decoded(index, most_bytes)), copy=True)

    def _decoded(self, index: int, most_bytes: int) -> Any:
        root, *inner = self._paths[index]
        over_limit = OverflowError(f"unpacked, the column is over the limit of {most_bytes >> 20} MiB")
        if self._declared_bytes(root) > most_bytes:
            raise over_limit
        kind = self._file.schema_arrow.field(root).type
        rows = _NUMBER_ROWS if _arrow.types.is_primitive(kind) else _TEXT_ROWS
        chunks, size = [], 0
        for batch in self._file.iter_batches(rows, columns=[root], use_threads=False):
            values = batch.column(root)
            size += values.indices.nbytes if _arrow.types.is_dictionary(kind) else values.nbytes
            if size > most_bytes:
                raise over_limit
            chunks.append(values)
        values = _arrow.chunked_array(chunks, kind).combine_chunks()
        for name in inner:
            values = values.flatten()[values.type.get_field_index(name)]
        if len(values) != self.rows:
            raise ValueError("its footer gives another number of rows")
        return values

    def _declared_bytes(self, root: str) -> int:
        """What the footer says that a field unpacks to, at no less than 8 bytes a value."""
        metadata = self._file.metadata
        own = [leaf for leaf, path in enumerate(self._file.reader.column_paths) if path[0] == root]
        chunks = (metadata.row_group(group).column(leaf) for group in range(metadata.num_row_groups) for leaf in own)
        return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


def _leaves(fields: Any, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for field in fields:
        if _arrow.types.is_struct(field.type):
            yield from _leaves(field.type, (*above, field.name))
        else:
            yield (*above, field.name)


def _as_documented(values: Any) -> Any:
    """A timestamp as ISO 8601 text in UTC, and an empty list as an empty cell."""
    if _arrow.types.is_timestamp(values.type):
        moments = values.cast(_arrow.timestamp("us"), safe=False).to_pylist()
        return [moment and moment.isoformat() for moment in moments]
    return [cell or None for cell in values.to_pylist()] if _arrow.types.is_nested(values.type) else values
