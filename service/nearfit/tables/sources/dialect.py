"""How a text file is encoded, and what separates its cells."""

import csv
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl
from charset_normalizer import from_bytes

from nearfit.tables.options import bad_option, is_delimiter
from nearfit.tables.sources.cells import Source
from nearfit.tables.sources.layout import SAMPLE_ROWS, Row, is_value, usual_width
from nearfit.tables.values.dates import DATE
from nearfit_core.base.errors import Unreadable

NO_DELIMITER = "\x1f"  # For a single column.
# On a tie the rarer mark wins: commas turn up inside the cells of any file.
_DELIMITERS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_SEP_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = r'"(?:[^"]|"")*"'
# Cells between single spaces, or between wider gaps with single spaces inside them.
_ALIGNED_CELLS = (_QUOTED + r"|[^ \t\r]+", _QUOTED + r"|[^ \t\r]+(?: [^ \t\r]+)*")
_SAMPLE_BYTES = 1 << 19


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8 with no byte-order mark, and the encoding it came in."""
    try:
        if encoding is None:
            # Tables are not prose, so the library's score of how odd a text looks is not used.
            matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
            encoding = min((m.encoding for m in matches), key=_ENCODINGS.index, default="utf_8")
            encoding = encoding.replace("_", "-")
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        raise Unreadable(
            "invalid_encoding",
            f"The body is not text in {encoding}: {str(error)[:200]}. Set encoding, or format.",
        ) from None
    except (LookupError, ValueError):
        raise bad_option("encoding", encoding, "a text encoding such as utf-8 or cp1252") from None


@dataclass(frozen=True)
class Head:
    """The first lines that may belong to the table, and where each one starts in the text."""

    first_line: int
    lines: list[str]
    offsets: list[int]

    def rows(self, delimiter: str) -> list[Row]:
        reader = csv.reader(self.lines, delimiter=delimiter, skipinitialspace=True)
        rows, line = [], self.first_line
        with suppress(csv.Error):  # A huge cell only ends the sample.
            for cells in reader:
                rows.append(Row(line, [cell.strip() for cell in cells]))
                line = self.first_line + reader.line_num
        return [*rows, Row(line, [])]

    def offset(self, line: int) -> int:
        return self.offsets[line - self.first_line]


def up_to_line(text: bytes, last: int) -> bytes:
    line = next(islice(_LINE.finditer(text), last - 1, None), None)
    return text[: line.end()] if line else text


def head_of(text: bytes, source: Source) -> Head:
    given = source.options.header_row
    start = 0
    if isinstance(given, int):
        first_line = given
        for skipped in islice(_LINE.finditer(text), given - 1):
            start = skipped.end()
    else:
        start = declared.end() if (declared := _SEP_LINE.match(text)) else 0
        blank = re.compile(rb"(?:[\s,;|]*[\r\n])?").match(text, start)
        start = blank.end() if blank else start
        first_line = line_at(text, start)
    lines, offsets = list[str](), [start]
    for line in islice(_LINE.finditer(text, start), SAMPLE_ROWS):
        # No name is near this long, so more would only be counted.
        if len(line[0]) > _SAMPLE_BYTES:
            source.limits.check_columns(max(map(line[0].count, b",;\t|")) // 2)
            source.limits.reserve(40 * len(line[0]))
        lines.append(line[0].decode())
        offsets.append(line.end())
        if len(lines) > 5 and line.end() - start > _SAMPLE_BYTES:
            break
    return Head(first_line, lines, offsets)


def line_at(text: bytes, offset: int) -> int:
    ends = text.count(b"\n", 0, offset) + text.count(b"\r", 0, offset)
    return 1 + ends - text.count(b"\r\n", 0, offset)


def find_delimiter(text: bytes, head: Head, source: Source) -> str:
    """The mark that gives most rows the same number of cells. A space means aligned columns."""
    if source.options.delimiter:
        return source.options.delimiter
    if (declared := _SEP_LINE.match(text)) and is_delimiter(mark := declared[1].decode("latin-1")):
        return mark
    lines = [Row(0, [line.strip().strip('"')]) for line in head.lines if line.strip()]
    names = {name.casefold() for name in source.expected.names}
    if not lines or (len(names) == 1 and lines[0].count_among(names)):
        return NO_DELIMITER
    sample = "".join(head.lines)
    tables = {mark: _filled(head.rows(mark)) for mark in _DELIMITERS if mark in sample}
    if "," in tables and _is_one_column_of_numbers(tables[","], lines):
        del tables[","]
    scores = {mark: _agreement(rows) for mark, rows in tables.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    spaced = _aligned_agreement(head)[0] if best is None or scores[best] < 1 else 0
    if spaced > (scores[best] if best else 0):
        return " "
    if best and scores[best]:
        return best
    return next((m for m, rows in tables.items() if rows and len(rows[0].cells) > 1), NO_DELIMITER)


def aligned_as_tabs(text: bytes, head: Head) -> bytes:
    """The same lines, with a tab for each gap."""
    lines = pl.Series([text]).cast(pl.String).str.replace_all(r"\r\n?", "\n").str.split("\n")[0]
    joined: bytes = _tabbed(lines, _aligned_agreement(head)[1]).str.join("\n").cast(pl.Binary)[0]
    return joined


def _tabbed(lines: pl.Series, cell_pattern: str) -> pl.Series:
    return lines.str.strip_chars().str.extract_all(cell_pattern).list.join("\t")


def _filled(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.filled]


def _agreement(rows: list[Row]) -> float:
    if not rows or (width := usual_width(rows)) == 1:
        return 0
    return sum(len(row.cells) == width for row in rows) / len(rows)


def _is_one_column_of_numbers(by_commas: list[Row], lines: list[Row]) -> bool:
    """One name over numbers with decimal commas or thousands marks."""
    number = re.compile(r"\W{0,2}(\d{1,3}(,\d{3})+(\.\d+)?|[\d.]+,\d+)\W{0,2}|[^,]*")
    has_one_name = bool(by_commas) and len(by_commas[0].cells) == 1
    return has_one_name and all(
        len(line.cells[0]) < 50 and number.fullmatch(line.cells[0]) for line in lines[1:]
    )


def _aligned_agreement(head: Head) -> tuple[float, str]:
    """How well spaces split the lines, and the pattern of a cell. Plain prose scores 0."""
    best, lines = (0.0, _ALIGNED_CELLS[0]), pl.Series(head.lines, dtype=pl.String)
    # One column of dates such as 3 Jan 2026, or of dates with times, has spaces too.
    are_dates = lines.str.strip_chars().str.contains(DATE) & lines.str.contains("[A-Za-z:]")
    if not any(" " in line for line in head.lines) or 2 * are_dates.sum() >= len(lines):
        return best
    for pattern in _ALIGNED_CELLS:
        rows = _filled(Head(1, _tabbed(lines, pattern).to_list(), []).rows("\t"))
        if len(rows) < 2 or not any(row.has_values for row in rows):
            continue
        width = usual_width(rows)
        names = [row for row in rows[:10] if not row.has_values]
        is_headed = any(max(2, width - 1) <= len(row.cells) <= width for row in names)
        is_bare = not names and all(map(is_value, rows[0].cells[:2]))
        if (is_headed or is_bare) and _agreement(rows) > best[0]:
            best = (_agreement(rows), pattern)
    return best
