"""Parquet's and Arrow's many types, as our five."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from nearfit.tables.sources.cells import Cells, RawColumn, Selection, Source, reading_bytes
from nearfit.tables.sources.pandas_index import lost_index
from nearfit.tables.sources.periods import period_starts
from nearfit_core.base.arrays import BoolArray
from nearfit_core.base.errors import InvalidInput, quote

_DAY = 86_400
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # The years 1 to 9999.
_TICKS_A_DAY = {"ms": _DAY * 10**3, "us": _DAY * 10**6, "ns": _DAY * 10**9}
_TEXT_TYPES = (pl.String, pl.Binary, pl.Categorical, pl.Enum)
# UTF-8 as RFC 3629 defines it, less the control characters. NULs may pad a text of fixed width.
_HEX_OF_TEXT = (
    "^(?:0[9ad]|[2-7].|(?:c[2-9a-f]|d.)N|(?:e0[ab].|ed[89].|e[1-9a-cef]N)N"
    "|(?:f0[9ab].|f[1-3]N|f48.)NN)*(?:00){0,15}$"
).replace("N", "[89ab].")
# What pandas and Dask call an index that has no name.
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def typed_cells(
    source: Source,
    chosen: Selection,
    series: dict[int, pl.Series],
    from_pandas: bytes,
    held: int,
    every_column: Callable[[], list[pl.Series]],
) -> Cells:
    """`held` is the size of the whole table, and `from_pandas` the metadata that pandas left."""
    texts = [column for column in series.values() if isinstance(column.dtype, _TEXT_TYPES)]
    # Repeats of a long text share their bytes until they are worked on.
    text_bytes = sum(map(_text_bytes, texts))
    source.limits.check_size(text_bytes, "Written out, the table's text")
    n_rows = len(next(iter(series.values()), ()))
    source.limits.reserve(held + reading_bytes(n_rows, len(series), len(texts), text_bytes))
    notices = chosen.notices + lost_index(source, list(chosen.names.values()), from_pandas)
    columns = {
        name: RawColumn(
            simplified(name, series[index]),
            unnamed=index in chosen.unnamed or bool(_INDEX.fullmatch(name)),
            is_float32=series[index].dtype == pl.Float32,
            sent=series[index] if source.expected.for_model else None,
        )
        for index, name in chosen.names.items()
    }
    # The columns that the model ignores are read only if they could matter.
    if not (source.expected.for_model and _are_empty(series.values(), n_rows).any()):
        return Cells(columns, {}, notices)
    return Cells(columns, {}, notices, np.flatnonzero(_are_empty(every_column(), n_rows)))


def _are_empty(columns: Iterable[pl.Series], n_rows: int) -> BoolArray:
    """For each row. An index that pandas added does not fill it."""
    are_empty = np.ones(n_rows, dtype=bool)
    for column in columns:
        if are_empty.any() and not _INDEX.fullmatch(column.name):
            is_float = column.dtype.is_float()
            are_empty &= np.isnan(column.to_numpy()) if is_float else column.is_null().to_numpy()
    return are_empty


def _text_bytes(column: pl.Series) -> int:
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        sizes = column.cat.len_bytes()
    else:
        sizes = column.cast(pl.Binary).bin.size()
    return int(sizes.cast(pl.Int64).sum())


def simplified(name: str, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Float64 | pl.Int64 | pl.Boolean | pl.String):
        return column
    if isinstance(dtype, pl.BaseExtension):
        stored = column.ext.storage()
        if dtype.ext_name() == "pandas.period":
            stored = period_starts(name, stored, dtype.ext_metadata() or "")
        return simplified(name, stored)
    if isinstance(dtype, pl.Binary):
        return _bytes_as_text(column)
    if dtype.is_float():
        # By way of its shortest digits, so that 0.1 in 32 bits is 0.1, as in the CSV.
        return column.cast(pl.String).cast(pl.Float64)
    if dtype.is_integer() or isinstance(dtype, pl.Decimal):
        if isinstance(dtype, pl.Decimal) and dtype.scale:
            return column.cast(pl.String).cast(pl.Float64)
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == column.null_count() else column.cast(pl.String)
    if isinstance(dtype, pl.Date | pl.Datetime):
        return _moments(name, column)
    if isinstance(dtype, pl.Duration):
        return column.to_physical() / (_TICKS_A_DAY[dtype.time_unit] // _DAY)
    if isinstance(dtype, pl.Time):
        return column.dt.to_string("%H:%M:%S%.f")
    if dtype.is_nested():
        raise InvalidInput(
            "nested_value",
            f"{quote(name)} has the type {str(dtype)[:80]}, but a cell holds one value. "
            "Flatten it into columns, or leave it out.",
            column=name,
        )
    return column.cast(pl.String)


def _bytes_as_text(column: pl.Series) -> pl.Series:
    """Some programs store text as bytes. Other bytes are spelled in hex, and 16 as a UUID."""
    digits = column.bin.encode("hex")
    if digits.str.contains(_HEX_OF_TEXT).all():
        return column.cast(pl.String)
    if (column.bin.size() == 16).all():
        return digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")
    return digits


def _moments(name: str, column: pl.Series) -> pl.Series:
    """The ticks of a zoned time already count from midnight UTC."""
    ticks, dtype = column.to_physical().cast(pl.Int64), column.dtype
    a_day = _TICKS_A_DAY[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1
    if len(rows := (~(ticks // a_day).is_between(_FIRST_DAY, _LAST_DAY)).arg_true()):
        detail = f"Row {rows[0]} has a date outside the years 1 to 9999 in {quote(name)}. Mend it."
        raise InvalidInput("bad_value", detail, row=rows[0], column=name)
    micros = _TICKS_A_DAY["us"]
    scaled = ticks * (micros // a_day) if a_day <= micros else ticks // (a_day // micros)
    return scaled.cast(pl.Datetime("us"))
