"""Things that read without fault, but would quietly spoil a model."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nearfit.tables.description import ColumnSummary
from nearfit.tables.sources.cells import Cells, RawColumn
from nearfit.tables.values.casting import type_of
from nearfit.tables.values.columns import unread_text
from nearfit.tables.values.readings import read_columns
from nearfit_core.base.errors import Notice, quote

_TOTAL = re.compile(r"\s*((grand |sub)?totals?|totale?|totaal|sum|summe|gesamt)\s*:?\s*", re.I)
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datum|fecha|day|time|when)(?![a-z])|[ _](on|at)$)|Date"
)
_SERIAL_DAYS = (18_264, 73_051)  # 1950 to 2100, as a spreadsheet counts.
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def without_totals(cells: Cells) -> Cells:
    """Drop a last row that calls itself a total, and holds the sum of a column."""
    last = (c.cells[-1] for c in cells.columns.values() if type_of(c.cells) == "text")
    label = next((cell for cell in last if cell and _TOTAL.fullmatch(cell)), None)
    if label is None or cells.n_rows < 3:
        return cells
    row = cells.n_rows - 1
    texts = [unread_text(column, ()) for column in cells.columns.values()]
    if not any(_ends_in_sum(values) for r in read_columns(texts, ()) for values in r.numbers):
        detail = f"The last row says {quote(label)} and was kept. If it is not data, remove it."
        return replace(cells, notices=[*cells.notices, Notice("total_row", detail, rows=(row,))])
    columns = {
        name: RawColumn(c.cells.head(row), c.unnamed, None if c.native is None else c.native[:row])
        for name, c in cells.columns.items()
    }
    detail = f"Left out the last row, {quote(label)}, which holds the sums of the rows above it."
    return Cells(columns, cells.read_as, [*cells.notices, Notice("total_row", detail)])


def _ends_in_sum(values: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1])
        return bool(total != 0 and abs(values[-1] - total) <= 1e-4 * abs(total))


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
