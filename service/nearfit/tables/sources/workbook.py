"""A sheet of an xlsx workbook to cells, which are then read as a text file's would be."""

import fastexcel
import numpy as np

from nearfit.tables.names import find_column
from nearfit.tables.options import bad_option
from nearfit.tables.sources.cells import Cells, RawColumn, Source, no_rows, select
from nearfit.tables.sources.damage import blaming_the_file
from nearfit.tables.sources.layout import SAMPLE_ROWS, find_start
from nearfit.tables.sources.sheet_grid import Grid
from nearfit.tables.sources.sheet_xml import SheetXml
from nearfit.tables.sources.surroundings import (
    TAIL_ROWS,
    kept_below,
    possible_footer,
    skipped_above,
    starts_afresh,
)
from nearfit.tables.sources.workbook_size import inflate, measure
from nearfit_core.base.arrays import IntArray
from nearfit_core.base.errors import Notice, count_of, quote, quote_all

_SHEET_ROWS = 1 << 20


def read_workbook(source: Source) -> Cells:
    parts, for_model = inflate(source.data, source.limits), source.expected.for_model
    size = measure(parts, source.limits)
    source.limits.reserve(450 * size.n_cells + 4 * size.n_bytes)
    with blaming_the_file():
        book = fastexcel.read_excel(source.data)
    sheet, notices = _choose_sheet(book, source)
    xml = SheetXml.of(parts, book.sheet_names.index(sheet))
    grid = Grid.load(book, sheet, xml)
    if size.errors:
        detail = f"The workbook has cells with {quote_all(size.errors)}; they read as missing."
        notices.append(Notice("error_cells", detail))
    if len(uncomputed := xml.uncomputed()):
        detail = (
            f"The sheet has {count_of(len(uncomputed), 'formula')} with no saved result, first in "
            f"{uncomputed[0][:20]}; they read as missing or 0. Open the workbook in a spreadsheet "
            "and save it again."
        )
        notices.append(Notice("uncomputed_formulas", detail))

    given = source.options.header_row
    lines = np.flatnonzero(grid.is_filled[:, : source.options.last_row].any(axis=0))
    rows = grid.rows(lines[lines >= (given - 1 if isinstance(given, int) else 0)][:SAMPLE_ROWS])
    start = find_start(rows, source)
    top = start.row.line - (not start.is_header)
    if not len(filled := lines[lines >= top]):
        raise no_rows()
    notices += [*start.notices, *skipped_above(rows, start)]
    notices += _below_the_table(grid, filled, start.header, for_model)
    body = filled
    if for_model:
        is_first = not start.is_header and not grid.is_filled[:, :top].any()
        # A sheet does not store the empty rows at its end, so only last_row can tell of them.
        end = min(source.options.last_row or filled[-1] + 1, _SHEET_ROWS)
        source.limits.reserve(450 * max(size.n_cells, end * len(start.header)) + 4 * size.n_bytes)
        grid, body = grid.down_to(end), np.arange(0 if is_first else top, end)

    first, last = xml.merges()
    inside = (first[1] >= top) & (first[1] <= filled[-1])
    origins = grid.origins(first[:, inside], last[:, inside])[:, body]
    if n_merges := int(((last[1] >= start.row.line - 1) & (first[1] <= filled[-1])).sum()):
        detail = (
            f"The table has {count_of(n_merges, 'merged range')}. Each gives its value to all its "
            "rows of data, in its first column only. If that is wrong, unmerge the cells."
        )
        notices.append(Notice("merged_cells", detail))
    empty = np.flatnonzero(~grid.is_filled[:, body].any(axis=1))
    chosen, columns = select(source, start.header, set(empty)), {}
    for index, name in chosen.names.items():
        text = grid.text.gather(index * grid.is_filled.shape[1] + origins[index])
        is_number = grid.is_number[index, origins[index]]
        columns[name] = RawColumn(text, index in chosen.unnamed, is_number)
        if grid.is_duration[index, body].any():
            detail = (
                f"{quote(name)} holds durations, which are read as numbers of seconds. These are "
                "cells formatted as [h]:mm, or as h:mm if one is outside 0:00 to 23:59."
            )
            notices.append(Notice("duration_as_seconds", detail, name))
    read_as = {"sheet": sheet, "header_row": start.header_row}
    return Cells(columns, read_as, notices + chosen.notices, np.flatnonzero(~np.isin(body, filled)))


def _below_the_table(
    grid: Grid, lines: IntArray, header: list[str], for_model: bool
) -> list[Notice]:
    after_gaps = lines[1:][np.diff(lines) > 1]
    of_text = after_gaps[~grid.is_number[:, after_gaps].any(axis=0)]
    for row in grid.rows(np.concatenate([of_text[:1], after_gaps[-1:]])):
        if starts_afresh(row, header):
            return [possible_footer(row, row.line)]
    return kept_below(grid.rows(lines[-TAIL_ROWS:]), header, for_model, lambda row: row.line)


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, list[Notice]]:
    """The one named or numbered, else the first that is more than a few notes."""
    names, given = book.sheet_names, source.options.sheet
    if given is not None:
        if found := find_column(given, names):
            return found[0], []
        if given in (numbers := [str(index + 1) for index in range(len(names))]):
            return names[numbers.index(given)], []
        raise bad_option("sheet", given, f"one of {quote_all(names)}, or its number from 1")
    if len(names) == 1:
        return names[0], []
    shapes = {}
    for name in names:
        with blaming_the_file():
            sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if sheet.visible == "visible" and sheet.height > 1:
            shapes[name] = (sheet.width, sheet.width * sheet.height)
    tables = {name: size for name, (width, size) in shapes.items() if width > 1}
    tables = tables or {name: size for name, (_, size) in shapes.items()}
    if not tables:
        raise no_rows()
    largest = max(tables.values())
    chosen = next(name for name, size in tables.items() if 10 * size >= largest)
    if not (others := [name for name in tables if name != chosen]):
        return chosen, []
    detail = f"Read the sheet {quote(chosen)}, not {quote_all(others)}. Set sheet to choose."
    return chosen, [Notice("other_sheets", detail)]
