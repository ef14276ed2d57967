"""Everything that each cell of text could mean, before its column has a say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearfit.tables.values.dates import DATE, NO_VALUE, read_dates
from nearfit.tables.values.numbers import MEASURE, UNIT, plain_digits
from nearfit_core.base.arrays import AnyArray, BoolArray, FloatArray, IntArray

MARKERS = frozenset(["na", "n/a", "#n/a", "nan", "null", "?", ".", "-"])
# A call to polars costs as much as a thousand cells, so short columns are read together.
_BATCH_CELLS = 1 << 18

# In `Readings.notes`, besides the code point of a currency or percent sign.
NO_CENTURY, TOO_MANY_DIGITS, NOT_PLAIN = 1, 2, 3


class Kind(IntEnum):
    EMPTY = 0
    MARKER = 1  # NA
    WORD = 2
    MEASURE = 3  # 12 kg
    BOOLEAN = 4
    CODE = 5  # 007
    NUMBER = 6  # The same with either decimal mark.
    POINT = 7  # 1.5
    COMMA = 8  # 1,5
    POINT_OR_GROUP = 9  # 1.234
    COMMA_OR_GROUP = 10  # 1,234
    DATE = 11  # The same in either order.
    DAY_FIRST = 12
    MONTH_FIRST = 13
    EITHER_FIRST = 14


@dataclass(frozen=True)
class Readings:
    """Each [2, n] array has a row per convention: point and comma, or day and month first."""

    text: pl.Series  # Trimmed, and null where missing.
    kinds: AnyArray
    numbers: FloatArray  # NaN if not a number.
    wholes: IntArray  # An integer, a boolean or a moment, by kind; else NO_VALUE.
    notes: AnyArray

    @cached_property
    def counts(self) -> list[int]:
        return list(np.bincount(self.kinds, minlength=len(Kind)).tolist())

    def count(self, first: Kind, last: Kind | None = None) -> int:
        return sum(self.counts[first : (last or first) + 1])

    def among(self, first: Kind, last: Kind | None = None) -> BoolArray:
        return (self.kinds >= first.value) & (self.kinds <= (last or first).value)

    def part(self, start: int, length: int) -> Self:
        rows = slice(start, start + length)
        arrays = (self.kinds[rows], self.numbers[:, rows], self.wholes[:, rows], self.notes[rows])
        return type(self)(self.text.slice(start, length), *arrays)


def clean_text(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Trimmed, with accents composed, and null where empty or one of the `missing` words."""
    text = pl.first().str.strip_chars().str.strip_chars("\0\ufeff\u200b")
    cells = cells.to_frame().select(text).to_series()
    if cells.str.contains(r"[^\x00-\u02ff]").any():
        cells = cells.str.normalize("NFC")
    is_missing = pl.first() == ""
    if missing:
        is_missing |= pl.first().str.to_lowercase().is_in([word.lower() for word in missing])
    return cells.to_frame().select(pl.when(~is_missing).then(pl.first())).to_series()


def read_columns(
    columns: Sequence[tuple[pl.Series, BoolArray | None]], missing: Sequence[str]
) -> Iterator[Readings]:
    """For equally long columns of text, each with a mask of the cells that were numbers."""
    n_rows = len(columns[0][0]) if columns else 0
    step = max(1, _BATCH_CELLS // max(1, n_rows))
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        stacked = _read(clean_text(pl.concat([cells for cells, _ in batch], rechunk=True), missing))
        for index, (_, native) in enumerate(batch):
            readings = stacked.part(index * n_rows, n_rows)
            if native is not None:
                rows = native & readings.among(Kind.POINT, Kind.POINT_OR_GROUP)
                readings.kinds[rows] = Kind.NUMBER
                readings.numbers[1, rows], readings.wholes[1, rows] = (
                    readings.numbers[0, rows],
                    NO_VALUE,
                )
            yield readings


def _read(text: pl.Series) -> Readings:
    n = len(text)
    kinds = np.where(text.is_null().to_numpy(), np.uint8(Kind.EMPTY), np.uint8(Kind.WORD))
    numbers, wholes = np.full((2, n), np.nan), np.full((2, n), NO_VALUE)
    found = Readings(text, kinds, numbers, wholes, np.zeros(n, dtype=np.uint32))
    _read_plain_numbers(found)
    # The rest is slower, so each distinct spelling is read once.
    if len(rows := np.flatnonzero((kinds == Kind.WORD) | (kinds == Kind.POINT_OR_GROUP))):
        rest = text if len(rows) == n else text.gather(rows)
        distinct = rest.unique()
        codes = rest.cast(pl.Enum(distinct)).to_physical().to_numpy()
        spelled = _read_spellings(distinct)
        kinds[rows], found.notes[rows] = spelled.kinds[codes], spelled.notes[codes]
        if (spelled.kinds >= Kind.BOOLEAN).any():
            numbers[:, rows], wholes[:, rows] = spelled.numbers[:, codes], spelled.wholes[:, codes]
    return found


def _read_plain_numbers(found: Readings) -> None:
    values = found.text.cast(pl.Float64, strict=False).to_numpy()
    if not (is_plain := np.isfinite(values)).any():
        return
    text = pl.first()
    shape = found.text.to_frame().select(
        whole=text.cast(pl.Int64, strict=False).fill_null(NO_VALUE),
        has_point=text.str.contains(".", literal=True),
        is_group=text.str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"),
        is_code=text.str.contains(r"^0[0-9]+$"),
        is_long=text.str.contains(r"^[-+]?[0-9]{19,}$"),
    )
    wholes, has_point, is_group, is_code, is_long = (
        column.fill_null(False).to_numpy() if column.dtype == pl.Boolean else column.to_numpy()
        for column in shape
    )
    for kind, rows in (
        *((Kind.NUMBER, is_plain), (Kind.POINT, is_plain & has_point)),
        *((Kind.POINT_OR_GROUP, is_group), (Kind.CODE, is_plain & is_code)),
    ):
        np.copyto(found.kinds, kind.value, where=rows)
    np.copyto(found.numbers[0], values, where=is_plain)
    np.copyto(found.numbers[1], values, where=is_plain & ~has_point)
    found.wholes[:] = wholes
    found.notes[is_long & (wholes == NO_VALUE)] = TOO_MANY_DIGITS


def _read_spellings(distinct: pl.Series) -> Readings:
    n, text = len(distinct), pl.first()
    kinds, notes = np.full(n, Kind.WORD, dtype=np.uint8), np.zeros(n, dtype=np.uint32)
    numbers, wholes = np.full((2, n), np.nan), np.full((2, n), NO_VALUE)
    looks = distinct.to_frame().select(
        marker=text.str.contains("(?i)^(?:" + "|".join(map(pl.escape_regex, MARKERS)) + ")$"),
        true=text.str.contains("(?i)^true$"),
        false=text.str.contains("(?i)^false$"),
        measure=text.str.contains(MEASURE),
        number=text.str.contains(r"^[A-Z]{0,2}[^\p{L}:/]*[0-9](?:[eE][-+]?[0-9]+)?[^\p{L}:/]*$"),
        date=text.str.contains(DATE),
    )
    marker, true, false, measure, number, date = (column.to_numpy() for column in looks)
    kinds[marker], kinds[measure], kinds[true | false] = Kind.MARKER, Kind.MEASURE, Kind.BOOLEAN
    wholes[:, true], wholes[:, false] = 1, 0
    if len(rows := np.flatnonzero(number & ~date)):
        spelled = distinct.gather(rows)
        digits = spelled.to_frame().select(plain_digits(text, m).alias(m) for m in ".,")
        for index, column in enumerate(digits):
            values = column.cast(pl.Float64, strict=False).to_numpy()
            numbers[index, rows] = np.where(np.isfinite(values), values, np.nan)
            wholes[index, rows] = column.cast(pl.Int64, strict=False).fill_null(NO_VALUE).to_numpy()
        point, comma = numbers[:, rows]
        has_comma = spelled.str.contains(",", literal=True).to_numpy()
        kinds[rows] = np.select(
            [np.isnan(point) & np.isnan(comma), point == comma, np.isnan(comma), np.isnan(point)],
            [kinds[rows], Kind.NUMBER, Kind.POINT, Kind.COMMA],
            np.where(has_comma, Kind.COMMA_OR_GROUP, Kind.POINT_OR_GROUP),
        )
        notes[rows] = NOT_PLAIN
        units = spelled.str.extract(UNIT, 0)
        for unit in units.drop_nulls().unique():
            notes[rows[(units == unit).fill_null(False).to_numpy()]] = ord(unit)
    if len(rows := np.flatnonzero(date)):
        wholes[:, rows], is_short = read_dates(distinct.gather(rows))
        day_first, month_first = wholes[:, rows]
        not_day, not_month = day_first == NO_VALUE, month_first == NO_VALUE
        kinds[rows] = np.select(
            [not_day & not_month, day_first == month_first, not_month, not_day],
            [Kind.WORD, Kind.DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST],
            Kind.EITHER_FIRST,
        )
        notes[rows[is_short]] = NO_CENTURY
    return Readings(distinct, kinds, numbers, wholes, notes)
