"""Thrift's compact protocol, in which Parquet writes its metadata."""

from typing import Any

from nearfit.tables.sources.damage import Damage

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_UUID = 13
_MOST_DEPTH = 16


class Struct(dict[int, Any]):
    """{field number: value}. An absent field is 0 or empty; one of another type is damage."""

    def number(self, field: int) -> int:
        """Counts, sizes and places, which are never negative."""
        if type(value := self.get(field, 0)) is not int or value < 0:
            raise Damage("its metadata holds an impossible number")
        return value

    def child(self, field: int) -> "Struct":
        return _struct(self.get(field, Struct()))

    def children(self, field: int) -> list["Struct"]:
        if type(items := self.get(field, [])) is not list:
            raise _damaged()
        return list(map(_struct, items))

    def span(self, field: int) -> slice:
        """Where a text is."""
        if type(value := self.get(field, slice(0, 0))) is not slice:
            raise _damaged()
        return value


def _struct(value: object) -> Struct:
    if type(value) is not Struct:
        raise _damaged()
    return value


def _damaged() -> Damage:
    return Damage("its metadata is damaged")


class Reader:
    """Reads from `at`, and never past `end`."""

    def __init__(self, data: bytes, at: int, end: int) -> None:
        self.data, self.at, self.end = data, at, min(end, len(data))

    def struct(self, depth: int = 0) -> Struct:
        fields, number = Struct(), 0
        while byte := self._byte():
            number = number + (byte >> 4) if byte >> 4 else self._value(_I16, depth)
            kind = byte & 15
            fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else self._value(kind, depth)
        return fields

    def _byte(self) -> int:
        if self.at >= self.end:
            raise Damage("its metadata is cut short")
        self.at += 1
        return self.data[self.at - 1]

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise Damage("its metadata holds an overlong number")

    def _value(self, kind: int, depth: int) -> Any:
        if depth > _MOST_DEPTH:
            raise _damaged()
        if _I16 <= kind <= _I64:
            zigzag = self._unsigned()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == _STRUCT:
            return self.struct(depth + 1)
        if kind in (_LIST, _SET):
            byte = self._byte()
            length = self._unsigned() if byte >> 4 == 15 else byte >> 4
            return [self._value(byte & 15, depth + 1) for _ in range(length)]
        if kind in (_DOUBLE, _BINARY, _UUID):
            length = {_DOUBLE: 8, _UUID: 16}.get(kind) or self._unsigned()
            self.at += length
            return slice(self.at - length, self.at)
        if _TRUE <= kind <= _BYTE:
            return self._byte()
        raise _damaged()
