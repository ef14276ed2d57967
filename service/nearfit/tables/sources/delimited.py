"""Delimited text to cells."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearfit.tables.names import Names
from nearfit.tables.sources import csv_kernel as holds
from nearfit.tables.sources.cells import Cells, RawColumn, Source, no_rows, reading_bytes, select
from nearfit.tables.sources.csv_scan import CsvBody, CsvScan
from nearfit.tables.sources.damage import Damage, blaming_the_file
from nearfit.tables.sources.dialect import NO_DELIMITER, aligned_as_tabs, find_delimiter
from nearfit.tables.sources.layout import Row, find_start
from nearfit.tables.sources.lines import (
    SEP_LINE,
    Head,
    as_utf8,
    encoding_notices,
    head_of,
    last_line,
    line_at,
    line_from,
    rows_between,
    up_to_line,
)
from nearfit.tables.sources.surroundings import (
    TAIL_ROWS,
    kept_below,
    possible_footer,
    skipped_above,
    starts_afresh,
)
from nearfit_core.base.errors import InvalidInput, Notice, count_of, quote

_ROW_NAMES = Notice(
    "row_names",
    "The header is one cell short, so each line's first cell was taken as a row name, as R writes "
    "it, and is column_1. If it is the last name that is missing, add it to the header.",
)


def read_delimited(source: Source) -> Cells:
    text, encoding = source.data, "utf-8"
    # bytes.isascii would hold the GIL throughout.
    if source.options.encoding or np.frombuffer(text, np.uint8).max(initial=0) > 127:
        source.limits.reserve(6 * len(text))
        text, encoding = as_utf8(text, source.options.encoding)
        source = replace(source, limits=source.limits.holding(len(text)))
    if last_row := source.options.last_row:
        source = replace(source, limits=source.limits.holding(len(text)))
        text = up_to_line(text, last_row)
    head = head_of(text, source)
    if head.lines and "\0" in head.lines[0].rstrip("\0\r\n"):
        raise InvalidInput(
            "wrong_format",
            "The body is not text: its first line holds NUL bytes. Set format, or encoding "
            "(such as utf-16-le).",
        )
    stated, notices = find_delimiter(text, head, source)
    notices, delimiter = encoding_notices(encoding, source.options.encoding) + notices, stated
    if stated == " ":
        source.limits.reserve(16 * len(text))
        text, delimiter = aligned_as_tabs(text, head), "\t"
        head = head_of(text, source)
    rows = head.rows(delimiter)
    start = find_start(rows, source)
    notices += [*start.notices, *skipped_above(rows, start)]
    below = [row for row in rows if row.line > start.row.line]
    header, offset = start.header, head.offset((below[0] if start.is_header else start.row).line)
    if start.is_header and _has_row_names(start.row, below, head, stated):
        header, notices = ["", *header], [*notices, _ROW_NAMES]
    is_first = not any(row.filled for row in rows if row.line < start.row.line)
    if source.expected.for_model and is_first and not start.is_header:
        offset = declared.end() if (declared := SEP_LINE.match(text)) else 0  # Empty rows too.
    n_named = max((index + 1 for index, name in enumerate(header) if name), default=len(header))
    source.limits.check_columns(0 if source.expected.for_model else n_named)
    body = CsvBody(text, offset, delimiter, n_named, len(header), source.expected.for_model)
    if (found := body.scan()).fault:
        raise _fault(body, found, stated)
    if not found.n_rows:
        raise no_rows()
    notices += _below_the_table(body, found, header)
    cells = _read_body(source, body, found, header)
    read_as: dict[str, Any] = {"encoding": encoding, "header_row": start.header_row}
    if stated != NO_DELIMITER:
        read_as["delimiter"] = stated
    return replace(cells, read_as=read_as | cells.read_as, notices=notices + cells.notices)


def _has_row_names(header: Row, below: list[Row], head: Head, delimiter: str) -> bool:
    """R writes a name before each row, and nothing above those names.

    A stray comma also makes a row longer, so between marks the names must be quoted, as R's are.
    """
    rows = [row for row in below if row.filled]
    are_longer = all(len(row.cells) == len(header.cells) + 1 for row in rows)
    are_distinct = len({row.cells[0] for row in rows}) == len(rows)
    are_quoted = all(head.lines[row.line - head.first_line][0] == '"' for row in (header, *rows))
    are_names = are_longer and are_distinct and any(row.cells[-1] for row in rows)
    return are_names and (are_quoted or delimiter in " \t")


def _below_the_table(body: CsvBody, found: CsvScan, header: list[str]) -> list[Notice]:
    text, delimiter = body.text, body.delimiter
    tail = rows_between(text, body.start, found.end, delimiter, TAIL_ROWS)
    steps = np.diff([row.line for row in tail if row.filled])
    is_double_spaced = len(steps) > 2 and steps.min() == steps.max() == 2
    if found.resumes and not is_double_spaced:
        row = Head(1, [line_from(text, found.resumes)], []).rows(delimiter)[0]
        if starts_afresh(row, header):
            return [possible_footer(row, line_at(text, found.resumes))]
    return kept_below(
        tail, header, body.keep_empty, lambda row: last_line(text, found.end) + row.line
    )


def _read_body(source: Source, body: CsvBody, found: CsvScan, header: list[str]) -> Cells:
    text, offset, empty_rows = body.text, body.start, np.empty(0, dtype=np.int64)
    chosen = select(source, header, set(np.flatnonzero(found.holds == 0).tolist()))
    dtypes = _dtypes(source, found, chosen.names, body.delimiter)
    n_text = sum(dtypes[index] == pl.String for index in chosen.names)
    peak = reading_bytes(found.n_rows, len(chosen.names), n_text, found.text_bytes)
    if found.is_strict and _is_safe_to_skip(text, offset) and found.end >= len(text):
        source.limits.reserve(peak)
        n_skipped = text.count(b"\n", 0, offset)
    else:
        source.limits.reserve(peak + 2 * found.strict_size)
        rows: Any = memoryview(text)[offset : found.end]
        if not found.is_strict:
            rows, empty_rows = body.strict_form(found)
        text, n_skipped = b"".join([b"\n", rows]), 1
        del rows
    series = _parse(text, n_skipped, body.delimiter, dtypes, sorted(chosen.names), found.n_rows)
    columns = {
        name: RawColumn(
            series[index], index in chosen.unnamed, least_decimals=found.least_decimals(index)
        )
        for index, name in chosen.names.items()
    }
    notices = chosen.notices
    if source.expected.for_model and found.n_skipped:
        notices = [*notices, _blank_lines_notice(found.n_skipped, body)]
    has_points = any(
        found.holds[i] & holds.FRACTION and s.dtype != pl.String for i, s in series.items()
    )
    return Cells(columns, {"decimal": "."} if has_points else {}, notices, empty_rows)


def _blank_lines_notice(count: int, body: CsvBody) -> Notice:
    effect = " at the end" if body.width == 1 else "; the rows below move up in the reply"
    empty = '""' if body.width == 1 else "with its delimiters"
    detail = f"Skipped {count_of(count, 'blank line')}{effect}. Write an empty row {empty}."
    return Notice("blank_rows_skipped", detail)


def _is_safe_to_skip(text: bytes, offset: int) -> bool:
    """Polars counts lines by line feeds, and takes a start such as `x^2` for zlib's magic."""
    ends_in_feed = offset == 0 or text[offset - 1] == ord("\n")
    return ends_in_feed and not text.startswith((b"x^", b"x\x01", b"x\xda"))


def _dtypes(
    source: Source, found: CsvScan, names: dict[int, str], delimiter: str
) -> list[type[pl.DataType]]:
    """Numbers where no other cell, and no option, could change how they read."""
    as_text = set(Names(names.values()).match(list(source.expected.as_text))[0].values())
    could_be_groups = delimiter == ";" or bool((found.holds & holds.TEXT).any())
    dtypes: list[type[pl.DataType]] = []
    for index, flags in enumerate((found.holds % (1 << holds.DECIMALS)).tolist()):
        is_sure = flags & holds.FRACTION and not source.expected.for_model
        is_text = flags & holds.TEXT or not flags or index not in names or names[index] in as_text
        if is_text or (found.may_spell_twice(index) and not source.expected.for_model):
            dtypes.append(pl.String)
        elif flags == holds.INTEGER:
            dtypes.append(pl.Int64)
        elif source.options.decimal == "," or (
            flags & holds.GROUP_OR_FRACTION
            and not is_sure
            and (could_be_groups or source.expected.decimal == ",")
        ):
            dtypes.append(pl.String)
        else:
            dtypes.append(pl.Float64)
    return dtypes


def _parse(
    text: bytes,
    n_skipped: int,
    delimiter: str,
    dtypes: list[type[pl.DataType]],
    wanted: list[int],
    n_rows: int,
) -> dict[int, pl.Series]:
    def read(dtypes: list[type[pl.DataType]]) -> list[pl.Series]:
        return pl.read_csv(
            text,
            has_header=False,
            separator=delimiter,
            skip_lines=n_skipped,
            schema={str(index): dtype for index, dtype in enumerate(dtypes)},
            columns=wanted if len(wanted) < len(dtypes) else None,
        ).get_columns()

    with blaming_the_file():
        try:
            columns = read(dtypes)
        except pl.exceptions.ComputeError:  # A cell such as 1e, which only has a number's letters.
            columns = read([pl.String] * len(dtypes))
    if len(columns[0]) != n_rows:
        raise Damage(f"{len(columns[0]):,} of {n_rows:,} rows could be told apart")
    return dict(zip(wanted, columns, strict=True))


def _fault(body: CsvBody, found: CsvScan, delimiter: str) -> InvalidInput:
    line = line_at(body.text, found.fault_offset)
    shown = quote(line_from(body.text, found.fault_offset))
    if found.fault == holds.UNCLOSED_QUOTE:
        detail = f"Line {line} opens a quote that is never closed: {shown}. Close it, or double it."
        return InvalidInput("unclosed_quote", detail, line=line)
    detail = (
        f"Line {line} has {count_of(found.fault_width, 'cell')} where the table has "
        f"{body.least:,}, split at {quote(delimiter)}: {shown}. Mend the line, quote cells that "
        "hold the delimiter, or set delimiter."
    )
    if found.n_rows:
        detail += f" If the table ends above it, set last_row={last_line(body.text, found.end)}."
    elif found.fault_width == body.width + 1:
        detail += " If lines start with row names, put a delimiter before the header's first name."
    if found.fault_width > 1:
        detail += f" If the table starts there, set header_row={line}."
    return InvalidInput("ragged_row", detail, line=line)
