"""An upload as a typed table."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from nearfit.tables.description import Table, describe
from nearfit.tables.names import Names
from nearfit.tables.options import ReadOptions, TableLimits
from nearfit.tables.quality_checks import possible_dates, serial_dates, similar_categories
from nearfit.tables.sources import read_cells
from nearfit.tables.sources.cells import Cells, Expected
from nearfit.tables.totals import unnamed_total, without_totals
from nearfit.tables.values.columns import Typist
from nearfit.tables.values.conventions import Conventions
from nearfit.tables.values.spellings import are_few
from nearfit_core.base.errors import InvalidInput, Notice, nearest_name, quote
from nearfit_core.design.frame import ColumnType

# Above this many distinct values, text is not a set of categories.
_MOST_LEVELS_COMPARED = 10_000


def read_table(data: bytes, options: ReadOptions, limits: TableLimits) -> Table:
    options = options.checked()
    as_text = [name for name, kind in options.column_types().items() if kind == "text"]
    cells = without_totals(read_cells(data, options, limits, Expected(as_text=as_text)))
    wanted, notices = given_types(options, cells.columns)
    return typed_table(
        cells, Typist(Conventions(options, cells.read_as, {}), wanted, notices=notices)
    )


def given_types(
    options: ReadOptions, columns: Mapping[str, Any]
) -> tuple[dict[str, ColumnType], list[Notice]]:
    names, types, notices = Names(columns), {}, []
    for name, kind in options.column_types().items():
        if (found := names.find(name)) is None:
            raise InvalidInput(
                "unknown_column",
                f"type names {quote(name)}, which the table does not have. "
                f"The nearest column is {quote(nearest_name(name, columns))}.",
                column=name,
            )
        types[found[0]] = kind
        notices += [found[1]] if found[1] else []
    return types, notices


def typed_table(cells: Cells, typist: Typist) -> Table:
    # In one piece, a column of numbers reaches the core without a copy.
    frame = pl.DataFrame(typist.type_all(cells.columns)).rechunk()
    read_as, notices = dict(cells.read_as), [*cells.notices, *typist.notices]
    for convention in (typist.conventions.decimal, typist.conventions.date_order):
        read_as.pop(convention.option, None)
        if (choice := convention.of_table()) is not None:
            read_as[convention.option] = convention.choices[choice]
        elif convention.shown:
            detail = (
                f"Some columns were read with {convention.option} {quote(convention.choices[0])} "
                f"and others with {quote(convention.choices[1])}, as their cells demand. "
                f"If that is wrong, set {convention.option} or type."
            )
            notices.append(Notice("mixed_conventions", detail))
    if typist.thousands:
        read_as["thousands"] = typist.thousands
    if typist.conventions.missing:
        read_as["missing"] = list(typist.conventions.missing)
    unnamed = {name for name, column in cells.columns.items() if column.unnamed}
    float32 = {name for name, column in cells.columns.items() if column.is_float32}
    description = describe(frame, read_as, unnamed, notices, float32, typist.spellings)
    if not any(notice.code == "total_row" for notice in notices):
        notices += unnamed_total(frame, description)
    for column, values in zip(description.columns, frame, strict=True):
        if column.name not in typist.wanted:
            notices += serial_dates(column) + possible_dates(column, values)
        if column.type == "text" and not column.mixed:
            if column.has_every_level:
                notices += similar_categories(column.name, dict(column.levels))
            elif 0 < (column.n_distinct or 0) <= _MOST_LEVELS_COMPARED:
                notices += similar_categories(column.name, filter(None, values.unique().to_list()))
    # Among many values, 9.4 beside 9.40 is only untidy, until a fit takes them for levels.
    respelled = (column.name for column in description.columns if column.respelled)
    untidy = {("spelling_lost", name) for name in respelled if not are_few(frame[name])}
    return Table(frame, description, [n for n in notices if (n.code, n.column) not in untidy])
