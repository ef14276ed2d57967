"""Things that read without fault, but would quietly spoil a model."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from nearfit.tables.description import ColumnSummary
from nearfit.tables.values.casting import as_text
from nearfit.tables.values.dates import NO_VALUE, read_short_dates
from nearfit_core.base.errors import Notice, quote

_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datum|fecha|day|time|when)(?![a-z])|[ _](on|at)$)|Date"
)
_PERIOD_NAME = re.compile(r"month|period|yyyymm|^ym$", re.IGNORECASE)
_SURE_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|fecha))$|[a-z]Date$")
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{6})?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# Jan-24 may be a month or a day, and a week has no one date.
_OTHER_DATE = rf"(?i)^({_MONTH}[-/ ]\d\d|\d\d?[-/ ]{_MONTH}|\d{{4}}-?W\d\d)$"
_DATES_JUDGED = 1000
_SERIAL_DAYS = (18_264, 73_051)  # 1950 to 2100, as a spreadsheet counts.
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def possible_dates(column: ColumnSummary, values: pl.Series) -> list[Notice]:
    """2024-01 and 20240131 may as well be codes, so they are dates only when asked for."""
    if column.mixed or not _looks_like_a_date(column):
        return []
    sample = as_text(values.drop_nulls().head(_DATES_JUDGED))
    if (read_short_dates(sample) != NO_VALUE).mean() >= 0.9:
        way_out = f"To read it as one, set type={column.name[:80]}:date."
    elif _SURE_DATE_NAME.search(column.name) or sample.str.contains(_OTHER_DATE).all():
        way_out = "To use it as one, write it as 2024-01-31."
    else:
        return []
    detail = (
        f"{quote(column.name)} is read as {column.type}, but {quote(sample[0])} could be a date."
    )
    return [Notice("possible_dates", f"{detail} {way_out}", column.name)]


def _looks_like_a_date(column: ColumnSummary) -> bool:
    """By one value, which spares most columns a reading."""
    value = column.levels[0][0] if column.levels else str(column.maximum).removesuffix(".0")
    if re.fullmatch(r"\d{6,14}", value):
        is_named = _DATE_NAME.search(column.name) or _PERIOD_NAME.search(column.name)
        return len(value) in (6, 8, 12, 14) if is_named else bool(_COMPACT_DATE.fullmatch(value))
    if column.type != "text" or len(value) > 40 or not re.search(r"\d\d", value):
        return False
    has_year = re.search(r"(?<!\d)(1[5-9]|2\d)\d\d(\d{4}T|(?!\d))", value)
    return bool(has_year or re.match(_OTHER_DATE, value) or _SURE_DATE_NAME.search(column.name))


def serial_dates(column: ColumnSummary) -> list[Notice]:
    """A spreadsheet saves a date that has lost its format as a count of days."""
    if column.minimum is None or column.maximum is None or not _DATE_NAME.search(column.name):
        return []
    if column.minimum < _SERIAL_DAYS[0] or column.maximum > _SERIAL_DAYS[1]:
        return []
    detail = (
        f"{quote(column.name)} is read as numbers, but {column.minimum:g} could be a spreadsheet's "
        "count of days. If these are dates, format the cells as dates and save the file again."
    )
    return [Notice("possible_serial_dates", detail, column.name)]


def similar_categories(name: str, levels: Iterable[str]) -> list[Notice]:
    """Levels that differ only by case, by the style of their characters or by a full stop."""
    seen: dict[str, str] = {}
    for level in sorted(levels):
        plain = (
            level if level.isascii() else unicodedata.normalize("NFKC", level).translate(_STRAIGHT)
        )
        if (
            first := seen.setdefault(" ".join(plain.casefold().split()).rstrip("."), level)
        ) != level:
            detail = (
                f"{quote(name)} has both {quote(first)} and {quote(level)}, which differ only by "
                "case or punctuation and are kept apart. If they are one, spell them alike."
            )
            return [Notice("similar_categories", detail, name)]
    return []
