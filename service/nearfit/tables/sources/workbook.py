"""A sheet of an xlsx workbook to cells, which are then read as a text file's would be."""

from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from nearfit.tables.names import find_column
from nearfit.tables.options import bad_option
from nearfit.tables.sources.cells import Cells, RawColumn, Source, no_rows, select
from nearfit.tables.sources.delimited import blank_rows_notice
from nearfit.tables.sources.layout import SAMPLE_ROWS, Row, find_start
from nearfit.tables.sources.workbook_size import measure
from nearfit_core.base.arrays import BoolArray
from nearfit_core.base.errors import Notice, quote, quote_all


def read_workbook(source: Source) -> Cells:
    size = measure(source.data, source.limits)
    source.limits.reserve(400 * size.n_cells + 3 * size.n_bytes)
    book = fastexcel.read_excel(source.data)
    sheet, notices = _choose_sheet(book, source)
    text, native, filled = _load(book, sheet)
    width, height = filled.shape
    columns = [text.slice(index * height, height) for index in range(width)]

    given = source.options.header_row
    lines = np.flatnonzero(filled[:, : source.options.last_row].any(axis=0))
    sampled = lines[lines >= (given - 1 if isinstance(given, int) else 0)][:SAMPLE_ROWS]
    places = sampled[:, None] + height * np.arange(width)
    cells = text.gather(places.ravel()).fill_null("").to_list()
    rows = [Row(int(at) + 1, cells[i * width : (i + 1) * width]) for i, at in enumerate(sampled)]
    start = find_start(rows, source)

    body = lines[lines >= start.row.line - (not start.is_header)]
    if not len(body):
        raise no_rows()
    if source.expected.for_model and (n_blank := body[-1] + 1 - body[0] - len(body)):
        if width == 1:
            body = np.arange(body[0], body[-1] + 1)
        else:
            notices.append(blank_rows_notice(int(n_blank)))
    if size.errors:
        detail = f"The workbook has cells with {quote_all(size.errors)}; they read as missing."
        notices.append(Notice("error_cells", detail))
    chosen = select(source, start.header, set(np.flatnonzero(~filled[:, body].any(axis=1))))
    kept = pl.Series(body)
    raw = {
        name: RawColumn(columns[index][kept], index in chosen.unnamed, native[index, body])
        for index, name in chosen.names.items()
    }
    read_as = {"sheet": sheet, "header_row": start.header_row}
    return Cells(raw, read_as, [*notices, *start.notices, *chosen.notices])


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


def _load(book: fastexcel.ExcelReader, sheet: str) -> tuple[pl.Series, BoolArray, BoolArray]:
    """Every cell's text, column after column, and [columns, rows] masks of numbers and of cells.

    The reader gives a column one type. As text it rounds numbers to nine decimals, as floats it
    also parses text, and as booleans it gives exactly the cells that are numbers or booleans.
    """

    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    grid = load("string")
    if grid.is_empty():
        raise no_rows()
    text, number = pl.col("text"), pl.col("number")
    is_number = pl.col("truth").is_not_null() & ~text.is_in(["true", "false"])
    exact = number.cast(pl.String).str.strip_suffix(".0")
    # A time of day comes as a moment of the day before the calendar starts.
    plain = text.str.strip_chars().str.replace(
        r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:[\d:.]+)$", "${1}${2}"
    )
    views = {"text": grid, "number": load("float"), "truth": load("boolean")}
    stacked = pl.DataFrame({name: pl.concat(view.get_columns()) for name, view in views.items()})
    cells = stacked.select(
        text=pl.when(is_number).then(exact).otherwise(plain), native=is_number.fill_null(False)
    )
    filled = (cells["text"] != "").fill_null(False)
    shape = (grid.width, grid.height)
    return (
        cells["text"],
        cells["native"].to_numpy().reshape(shape),
        filled.to_numpy().reshape(shape),
    )
