"""Parquet's and Arrow's many types, as our five."""

import polars as pl

from nearfit.tables.sources.cells import Cells, RawColumn, Selection, Source, reading_bytes
from nearfit_core.base.errors import InvalidInput, quote

_DAY = 86_400
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # The years 1 to 9999.
_TICKS_A_DAY = {"ms": _DAY * 10**3, "us": _DAY * 10**6, "ns": _DAY * 10**9}
_TEXT_TYPES = (pl.String, pl.Binary, pl.Categorical, pl.Enum)


def typed_cells(
    source: Source, chosen: Selection, series: dict[int, pl.Series], held: int
) -> Cells:
    """`held` is the size of `series`."""
    texts = [column for column in series.values() if isinstance(column.dtype, _TEXT_TYPES)]
    # Repeats of a long text share their bytes until they are worked on.
    text_bytes = sum(map(_text_bytes, texts))
    source.limits.check_size(text_bytes, "Written out, the table's text")
    n_rows = len(next(iter(series.values()), ()))
    source.limits.reserve(held + reading_bytes(n_rows, len(series), len(texts), text_bytes))
    columns = {
        name: RawColumn(simplified(name, series[index]), index in chosen.unnamed)
        for index, name in chosen.names.items()
    }
    return Cells(columns, {}, chosen.notices)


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
        return simplified(name, column.ext.storage())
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
    if dtype.is_nested():
        raise InvalidInput(
            "nested_value",
            f"{quote(name)} has the type {str(dtype)[:80]}, but a cell holds one value. "
            "Flatten it into columns, or leave it out.",
            column=name,
        )
    return column.cast(pl.String)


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
