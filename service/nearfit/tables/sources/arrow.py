"""Arrow IPC to cells. Its metadata is checked first: polars allocates what it says."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import polars as pl

from nearfit.tables.sources.cells import Cells, Source, select
from nearfit.tables.sources.damage import MOST_NESTING, Damage, blaming_the_file
from nearfit.tables.sources.typed import typed_cells

_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3
_TIMESTAMP = 10
_FILE_MAGIC, _CONTINUATION = b"ARROW1\0\0", b"\xff\xff\xff\xff"


def read_arrow(source: Source) -> Cells:
    data, is_file = source.data, source.data.startswith(_FILE_MAGIC)
    schema = _footer(data).child(1) if is_file else _schema_of_stream(data)
    if not source.expected.for_model:
        source.limits.check_columns(schema.length(1))
    size = _size_of_file(data) if is_file else _size_of_stream(data)
    source.limits.check_size(size, "Expanded, the table")
    source.limits.reserve(2 * size + 2 * len(data) * bool(zones := _zones(schema)))
    with blaming_the_file():
        read = pl.read_ipc if is_file else pl.read_ipc_stream
        columns = read(io.BytesIO(_emptied(data, zones))).get_columns()
    entries = (entry for entry in schema.children(2) if entry.text(0, 7) == b"pandas")
    metadata = next((entry.text(1) for entry in entries), b"")
    chosen = select(source, [column.name for column in columns])
    series = {index: columns[index] for index in chosen.names}
    return typed_cells(source, chosen, series, metadata, size, lambda: columns)


def without_zones(stream: bytes) -> bytes:
    """Times count from midnight UTC in any zone, and polars refuses zones such as +05:30."""
    return _emptied(stream, _zones(_schema_of_stream(stream)))


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table. Fields go by their number in Arrow's Message, Schema and File.fbs."""

    data: bytes
    span: range  # Of the message that it belongs to.
    at: int

    @classmethod
    def root(cls, data: bytes, start: int, length: int) -> Self:
        if start + length > len(data):
            raise Damage("it ends inside its metadata")
        return cls(data, range(start, start + length), start)._pointed_to(start)

    def _check(self, at: int, size: int) -> None:
        if at < self.span.start or at + size > self.span.stop:
            raise Damage("its metadata points outside itself")

    def _read(self, code: str, at: int) -> int:
        self._check(at, struct.calcsize(code))
        return int(struct.unpack_from(code, self.data, at)[0])

    def _pointed_to(self, place: int) -> Self:
        return type(self)(self.data, self.span, place + self._read("<I", place))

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
        if not self.has(field):
            raise Damage("a part of its metadata is missing")
        return self._pointed_to(self._place(field))

    def length(self, field: int) -> int:
        return len(self._items(field, 1))

    def _items(self, field: int, size: int) -> range:
        """Where each item of a list or a text is."""
        if not self.has(field):
            return range(0)
        at = self.child(field).at
        self._check(at + 4, n_bytes := size * self._read("<I", at))
        return range(at + 4, at + 4 + n_bytes, size)

    def text(self, field: int, most: int | None = None) -> bytes:
        items = self._items(field, 1)[:most]
        return self.data[items.start : items.stop]

    def children(self, field: int) -> Iterator[Self]:
        return map(self._pointed_to, self._items(field, 4))

    def structs(self, field: int, code: str) -> list[tuple[Any, ...]]:
        items = self._items(field, struct.calcsize(code))
        return list(struct.iter_unpack(code, self.data[items.start : items.stop]))


def _fields(schema: _Table) -> Iterator[_Table]:
    """The columns, and the parts of nested ones."""
    level, room = list(schema.children(1)), len(schema.span) // 8
    for _ in range(MOST_NESTING):
        yield from level
        if (room := room - sum(field.length(5) for field in level)) < 0:
            raise Damage("its columns share their parts")
        level = [part for field in level for part in field.children(5)]
    if level:
        raise Damage("its columns are nested too deeply")


def _zones(schema: _Table) -> list[int]:
    """Where the texts are that give a time zone as an offset, or by an unknown name."""
    times = (f.child(3) for f in _fields(schema) if f.number(2, "<B") == _TIMESTAMP)
    return [t.child(1).at for t in times if t.length(1) and not _is_known_zone(t.text(1, 64))]


@lru_cache(maxsize=64)
def _is_known_zone(zone: bytes) -> bool:
    try:
        dtype = pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone.decode()).dtype
    except (pl.exceptions.PolarsError, UnicodeDecodeError):
        return False
    return dtype == pl.Datetime("us", zone.decode())


def _emptied(data: bytes, texts: list[int]) -> bytes:
    if not texts:
        return data
    changed = bytearray(data)
    for at in texts:
        changed[at : at + 5] = bytes(5)  # Its length, and the zero that ends it.
    return bytes(changed)


def _schema_of_stream(data: bytes) -> _Table:
    if (message := _message(data, 0)) is None or message.number(1, "<B") != _SCHEMA:
        raise Damage("it does not start with a schema")
    return message.child(2)


def _size_of_stream(data: bytes) -> int:
    at = total = 0
    while at < len(data) and (message := _message(data, at)):
        size, at = _expanded(message)
        total += size
    return total


def _footer(data: bytes) -> _Table:
    """A file's footer holds the schema, and says where each batch is."""
    end = len(data) - 10
    length = int.from_bytes(data[end : end + 4], "little")
    if not data.endswith(b"ARROW1") or length > end:
        raise Damage("it does not end with an Arrow footer")
    return _Table.root(data, end - length, length)


def _size_of_file(data: bytes) -> int:
    footer, total, end = _footer(data), 0, 0
    for at, n_metadata, n_body in sorted(footer.structs(2, "<QI4xQ") + footer.structs(3, "<QI4xQ")):
        if at < end or at + n_metadata + n_body > len(data) or not (message := _message(data, at)):
            raise Damage("its batches overlap, or lie outside it")
        if message.span.stop != at + n_metadata:  # Polars goes by the footer.
            raise Damage("its footer and a batch disagree")
        size, end = _expanded(message)
        total += size
    return total


def _message(data: bytes, at: int) -> _Table | None:
    """None at the mark that ends a stream."""
    at += 4 * data.startswith(_CONTINUATION, at)
    if data.startswith(bytes(4), at):
        return None
    return _Table.root(data, at + 4, int.from_bytes(data[at : at + 4], "little"))


def _expanded(message: _Table) -> tuple[int, int]:
    """What a message expands to, and where the next one starts."""
    kind, at = message.number(1, "<B"), message.span.stop
    if (end := at + message.number(3, "<Q")) > len(message.data):
        raise Damage("it ends before its last batch does")
    if kind not in (_DICTIONARY, _BATCH):
        return 0, end
    batch = message.child(2) if kind == _BATCH else message.child(2).child(1)
    return _batch_size(batch, memoryview(message.data)[at:end]), end


def _batch_size(batch: _Table, body: memoryview) -> int:
    nodes, buffers = batch.structs(1, "<qq"), batch.structs(2, "<qq")
    if any(at < 0 or size < 0 or at + size > len(body) for at, size in buffers):
        raise Damage("a buffer lies outside its batch")
    if any(not 0 <= n_nulls <= length for length, n_nulls in nodes):
        raise Damage("a column has an impossible length")
    sizes = [size for _, size in buffers]
    if batch.has(3):  # A compressed buffer starts with its full size.
        sizes = [
            max(n, int.from_bytes(body[at : at + 8], "little", signed=True))
            for at, n in buffers
            if n
        ]
    n_rows = batch.number(0, "<Q")
    return max(sum(sizes), 8 * sum(max(length, n_rows) for length, _ in nodes))
