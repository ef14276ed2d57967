"""A mixed column, which is stored as text, as what most of its cells are."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from nearfit.tables.description import ColumnSummary
from nearfit.tables.options import ReadOptions
from nearfit.tables.values.casting import cast_readings
from nearfit.tables.values.conventions import Conventions
from nearfit.tables.values.readings import read_columns
from nearfit_core.base.errors import Notice, quote
from nearfit_core.design.frame import ColumnType

# A stored description has only the upload's sentence to say it.
_MOSTLY = re.compile(r"is mostly (numbers|dates|true or false), but is read as text because of ")
_TYPES: dict[str, ColumnType] = {"numbers": "number", "dates": "date", "true or false": "boolean"}


def type_of_most(column: ColumnSummary) -> ColumnType:
    found = _MOSTLY.search(column.mixed or "")
    return _TYPES[found[1]] if found else column.type


def strays_notice(column: ColumnSummary) -> Notice:
    _, noun, rest = _MOSTLY.split(column.mixed or "", maxsplit=1)
    detail = (
        f"{quote(column.name)} is mostly {noun}, so the rest count as missing "
        f"({rest.partition(', first in row')[0]}). If they are categories, list it in categorical."
    )
    return Notice("mixed_column", detail, column.name)


def without_strays(cells: pl.Series, wanted: ColumnType, read_as: Mapping[str, Any]) -> pl.Series:
    """Null where a cell is not of that type, by the decimal mark and date order of its table."""
    (readings,) = read_columns([(cells, None)], ())
    conventions = Conventions(ReadOptions(), {"delimiter": read_as.get("delimiter")}, read_as)
    choice = 0
    if convention := conventions.of_type(wanted):
        convention.observe(readings)
        if (shown := convention.of_column(readings)) is None:
            shown = conventions.fallback(convention, readings)
        choice = shown or 0
    return cast_readings(readings, wanted, choice, short_dates=False).values.alias(cells.name)
