"""What a file may hold besides its table: other tables, notes and totals. None is passed over."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from nearfit.tables.sources.layout import Row, Start, is_value, is_year
from nearfit_core.base.errors import Notice, count_of, quote, quote_all

TAIL_ROWS = 30
_TOTAL_WORD = (
    r"(grand |sub-?)?total[set]?|totaal|(ins)?gesamt|gesamt(ergebnis|summe)|razem|celkem|toplam"
    r"|итого|[合总總][計计]|합계"
)
# For Python and polars alike. The first is a total wherever it stands, the second only at the end.
TOTAL = rf"(?i)^\s*({_TOTAL_WORD}|\w+ total)\s*:?\s*$"
CLOSING_TOTAL = rf"(?i)^\s*(({_TOTAL_WORD})\b.{{0,40}}|\w+ total|sum|summe|average|mean)\s*:?\s*$"


def skipped_above(sample: Sequence[Row], start: Start) -> list[Notice]:
    """Titles go unremarked, but not lines with the shape of a table, or of its rows."""
    above = [row for row in sample if row.line < start.row.line and row.filled]
    wide = [row for row in above if row.n_filled > 1 and not row.cells[0].startswith("#")]
    if len(wide) > 1 or (wide := _one_column(above)):
        way_out = (
            f"If they are a table that you want, set header_row={wide[0].line} and "
            f"last_row={wide[-1].line}."
        )
    elif not start.is_header and any(len(row.cells) == len(start.row.cells) for row in above):
        way_out = "If rows are among them, set header_row=none."
    else:
        return []
    skipped = f"Skipped {count_of(len(above), 'line')} above the table at line {start.row.line}."
    return [Notice("lines_skipped", f"{skipped} {way_out}")]


def _one_column(rows: Sequence[Row]) -> list[Row]:
    """Lines of one cell with no blank between, that hold values or a list of single words."""
    for _, run in groupby(enumerate(rows), lambda pair: pair[1].line - pair[0]):
        block = [row for _, row in run if not row.cells[0].startswith("#")]
        n_words = sum(len(row.cells[0].split()) == 1 for row in block)
        if sum(row.has_values for row in block[1:]) > 1 or n_words > 3:
            return block
    return []


def starts_afresh(row: Row, header: Sequence[str]) -> bool:
    """Whether a row under a blank line may be a note or a header, and no row of the table."""
    if len(header) < 2 or not row.filled:
        return False
    label, years = row.cells[0], [cell for cell in row.cells if is_value(cell)]
    is_header = row.could_be_names or label == header[0] != "" or row.cells == header
    names_years = len(set(years)) == len(years) > 1 and all(map(is_year, [*years, header[-1]]))
    is_indented = bool(header[0]) and not label and not all(map(is_value, row.filled))
    return is_header or names_years or label.endswith(":") or is_indented


def possible_footer(row: Row, line: int) -> Notice:
    detail = (
        f"Line {line} ({quote_all([cell for cell in row.cells if cell], 3)}) was read as a row, "
        f"but may be a note or start another table. If the table ends above it, set "
        f"last_row={line - 1}."
    )
    return Notice("possible_footer", detail)


def kept_below(
    tail: Sequence[Row], header: Sequence[str], for_model: bool, line_of: Callable[[Row], int]
) -> list[Notice]:
    """`tail` is the table's last rows. Their lines are only counted if a warning names one."""
    rows, notices = [row for row in tail if row.filled], []
    end = len(rows)
    while end and rows[end - 1].n_filled == 1:
        end -= 1
    if not end:
        return []
    if note := next((rows[i] for i in range(end, len(rows)) if _is_note(rows, i, end)), None):
        notices.append(possible_footer(note, line_of(note)))
    last = rows[end - 1]
    label = next(cell for cell in last.cells if cell)
    if for_model and re.match(CLOSING_TOTAL, label):
        detail = (
            f"Line {line_of(last)} says {quote(label)}, and was predicted like any row. "
            f"If it is a total, set last_row={line_of(last) - 1}."
        )
        notices.append(Notice("total_row", detail))
    return notices + _side_by_side(rows, header)


def _is_note(rows: Sequence[Row], index: int, end: int) -> bool:
    """A lone cell may be a row's name, so a note must stand apart or read like a sentence."""
    text, above = rows[index].cells[0], [row.cells[0] for row in rows[:end]]
    is_apart = rows[index].line > rows[index - 1].line + 1
    is_longer = len(text.split()) > max(len(cell.split()) for cell in above)
    is_marked = [bool(re.search(r"^[*#©†(]|:( |$)", cell)) for cell in (text, *above)]
    stands_out = is_apart or is_longer or (is_marked[0] and not any(is_marked[1:]))
    return bool(text) and rows[index].could_be_names and stands_out


def _side_by_side(rows: Sequence[Row], header: Sequence[str]) -> list[Notice]:
    """An empty column, with one side of it ending before the other."""
    for gap in (i for i, name in enumerate(header[:200]) if not name):
        if not (any(header[:gap]) and any(header[gap:])):
            continue
        is_empty = not any(cell for row in rows for cell in row.cells[gap : gap + 1])
        if is_empty and not (any(rows[-1].cells[:gap]) and any(rows[-1].cells[gap:])):
            detail = (
                f"Column {gap + 1} is empty, and the columns on its two sides end at different "
                "lines. They were read as one table. If they are two, save each by itself."
            )
            return [Notice("tables_side_by_side", detail)]
    return []
