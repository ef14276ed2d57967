"""An Arrow IPC stream to cells. Its metadata is checked first: polars allocates what it says."""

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
    data = source.data
    if data.startswith(_FILE_MAGIC):
        data = _stream_of_file(data)
    size = _expanded_size(data, source)
    source.limits.check_size(size, "Expanded, the table")
    source.limits.reserve(2 * size)
    columns = pl.read_ipc_stream(io.BytesIO(data)).get_columns()
    chosen = select(source, [column.name for column in columns])
    return typed_cells(source, chosen, {index: columns[index] for index in chosen.names}, size)


def _stream_of_file(data: bytes) -> bytes:
    """A file is a stream between a magic number and a footer."""
    return data[len(_FILE_MAGIC) :]


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table. Fields go by their number in Arrow's Message.fbs and Schema.fbs."""

    data: memoryview
    at: int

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

    def pairs(self, field: int) -> list[tuple[Any, ...]]:
        """A vector of structs of two 64-bit integers."""
        start = self.child(field).at + 4
        return list(struct.iter_unpack("<qq", self.data[start : start + 16 * self.length(field)]))


def _expanded_size(data: bytes, source: Source) -> int:
    view, at, total = memoryview(data), 0, 0
    while at < len(data):
        at += 4 * data.startswith(b"\xff\xff\xff\xff", at)
        (length,) = struct.unpack_from("<I", data, at)
        if not length:
            break
        metadata = view[at + 4 : at + 4 + length]
        message = _Table(metadata, struct.unpack_from("<I", metadata)[0])
        at += 4 + length
        kind, body_length = message.number(1, "<B"), message.number(3, "<Q")
        if at + body_length > len(data):
            raise ValueError("it ends before its last batch does")
        if kind == _SCHEMA and not source.expected.for_model:
            source.limits.check_columns(message.child(2).length(1))
        if kind in (_DICTIONARY, _BATCH):
            batch = message.child(2) if kind == _BATCH else message.child(2).child(1)
            total += _batch_size(batch, view[at : at + body_length])
        at += body_length
    return total


def _batch_size(batch: _Table, body: memoryview) -> int:
    nodes, buffers = batch.pairs(1), batch.pairs(2)
    if any(at < 0 or size < 0 or at + size > len(body) for at, size in buffers):
        raise ValueError("a buffer lies outside its batch")
    if any(not 0 <= n_nulls <= length for length, n_nulls in nodes):
        raise ValueError("a column has an impossible length")
    sizes = [size for _, size in buffers]
    if batch.has(3):  # A compressed buffer starts with its full size.
        sizes = [max(n, *struct.unpack_from("<q", body, at)) for at, n in buffers if n]
    n_rows = batch.number(0, "<Q")
    return max(sum(sizes), 8 * sum(max(length, n_rows) for length, _ in nodes))
