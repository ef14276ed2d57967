"""Each column's type, decided from all its cells, and what a user should know about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nearfit.tables.sources.cells import RawColumn
from nearfit.tables.values.casting import (
    NOUNS,
    are_integers,
    as_text,
    cast_readings,
    fits,
    type_of,
    without_missing,
)
from nearfit.tables.values.conventions import Conventions
from nearfit.tables.values.numbers import thousands_mark
from nearfit.tables.values.readings import (
    NO_CENTURY,
    NOT_PLAIN,
    TOO_MANY_DIGITS,
    Kind,
    Readings,
    read_columns,
)
from nearfit.tables.values.spellings import (
    LARGEST_EXACT,
    Spellings,
    has_native_fractions,
    padded_spellings,
    rounded_wholes,
    spelled_twice,
    spellings_of,
)
from nearfit_core.base.arrays import BoolArray, IntArray
from nearfit_core.base.errors import InvalidInput, Notice, count_of, listed_rows, quote, quote_all
from nearfit_core.design.frame import ColumnType

MOST_HEADER_ROWS = 12
_FAMILIES: dict[ColumnType, tuple[Kind, Kind]] = {
    "number": (Kind.CODE, Kind.COMMA_OR_GROUP),
    "date": (Kind.DATE, Kind.EITHER_FIRST),
    "boolean": (Kind.BOOLEAN, Kind.BOOLEAN),
}
_NOTES = {
    NO_CENTURY: ("two_digit_year", "the year is taken to come last, and to be 1969 to 2068"),
    TOO_MANY_DIGITS: ("digits_lost", "it keeps 15 digits; for an identifier, set type={name}:text"),
    ord("%"): ("percent_as_fraction", "a percentage is read as a fraction, so 12% is 0.12"),
}


def unread_text(column: RawColumn, missing: tuple[str, ...]) -> tuple[pl.Series, BoolArray | None]:
    """Any column as text to read, with the mask of the cells that were numbers."""
    if type_of(column.cells) == "text":
        return column.cells, column.native
    return as_text(without_missing(column.cells, missing)), np.ones(len(column.cells), dtype=bool)


@dataclass
class Typist:
    """Types the columns of one table."""

    conventions: Conventions
    # Types that must hold. Those in `widening` may turn from integer to number.
    wanted: Mapping[str, ColumnType]
    widening: frozenset[str] = frozenset()
    notices: list[Notice] = field(default_factory=list)
    thousands: str | None = None
    spellings: dict[str, Spellings] = field(default_factory=dict)

    def type_all(self, columns: Mapping[str, RawColumn]) -> dict[str, pl.Series]:
        missing, typed = self.conventions.missing, dict[str, pl.Series]()
        for name, column in columns.items():
            wanted = self.wanted.get(name) or type_of(column.cells)
            if name in self.widening and type_of(column.cells) == "number":
                wanted = "number"
            values = without_missing(column.cells, missing)
            widens = type_of(values) == "integer" and wanted == "number"
            may_round = widens and not values.is_between(-LARGEST_EXACT, LARGEST_EXACT).all()
            if fits(values, wanted) and values.null_count() < len(values) and not may_round:
                typed[name] = values.cast(pl.Float64) if wanted == "number" else values
                if wanted == "number" and column.least_decimals is not None:
                    self.spellings[name] = padded_spellings(values, column.least_decimals)
        unread = [name for name in columns if name not in typed]
        texts = [unread_text(columns[name], missing) for name in unread]
        waiting = []  # For what the other columns show.
        for name, readings in zip(unread, read_columns(texts, missing), strict=True):
            kind = self.wanted.get(name) or _likely_type(readings)
            if convention := self.conventions.of_type(kind):
                convention.observe(readings)
            if convention and convention.is_in_doubt(readings):
                waiting.append((name, readings, kind))
            else:
                typed[name] = self._type(name, readings, kind)
        for name, readings, kind in waiting:
            typed[name] = self._type(name, readings, kind)
        for name, (text, native) in zip(unread, texts, strict=True):
            if native is not None and native.any():  # The file itself kept no spelling.
                self.spellings.pop(name, None)
            if self.wanted.get(name) == "text" and has_native_fractions(text, native):
                detail = (
                    f"{quote(name)} is text, but the file holds numbers in it, in which 3.1 and "
                    "3.10 are one. If their spelling matters, save them as text (in JSON, quoted)."
                )
                self.notices.append(Notice("spelling_lost", detail, name))
        return {name: typed[name].alias(name) for name in columns}

    def _type(self, name: str, readings: Readings, kind: ColumnType) -> pl.Series:
        if kind == "text":
            return self._text(name, readings)
        choice = self._choose(name, readings, kind)
        is_free = name not in self.wanted
        if (is_free and kind == "number") or name in self.widening:
            has_numbers = readings.count(*_FAMILIES["number"]) > 0 or not is_free
            kind = "integer" if has_numbers and are_integers(readings, choice) else "number"
        cast = cast_readings(readings, kind, choice, short_dates=not is_free)
        strays = cast.strays
        if kind in ("number", "integer") and readings.notes.any():
            strays = np.union1d(strays, _in_other_units(readings))
        if is_free and readings.count(Kind.CODE):
            if kind == "integer":
                return self._text(name, readings)
            strays = np.union1d(strays, np.flatnonzero(readings.among(Kind.CODE)))
        if len(strays):
            if not is_free:
                raise _mismatch(name, readings, kind, strays)
            return self._mixed(name, readings, kind, strays)
        if kind == "number":
            readings.notes[rounded_wholes(readings.text, cast.values)] = TOO_MANY_DIGITS
        self._remark(name, readings, kind, choice)
        if kind == "number":
            self.spellings[name] = spellings_of(readings.text, cast.values)
            self.notices += spelled_twice(name, readings.text, cast.values) if is_free else []
        return without_missing(cast.values, self.conventions.missing)

    def _choose(self, name: str, readings: Readings, kind: ColumnType) -> int:
        if (convention := self.conventions.of_type(kind)) is None:
            return 0
        if not convention.is_in_doubt(readings):
            return convention.of_column(readings) or 0
        if (choice := self.conventions.fallback(convention, readings)) is not None:
            return choice
        row = int(np.argmax(readings.among(*convention.doubtful)))
        raise InvalidInput(
            convention.code,
            f"Row {row} has {quote(readings.text[row])} in {quote(name)}, which "
            f"{convention.question}. To keep the column as text, set type={name[:80]}:text.",
            row=row,
            column=name,
        )

    def _remark(self, name: str, readings: Readings, kind: ColumnType, choice: int) -> None:
        if kind in ("number", "integer") and not self.thousands and readings.notes.any():
            self.thousands = thousands_mark(readings.text, ".,"[choice])
        for note, (code, meaning) in _NOTES.items() if readings.notes.any() else ():
            if len(rows := np.flatnonzero(readings.notes == note)):
                shown = f"Row {rows[0]} has {quote(readings.text[int(rows[0])])} in {quote(name)}"
                detail = f"{shown}: {meaning.format(name=name[:80])}."
                self.notices.append(Notice(code, detail, name, listed_rows(rows)))

    def _mixed(self, name: str, readings: Readings, kind: ColumnType, rows: IntArray) -> pl.Series:
        words = readings.text.gather(rows).unique(maintain_order=True)
        n_present = readings.count(Kind.WORD, Kind.EITHER_FIRST)
        if len(words) > 5 and 5 * len(rows) > n_present:
            return self._text(name, readings)
        noun = {"date": "dates", "boolean": "true or false"}.get(kind, "numbers")
        detail = (
            f"{quote(name)} is mostly {noun}, but is read as text because of "
            f"{count_of(len(rows), 'cell')}: {quote_all(words.head(9).to_list(), 8)}, first in row "
            f"{rows[0]}. Mend them, or upload with missing={words[0][:80]} to make them missing; "
            "if these are categories, list the column in categorical."
        )
        if rows[-1] < MOST_HEADER_ROWS and 2 * len(rows) > rows[-1]:
            detail += " If the first rows hold units or more names, remove them or set header_row."
        self.notices.append(Notice("mixed_column", detail, name, listed_rows(rows)))
        return readings.text

    def _text(self, name: str, readings: Readings) -> pl.Series:
        if readings.count(Kind.MARKER):
            rows = np.flatnonzero(readings.among(Kind.MARKER))
            word = readings.text[int(rows[0])]
            detail = (
                f"{quote(name)} is text, so {quote(word)} is kept as a value. "
                f"If it means missing, upload with missing={word}."
            )
            self.notices.append(Notice("possible_missing_marker", detail, name, listed_rows(rows)))
        n_measures = readings.count(Kind.MEASURE)
        if name not in self.wanted and 2 * n_measures > readings.count(
            Kind.WORD, Kind.EITHER_FIRST
        ):
            example = readings.text[int(np.argmax(readings.among(Kind.MEASURE)))]
            detail = (
                f"{quote(name)} is text, because cells such as {quote(example)} have a unit. "
                "To use them as numbers, move the unit to the header."
            )
            self.notices.append(Notice("numbers_with_units", detail, name))
        return readings.text


def _likely_type(readings: Readings) -> ColumnType:
    """That of at least half the cells. A column with no value is of numbers."""
    n_present = readings.count(Kind.WORD, Kind.EITHER_FIRST)
    likely = (kind for kind, span in _FAMILIES.items() if 2 * readings.count(*span) >= n_present)
    return next(likely, "text")


def _in_other_units(readings: Readings) -> IntArray:
    """Euros among dollars, or a bare number among percentages."""
    rows = np.flatnonzero(readings.among(*_FAMILIES["number"]))
    units = np.where(readings.notes[rows] > NOT_PLAIN, readings.notes[rows], 0)
    counted = units != 0 if ord("%") not in units else units >= 0
    distinct, counts = np.unique(units[counted], return_counts=True)
    return rows[counted & (units != distinct[np.argmax(counts)])] if len(counts) else rows[:0]


def _mismatch(name: str, readings: Readings, kind: ColumnType, rows: IntArray) -> InvalidInput:
    row = int(rows[0])
    word = readings.text[row]
    return InvalidInput(
        "type_mismatch",
        f"Row {row} has {quote(word)} in {quote(name)}, which must be {NOUNS[kind]} like the rest "
        f"of the column. Mend it, or add missing={word[:80]} to make it missing.",
        row=row,
        column=name,
    )
