"""Parquet to cells. Its footer and page headers tell what it expands to before it does.

Fields go by their number in parquet.thrift.
"""

import base64

import polars as pl

from nearfit.tables.sources.arrow import without_zones
from nearfit.tables.sources.cells import Cells, Source, select
from nearfit.tables.sources.damage import MOST_NESTING, Damage, blaming_the_file
from nearfit.tables.sources.thrift import Reader, Struct
from nearfit.tables.sources.typed import typed_cells

_INT96 = 3
_MOST_PAGE_HEADER_BYTES = 1 << 20


def read_parquet(source: Source) -> Cells:
    footer = _footer(source)
    size = _expanded_size(source, footer)
    source.limits.reserve(3 * size + len(source.data))
    data = _without_zones(source.data, footer)
    # Polars reads Spark's times as nanoseconds, which end in 2262, unless it is told otherwise.
    from_spark = {data[field.span(4)] for field in footer.children(2) if field.get(1) == _INT96}
    with blaming_the_file():
        schema = dict(pl.read_parquet_schema(data))
    for name, dtype in schema.items():
        if name.encode() in from_spark and dtype == pl.Datetime("ns"):
            schema[name] = pl.Datetime("us")
    metadata = source.data[_entry(source.data, footer, b"pandas")]
    chosen = select(source, list(schema))

    def read(columns: list[int] | None = None) -> list[pl.Series]:
        with blaming_the_file():
            frame = pl.read_parquet(data, columns=columns, schema=schema if from_spark else None)
        return frame.get_columns()

    series = dict(zip(sorted(chosen.names), read(sorted(chosen.names)), strict=True))
    return typed_cells(source, chosen, series, metadata, size, read)


def _footer(source: Source) -> Struct:
    data = source.data
    length = int.from_bytes(data[-8:-4], "little")
    if not data.endswith(b"PAR1") or length > len(data) - 12:
        raise Damage("it does not end with a Parquet footer")
    source.limits.reserve(100 * length)
    return Reader(data, len(data) - 8 - length, len(data) - 8).struct()


def _entry(data: bytes, footer: Struct, key: bytes) -> slice:
    """Where the text is that the writer left under `key`."""
    spans = (entry.span(2) for entry in footer.children(5) if data[entry.span(1)] == key)
    return next(spans, slice(0, 0))


def _without_zones(data: bytes, footer: Struct) -> bytes:
    """Parquet has no zones, but Arrow keeps its own schema in the footer, in base 64."""
    span = _entry(data, footer, b"ARROW:schema")
    with blaming_the_file():
        schema = base64.b64decode(data[span], validate=True)
    if not schema or (plain := without_zones(schema)) == schema:
        return data
    view = memoryview(data)
    return b"".join([view[: span.start], base64.b64encode(plain), view[span.stop :]])


def _expanded_size(source: Source, footer: Struct) -> int:
    fields, groups = footer.children(2), footer.children(4)
    _check_tree([field.number(5) for field in fields])
    n_columns = fields[0].number(5)
    if not source.expected.for_model:
        source.limits.check_columns(n_columns)
    n_rows = max(footer.number(3), sum(group.number(3) for group in groups))
    source.limits.check_size(8 * n_rows * n_columns, "Expanded, the table")
    chunks = [column.child(3) for group in groups for column in group.children(1)]
    if sum(chunk.number(7) for chunk in chunks) > len(source.data):
        raise Damage("its columns overlap, or lie outside it")
    total = 0
    for chunk in chunks:
        total += _chunk_size(source.data, chunk)
        source.limits.check_size(total, "Expanded, the table")
    return total


def _check_tree(n_children: list[int]) -> None:
    """The schema lists a tree depth first, from its root."""
    awaited = [1]  # How many more each open group holds.
    for count in n_children:
        if not awaited:
            raise Damage("its list of columns is damaged")
        awaited[-1] -= 1
        awaited.append(count)
        if len(awaited) > 2 * MOST_NESTING:  # A list takes two levels.
            raise Damage("its columns are nested too deeply")
        while awaited and not awaited[-1]:
            awaited.pop()
    if awaited:
        raise Damage("its list of columns is damaged")


def _chunk_size(data: bytes, chunk: Struct) -> int:
    at = chunk.number(11) or chunk.number(9)  # Its dictionary, or else its first page of data.
    if (end := at + chunk.number(7)) > len(data):
        raise Damage("a column lies outside the file")
    n_bytes = n_values = 0
    while at < end:
        reader = Reader(data, at, at + _MOST_PAGE_HEADER_BYTES)
        page = reader.struct()
        n_bytes += page.number(2) + 8 * page.child(7).number(1)
        n_values += page.child(5).number(1) + page.child(8).number(1)
        at = reader.at + page.number(3)
    return max(n_bytes, 8 * n_values, 8 * chunk.number(5))
