"""More rows for a dataset, read with its types and without its rows."""

from dataclasses import replace

import polars as pl

from nearfit.tables.description import Description, Table, merge
from nearfit.tables.names import Names
from nearfit.tables.options import ReadOptions, TableLimits
from nearfit.tables.quality_checks import similar_categories
from nearfit.tables.reading import given_types, typed_table
from nearfit.tables.sources import read_cells
from nearfit.tables.sources.cells import Expected
from nearfit.tables.totals import without_totals
from nearfit.tables.values.casting import DTYPES
from nearfit.tables.values.columns import Typist
from nearfit.tables.values.conventions import Conventions
from nearfit.tables.values.spellings import LARGEST_EXACT
from nearfit_core.base.errors import InvalidInput, Notice, merge_notices, quote, quote_all


def read_appended(
    data: bytes, options: ReadOptions, limits: TableLimits, onto: Description
) -> Table:
    """The frame has the new rows only; the description is that of old and new together."""
    options = options.checked()
    known = {column.name: column for column in onto.columns}
    # An empty column is of numbers only for want of anything better.
    held = {
        name: column.type
        for name, column in known.items()
        if column.n_missing < onto.n_rows or column.type != "number"
    }
    given, notices = given_types(options, known)
    for name, kind in given.items():
        if held.get(name, kind) != kind and (held[name], kind) != ("integer", "number"):
            detail = (
                f"type makes {quote(name)} {kind}, but in the dataset it is {held[name]}. "
                "To change a type, upload the whole dataset again."
            )
            raise InvalidInput("type_mismatch", detail, column=name)
    wanted = held | given
    as_text = [name for name, kind in wanted.items() if kind == "text"]
    expected = Expected(list(known), as_text, decimal=onto.read_as.get("decimal"))
    cells = without_totals(read_cells(data, options, limits, expected))

    sent, matched = Names(cells.columns).require(list(known))
    if extra := sorted(cells.columns.keys() - sent):
        detail = f"The dataset has no column {quote_all(extra)}. Append the same columns only."
        raise InvalidInput("unknown_column", detail, column=extra[0])
    columns = {name: cells.columns[key] for name, key in zip(known, sent, strict=True)}
    widening = frozenset(name for name in held.keys() - given if held[name] == "integer")
    conventions = Conventions(options, cells.read_as, onto.read_as)
    new = typed_table(
        replace(cells, columns=columns), Typist(conventions, wanted, widening, notices + matched)
    )
    whole = merge(onto, new.description)
    notices = new.notices
    for old, added in zip(onto.columns, new.description.columns, strict=True):
        if not old.mixed and not (levels := dict(old.levels)).keys() >= dict(added.levels).keys():
            notices += similar_categories(old.name, levels | dict(added.levels))
        largest = max(abs(old.minimum or 0), abs(old.maximum or 0))
        if (old.type, added.type) == ("integer", "number") and largest > LARGEST_EXACT:
            detail = (
                f"The new rows turn {quote(old.name)} from whole numbers into numbers, which keep "
                f"15 digits, and it held some of {len(str(largest))}. For an identifier, upload "
                f"the whole dataset again with type={old.name[:80]}:text."
            )
            notices.append(Notice("digits_lost", detail, old.name))
    notices += [
        Notice("spelling_lost", now.respelled, now.name)
        for old, now in zip(onto.columns, whole.columns, strict=True)
        if now.respelled and now.spellings and not old.respelled
    ]
    return Table(new.frame, whole, merge_notices(notices))


def conform(frame: pl.DataFrame, description: Description) -> pl.DataFrame:
    """An older part of a dataset, or some of its columns, in the types the dataset has grown to."""
    dtypes = {column.name: DTYPES[column.type] for column in description.columns}
    if all(dtype == dtypes[name] for name, dtype in frame.schema.items()):
        return frame
    return pl.DataFrame({values.name: _as(values, dtypes[values.name]) for values in frame})


def _as(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    is_empty = values.null_count() == len(values)
    return pl.Series(dtype=dtype).clear(len(values)) if is_empty else values.cast(dtype)
