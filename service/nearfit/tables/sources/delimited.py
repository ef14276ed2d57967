"""Delimited text to cells."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearfit.tables.names import Names
from nearfit.tables.sources import csv_scan as holds
from nearfit.tables.sources.cells import Cells, RawColumn, Source, no_rows, reading_bytes, select
from nearfit.tables.sources.csv_scan import CsvScan, scan_csv, scan_csv_in_parts
from nearfit.tables.sources.dialect import (
    NO_DELIMITER,
    aligned_as_tabs,
    as_utf8,
    find_delimiter,
    head_of,
    line_at,
    up_to_line,
)
from nearfit.tables.sources.layout import Row, find_start
from nearfit_core.base.errors import InvalidInput, Notice, count_of, quote


def read_delimited(source: Source) -> Cells:
    text, encoding = source.data, "utf-8"
    # bytes.isascii would hold the GIL throughout.
    if source.options.encoding or np.frombuffer(text, np.uint8).max(initial=0) > 127:
        source.limits.reserve(6 * len(text))
        text, encoding = as_utf8(text, source.options.encoding)
        source = replace(source, limits=source.limits.holding(len(text)))
    if source.options.last_row:
        source = replace(source, limits=source.limits.holding(len(text)))
        text = up_to_line(text, source.options.last_row)
    head = head_of(text, source)
    if head.lines and "\0" in head.lines[0].rstrip("\0\r\n"):
        raise InvalidInput(
            "wrong_format",
            "The body is not text: its first line holds NUL bytes. Set format, or encoding "
            "(such as utf-16-le).",
        )
    stated = delimiter = find_delimiter(text, head, source)
    if stated == " ":
        source.limits.reserve(16 * len(text))
        text, delimiter = aligned_as_tabs(text, head), "\t"
        head = head_of(text, source)
    rows = head.rows(delimiter)
    start = find_start(rows, source)
    below = [row for row in rows if row.line > start.row.line]
    header = start.header
    if start.is_header and stated in " \t" and _has_row_names(start.row, below):
        header = ["", *header]
    offset = head.offset(below[0].line if start.is_header else start.row.line)
    cells = _read_body(source, text, offset, delimiter, header)
    read_as: dict[str, Any] = {"encoding": encoding, "header_row": start.header_row}
    if stated != NO_DELIMITER:
        read_as["delimiter"] = stated
    return Cells(cells.columns, read_as | cells.read_as, [*start.notices, *cells.notices])


def _has_row_names(header: Row, below: list[Row]) -> bool:
    """R writes a name before each row, and nothing above those names."""
    rows = [row.cells for row in below if row.filled]
    are_longer = all(len(cells) == len(header.cells) + 1 for cells in rows)
    are_distinct = len({cells[0] for cells in rows}) == len(rows)
    return are_longer and are_distinct and any(cells[-1] for cells in rows)


def _read_body(
    source: Source, text: bytes, offset: int, delimiter: str, header: list[str]
) -> Cells:
    n_named = max((index + 1 for index, name in enumerate(header) if name), default=len(header))
    source.limits.check_columns(0 if source.expected.for_model else n_named)
    widths = (n_named, len(header))
    # In a single column, a blank line is all there is of a row with a missing value.
    keep_blank = source.expected.for_model and len(header) == 1
    found = scan_csv_in_parts(text, offset, delimiter, widths, keep_blank)
    if found.fault:
        raise _fault(found, text, delimiter, n_named)
    if not found.n_rows:
        raise no_rows()
    chosen = select(source, header, set(np.flatnonzero(found.holds == 0).tolist()))
    dtypes = _dtypes(source, found, chosen.names, delimiter)
    n_text = sum(dtypes[index] == pl.String for index in chosen.names)
    peak = reading_bytes(found.n_rows, len(chosen.names), n_text, found.text_bytes)
    if found.is_strict and _is_safe_to_skip(text, offset) and found.end >= len(text):
        source.limits.reserve(peak)
        n_skipped = text.count(b"\n", 0, offset)
    else:
        source.limits.reserve(peak + 2 * found.strict_size)
        if found.is_strict:
            body: Any = memoryview(text)[offset : found.end]
        else:
            body = np.empty(found.strict_size, dtype=np.uint8)
            body = body[: scan_csv(text, offset, delimiter, widths, keep_blank, body).strict_size]
        text, n_skipped = b"".join([b"\n", body]), 1
        del body
    series = _parse(text, n_skipped, delimiter, dtypes, sorted(chosen.names), found.n_rows)
    columns = {
        name: RawColumn(series[index], index in chosen.unnamed)
        for index, name in chosen.names.items()
    }
    notices = chosen.notices
    if source.expected.for_model and found.n_blank_inside and not keep_blank:
        notices = [*notices, blank_rows_notice(found.n_blank_inside)]
    has_points = any(
        found.holds[i] & holds.FRACTION and s.dtype != pl.String for i, s in series.items()
    )
    return Cells(columns, {"decimal": "."} if has_points else {}, notices)


def blank_rows_notice(count: int) -> Notice:
    detail = f"Skipped {count_of(count, 'blank row')}; the rows below move up in the reply."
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
    for index, flags in enumerate(found.holds.tolist()):
        is_sure = flags & holds.FRACTION and not source.expected.for_model
        if flags & holds.TEXT or not flags or index not in names or names[index] in as_text:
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

    try:
        columns = read(dtypes)
    except pl.exceptions.ComputeError:  # A cell such as 1e, which only has a number's letters.
        columns = read([pl.String] * len(dtypes))
    if len(columns[0]) != n_rows:
        raise ValueError(f"{len(columns[0]):,} of {n_rows:,} rows could be told apart")
    return dict(zip(wanted, columns, strict=True))


def _fault(found: CsvScan, text: bytes, delimiter: str, width: int) -> InvalidInput:
    line = line_at(text, found.fault_offset)
    shown = quote(text[found.fault_offset :][:200].splitlines()[0].decode(errors="ignore"))
    if found.fault == holds.UNCLOSED_QUOTE:
        detail = f"Line {line} opens a quote that is never closed: {shown}. Close it, or double it."
        return InvalidInput("unclosed_quote", detail, line=line)
    return InvalidInput(
        "ragged_row",
        f"Line {line} has {count_of(found.fault_width, 'cell')} where the table has {width:,}, "
        f"split at {quote(delimiter)}: {shown}. Mend or remove the line, quote cells that hold "
        "the delimiter, or set delimiter or header_row.",
        line=line,
    )
