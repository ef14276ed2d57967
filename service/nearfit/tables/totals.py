"""Rows that add up the others, which would pass for the largest observation."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from nearfit.tables.description import Description
from nearfit.tables.sources.cells import Cells, RawColumn
from nearfit.tables.sources.surroundings import CLOSING_TOTAL, TAIL_ROWS, TOTAL
from nearfit.tables.values.casting import type_of
from nearfit.tables.values.columns import unread_text
from nearfit.tables.values.readings import read_columns
from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import Notice, count_of, listed_rows, quote

LEAST_TELLING_SUM = 20
# A published total is often that of the values before they were rounded.
ROUNDING = 2e-3


def without_totals(cells: Cells) -> Cells:
    """Drop a closing row that calls itself a total and holds a column's sum. Warn of others."""
    texts = [c.cells for c in cells.columns.values() if type_of(c.cells) == "text"]
    if cells.n_rows < 2 or not texts:
        return cells
    row = _last_full_row({name: column.cells for name, column in cells.columns.items()})
    labels = pl.Series([text[row] for text in texts], dtype=pl.String)
    labels = labels.filter(labels.str.contains(CLOSING_TOTAL))
    rows = texts[0].str.contains(TOTAL).arg_true().to_list()
    notices = cells.notices
    if len(labels) and row > 1 and _holds_a_sum(cells, row):
        n_notes = cells.n_rows - row - 1
        notes = f", and the {count_of(n_notes, 'note')} under it" * bool(n_notes)
        detail = f"Left out the row {quote(labels[0])}, which sums the rows above it{notes}."
        notices = [n for n in notices if n.code != "possible_footer" or not n_notes]
        notices.append(Notice("total_row", detail))
        cells = replace(cells, columns={name: _head(c, row) for name, c in cells.columns.items()})
        rows = [above for above in rows if above < row]
    elif len(labels):
        rows = sorted({*rows, row})
    if rows:
        label = labels[0] if rows[0] == row and len(labels) else texts[0][rows[0]]
        detail = (
            f"Row {rows[0]} says {quote(label)} and was kept. If it is not data, remove it, "
            "or end the table above it with last_row."
        )
        notices = [*notices, Notice("total_row", detail, rows=listed_rows(rows))]
    return replace(cells, notices=notices)


def unnamed_total(frame: pl.DataFrame, description: Description) -> list[Notice]:
    """A last row that holds the sums, whatever it calls itself."""
    if frame.height < 4:
        return []
    row = _last_full_row(dict(zip(frame.columns, frame, strict=True)))
    last = dict(zip(frame.columns, frame.row(row), strict=True))
    sums = {c.name: c.mean * (frame.height - c.n_missing) for c in description.columns if c.mean}
    n_held = sum(math.isclose(2 * (last[name] or 0), s, rel_tol=1e-4) for name, s in sums.items())
    are_most = 2 * n_held > len(sums) and n_held >= (1 if None in last.values() else 2)
    if not are_most and not any(
        _is_no_chance(frame[name], row, total) for name, total in sums.items()
    ):
        return []
    detail = (
        f"Row {row} holds the sums of the rows above it, and was kept. If it is not data, "
        "remove it, or end the table above it with last_row."
    )
    return [Notice("total_row", detail, rows=(row,))]


def _is_no_chance(values: pl.Series, row: int, total: float) -> bool:
    """Small counts, a few values or values of both signs often add up to the next by chance."""
    before, last = values[row - 1] or 0, values[row] or 0
    if last < LEAST_TELLING_SUM or not math.isclose(2 * last, total, rel_tol=ROUNDING):
        return False
    doubles = math.isclose(2 * before, last, rel_tol=0.01)  # As 1, 2, 4, 8 does.
    return not doubles and not (values < 0).any() and (values > 0).sum() > 3


def _last_full_row(columns: dict[str, pl.Series]) -> int:
    """The last with more than one cell, which a note under the table has not."""
    tail = pl.DataFrame({name: cells.tail(TAIL_ROWS) for name, cells in columns.items()})
    n_filled = tail.cast(pl.String).fill_null("").to_numpy().astype(bool).sum(axis=1)
    full = np.flatnonzero(n_filled > 1)
    n_rows = len(next(iter(columns.values())))
    return n_rows - 1 - (tail.height - 1 - int(full[-1]) if len(full) else 0)


def _head(column: RawColumn, n_rows: int) -> RawColumn:
    native = None if column.native is None else column.native[:n_rows]
    return replace(column, cells=column.cells.head(n_rows), native=native)


def _holds_a_sum(cells: Cells, row: int) -> bool:
    texts = [unread_text(_head(column, row + 1), ()) for column in cells.columns.values()]
    return any(_ends_in_sum(values) for r in read_columns(texts, ()) for values in r.numbers)


def _ends_in_sum(values: FloatArray) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1])
        return bool(total != 0 and abs(values[-1] - total) <= 1e-4 * abs(total))
