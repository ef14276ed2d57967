"""Parquet to cells. Its footer and page headers tell what it expands to before it does."""

from typing import Any

import polars as pl

from nearfit.tables.sources.cells import Cells, Source, select
from nearfit.tables.sources.typed import typed_cells

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def read_parquet(source: Source) -> Cells:
    size = _expanded_size(source)
    source.limits.reserve(3 * size)
    names = list(pl.read_parquet_schema(source.data))
    chosen = select(source, names)
    frame = pl.read_parquet(source.data, columns=sorted(chosen.names))
    series = {index: frame.get_column(names[index]) for index in chosen.names}
    return typed_cells(source, chosen, series, size)


def _expanded_size(source: Source) -> int:
    """Fields go by their number in parquet.thrift."""
    data = source.data
    length = int.from_bytes(data[-8:-4], "little")
    if not data.endswith(b"PAR1") or length > len(data) - 12:
        raise ValueError("it does not end with a Parquet footer")
    source.limits.reserve(100 * length)
    footer = _Thrift(data, len(data) - 8 - length).struct()
    n_columns = footer[2][0].get(5, 0)
    if not source.expected.for_model:
        source.limits.check_columns(n_columns)
    groups = footer.get(4, [])
    n_rows = max(footer[3], sum(abs(group[3]) for group in groups))
    total = 0
    source.limits.check_size(8 * n_rows * n_columns, "Expanded, the table")
    for chunk in (column[3] for group in groups for column in group[1]):
        start = min(chunk[9], chunk.get(11) or chunk[9])
        if start < 0 or chunk[7] < 0 or start + chunk[7] > len(data):
            raise ValueError("a column lies outside the file")
        pages, n_bytes, n_values = _Thrift(data, start), 0, 0
        while pages.at < start + chunk[7]:
            page = pages.struct()
            n_bytes += abs(page[2])
            n_values += abs((page.get(5) or page.get(8) or {}).get(1, 0))
            n_bytes += abs(page.get(7, {}).get(1, 0))
            pages.at += abs(page[3])
        total += max(n_bytes, 8 * n_values, 8 * abs(chunk[5]))
        source.limits.check_size(total, "Expanded, the table")
    return total


class _Thrift:
    """Reads Thrift's compact protocol: a struct is {field number: value}."""

    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while byte := self._byte():
            number = number + (byte >> 4) if byte >> 4 else self._value(_I16)
            kind = byte & 15
            fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else self._value(kind)
        return fields

    def _byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise ValueError("its metadata holds an overlong number")

    def _value(self, kind: int) -> Any:
        if _I16 <= kind <= _I64:
            zigzag = self._unsigned()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == _STRUCT:
            return self.struct()
        if kind in (_LIST, _SET):
            byte = self._byte()
            length = self._unsigned() if byte >> 4 == 15 else byte >> 4
            return [self._value(byte & 15) for _ in range(length)]
        if kind in (_DOUBLE, _BINARY):
            length = 8 if kind == _DOUBLE else self._unsigned()
            self.at += length
            return None
        if _TRUE <= kind <= _BYTE:
            return self._byte()
        raise ValueError("its metadata is damaged")
