"""Arrow IPC to cells. Its metadata is checked first: polars allocates what it says."""

import io
import struct
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from nearfit.tables.sources.cells import Cells, Source, select
from nearfit.tables.sources.typed import typed_cells

_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3
_FILE_MAGIC = b"ARROW1\0\0"


def read_arrow(source: Source) -> Cells:
    data, is_file = source.data, source.data.startswith(_FILE_MAGIC)
    size = _size_of_file(source) if is_file else _size_of_stream(source)
    source.limits.check_size(size, "Expanded, the table")
    source.limits.reserve(2 * size)
    columns = (pl.read_ipc if is_file else pl.read_ipc_stream)(io.BytesIO(data)).get_columns()
    chosen = select(source, [column.name for column in columns])
    return typed_cells(source, chosen, {index: columns[index] for index in chosen.names}, size)


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table. Fields go by their number in Arrow's Message, Schema and File.fbs."""

    data: memoryview
    at: int

    @classmethod
    def root(cls, data: memoryview) -> Self:
        return cls(data, struct.unpack_from("<I", data)[0])

    def _read(self, code: str, at: int) -> int:
        if at < 0:
            raise ValueError("its metadata points outside itself")
        return int(struct.unpack_from(code, self.data, at)[0])

    def _place(self, field: int) -> int:
        layout = self.at - self._read("<i", self.at)
        is_listed = 4 + 2 * field < self._read("<H", layout)
        offset = self._read("<H", layout + 4 + 2 * field) if is_listed else 0
        return offset and self.at + offset

    def number(self, field: int, code: str) -> int:
        return self._read(code, place) if (place := self._place(field)) else 0

    def has(self, field: int) -> bool:
        return bool(self._place(field))

    def child(self, field: int) -> Self:
        place = self._place(field)
        return type(self)(self.data, place + self._read("<I", place))

    def length(self, field: int) -> int:
        return self._read("<I", self.child(field).at) if self.has(field) else 0

    def structs(self, field: int, code: str) -> list[tuple[Any, ...]]:
        start, size = self.child(field).at + 4, struct.calcsize(code) * self.length(field)
        return list(struct.iter_unpack(code, self.data[start : start + size]))


def _size_of_stream(source: Source) -> int:
    at = total = 0
    while at < len(source.data):
        size, at = _message(source, at)
        total += size
    return total


def _size_of_file(source: Source) -> int:
    """A file's footer holds the schema, and says where each batch is."""
    data, end = source.data, len(source.data) - 10
    length = int.from_bytes(data[end : end + 4], "little")
    if not data.endswith(b"ARROW1") or length > end:
        raise ValueError("it does not end with an Arrow footer")
    footer = _Table.root(memoryview(data)[end - length : end])
    _check_schema(source, footer.child(1))
    blocks = footer.structs(2, "<QQQ") + footer.structs(3, "<QQQ")
    return sum(_message(source, at)[0] for at, _, _ in blocks)


def _check_schema(source: Source, schema: _Table) -> None:
    if not source.expected.for_model:
        source.limits.check_columns(schema.length(1))


def _message(source: Source, at: int) -> tuple[int, int]:
    """What the message at `at` expands to, and where the next one starts."""
    data, view = source.data, memoryview(source.data)
    at += 4 * data.startswith(b"\xff\xff\xff\xff", at)
    (length,) = struct.unpack_from("<I", data, at)
    if not length:  # The end of the stream.
        return 0, len(data)
    message, at = _Table.root(view[at + 4 : at + 4 + length]), at + 4 + length
    kind, end = message.number(1, "<B"), at + message.number(3, "<Q")
    if end > len(data):
        raise ValueError("it ends before its last batch does")
    if kind == _SCHEMA:
        _check_schema(source, message.child(2))
    if kind not in (_DICTIONARY, _BATCH):
        return 0, end
    batch = message.child(2) if kind == _BATCH else message.child(2).child(1)
    return _batch_size(batch, view[at:end]), end


def _batch_size(batch: _Table, body: memoryview) -> int:
    nodes, buffers = batch.structs(1, "<qq"), batch.structs(2, "<qq")
    if any(at < 0 or size < 0 or at + size > len(body) for at, size in buffers):
        raise ValueError("a buffer lies outside its batch")
    if any(not 0 <= n_nulls <= length for length, n_nulls in nodes):
        raise ValueError("a column has an impossible length")
    sizes = [size for _, size in buffers]
    if batch.has(3):  # A compressed buffer starts with its full size.
        sizes = [max(n, *struct.unpack_from("<q", body, at)) for at, n in buffers if n]
    n_rows = batch.number(0, "<Q")
    return max(sum(sizes), 8 * sum(max(length, n_rows) for length, _ in nodes))
