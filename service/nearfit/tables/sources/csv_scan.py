"""One pass over delimited text, for what polars does not tell.

It finds ragged lines (polars pads short ones), and the columns in which every cell is a plain
number, so that polars can parse those directly. Text that polars would split wrongly, because of
stray quotes, blank rows or lone carriage returns, is written out again in the strict form.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numba
import numpy as np

from nearfit_core.base.arrays import AnyArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes
from nearfit_core.base.parallel import map_in_order

# What a column holds. GROUP_OR_FRACTION is 1.234, which could be a thousand and more.
INTEGER, EXPONENT, FRACTION, GROUP_OR_FRACTION, TEXT = 1, 2, 4, 8, 16
WHOLE, RAGGED, UNCLOSED_QUOTE = 0, 1, 2

_QUOTE, _SPACE, _TAB, _CR, _LF, _ZERO, _DOT, _PLUS, _MINUS = b'" \t\r\n0.+-'
# Summing a weight per byte counts each class of byte in ten bits of its own.
_DIGITS, _POINTS, _SIGNS, _ES, _QUOTES, _OTHERS = (1 << shift for shift in range(0, 60, 10))
_LANE = 1023
_PART_BYTES = 1 << 22


@dataclass(frozen=True)
class CsvScan:
    fault: int
    fault_offset: int  # Where the faulty row starts.
    fault_width: int
    n_rows: int
    n_blank_inside: int  # Blank rows that have data below them.
    end: int  # Where the last row of data ends.
    is_strict: bool
    strict_size: int
    text_bytes: int
    holds: AnyArray  # Per column, the flags above.


def scan_csv_in_parts(
    text: bytes, start: int, delimiter: str, widths: tuple[int, int], keep_blank: bool
) -> CsvScan:
    """As `survey`, on every core while the text is in the strict form.

    A cut inside a quoted cell leaves the part before it with an unclosed quote, so it is noticed.
    """
    marks = range(start + _PART_BYTES, len(text), _PART_BYTES)
    cuts = sorted({start, len(text), *filter(None, (text.find(b"\n", at) + 1 for at in marks))})
    if len(cuts) > 2:
        view = memoryview(text)
        parts = map_in_order(
            lambda span: scan_csv(view[: span[1]], span[0], delimiter, widths, keep_blank),
            list(pairwise(cuts)),
        )
        are_joined = [part.end for part in parts[:-1]] == cuts[1:-1]
        if are_joined and all(part.is_strict and not part.fault for part in parts):
            return replace(
                parts[-1],
                n_rows=sum(part.n_rows for part in parts),
                strict_size=sum(part.strict_size for part in parts),
                text_bytes=sum(part.text_bytes for part in parts),
                holds=np.bitwise_or.reduce([part.holds for part in parts]),
            )
    return scan_csv(text, start, delimiter, widths, keep_blank)


def scan_csv(
    text: bytes | memoryview,
    start: int,
    delimiter: str,
    widths: tuple[int, int],
    keep_blank: bool,
    out: AnyArray | None = None,
) -> CsvScan:
    """A row needs `widths[0]` cells and may fill `widths[1]`. `out` takes the strict form."""
    weights = np.full(256, _OTHERS, dtype=np.int64)
    for marks, weight in (
        *((b"0123456789", _DIGITS), (b".", _POINTS), (b"+-", _SIGNS), (b"eE", _ES)),
        *((b'"', _QUOTES), (b"\r\n" + delimiter.encode(), 0)),
    ):
        weights[list(marks)] = weight
    holds, found = np.zeros(widths[1], dtype=np.uint8), np.zeros(9, dtype=np.int64)
    data = np.frombuffer(text, dtype=np.uint8)
    out = np.empty(0, dtype=np.uint8) if out is None else out
    _walk(data, start, ord(delimiter), weights, widths[0], keep_blank, holds, out, found)
    fault, offset, width, n_rows, n_blank, end, is_strict, size, text_bytes = found.tolist()
    return CsvScan(
        fault, offset, width, n_rows, n_blank, end, bool(is_strict), size, text_bytes, holds
    )


@inlined
def _skip_spaces(data: AnyArray, i: int, end: int, delimiter: int) -> int:
    while i < end and (data[i] == _SPACE or data[i] == _TAB) and data[i] != delimiter:
        i += 1
    return i


@inlined
def _run_to_mark(data: AnyArray, i: int, weights: IntArray) -> tuple[int, int]:
    """Where the cell ends, and its counts. Unsigned indices spare a test for negative ones."""
    counts, at, end = 0, np.uint64(i), np.uint64(len(data))
    while at < end and weights[data[at]]:
        counts += weights[data[at]]
        at += np.uint64(1)
    return np.int64(at), counts  # type: ignore[return-value]


@inlined
def _closing_quote(data: AnyArray, i: int) -> int:
    while i < len(data):
        if data[i] == _QUOTE:
            if i + 1 == len(data) or data[i + 1] != _QUOTE:
                break
            i += 1
        i += 1
    return i


@inlined
def _has_line_end(data: AnyArray, i: int, end: int) -> bool:
    while i < end and data[i] != _LF and data[i] != _CR:
        i += 1
    return i < end


@inlined
def _judge(data: AnyArray, first: int, end: int, counts: int) -> int:
    n_digits, n_points = counts & _LANE, counts // _POINTS & _LANE
    n_signs, n_es = counts // _SIGNS & _LANE, counts // _ES & _LANE
    signed = int((data[first] == _MINUS) | (data[first] == _PLUS))
    if counts >= _QUOTES or end - first > 300 or n_digits == 0 or n_points > 1:
        return TEXT
    if n_es > 1 or n_signs > signed + n_es:
        return TEXT
    if n_es:
        return FRACTION if n_points else EXPONENT
    if n_points:
        is_group = 4 <= n_digits <= 6 and data[end - 4] == _DOT and data[first + signed] != _ZERO
        return GROUP_OR_FRACTION if is_group else FRACTION
    return TEXT if n_digits > 18 or (n_digits > 1 and data[first] == _ZERO) else INTEGER


@inlined
def _put(out: AnyArray, size: int, byte: int) -> int:
    if size < len(out):
        out[size] = byte
    return size + 1


@inlined
def _put_cell(out: AnyArray, size: int, cell: AnyArray, is_quoted: bool, has_quotes: bool) -> int:
    wraps = is_quoted or has_quotes
    if not len(out):
        return size + (2 * len(cell) if has_quotes else len(cell)) + 2 * wraps
    size = _put(out, size, _QUOTE) if wraps else size
    for byte in cell:
        size = _put(out, size, byte)
        if has_quotes and byte == _QUOTE:
            size = _put(out, size, byte)
    return _put(out, size, _QUOTE) if wraps else size


_BYTES, _INT = reads(numba.uint8), numba.int64


@kernel(
    *(_BYTES, _INT, _INT, reads(_INT), _INT, numba.boolean),
    *(writes(numba.uint8), writes(numba.uint8), writes(_INT)),
    python_seconds=lambda data, start, *_: 1.5e-6 * (len(data) - start),
    _nrt=False,  # It allocates nothing, and counting references would cost a quarter of its time.
)
def _walk(
    data: AnyArray,
    i: int,
    delimiter: int,
    weights: IntArray,
    least: int,
    keep_blank: bool,
    holds: AnyArray,
    out: AnyArray,
    found: IntArray,
) -> None:
    n, width = len(data), len(holds)
    n_rows = n_blank = n_blank_inside = size = text_bytes = 0
    table_end, table_size, is_strict = i, 0, True
    while i < n:
        row_start, row_size, n_cells, n_filled, row_is_strict = i, size, 0, 0, True
        while True:
            cell_start = i
            first = _skip_spaces(data, i, n, delimiter)
            is_quoted = has_quotes = False
            if first < n and data[first] == _QUOTE:
                end = _closing_quote(data, first + 1)
                if end >= n:
                    found[0], found[1] = UNCLOSED_QUOTE, row_start
                    return
                i, _ = _run_to_mark(data, end + 1, weights)
                row_is_strict &= first == cell_start and i == end + 1
                is_quoted = _skip_spaces(data, end + 1, i, delimiter) == i
                # Lines between two stray quotes would vanish into one cell.
                if not is_quoted and _has_line_end(data, first, end):
                    found[0], found[1] = UNCLOSED_QUOTE, row_start
                    return
                # With more after its closing quote, the cell is taken as it is written.
                first, end, has_quotes = (first + 1, end, False) if is_quoted else (first, i, True)
                flag = TEXT if _skip_spaces(data, first, end, _QUOTE) < end else 0
            else:
                i, counts = _run_to_mark(data, first, weights)
                end, flag = i, _judge(data, first, i, counts) if first < i else 0
                if flag == TEXT:
                    for at in range(first, end):
                        has_quotes |= data[at] == _QUOTE
                row_is_strict &= not has_quotes
            if n_cells < width:
                holds[n_cells] |= flag
                text_bytes += end - first if flag == TEXT else 0
                if len(out) or is_quoted or has_quotes:
                    size = _put_cell(out, size, data[first:end], is_quoted, has_quotes)
                else:
                    size += end - first
                size = _put(out, size, delimiter if n_cells < width - 1 else _LF)
            n_cells += 1
            n_filled = n_cells if flag or (keep_blank and is_quoted) else n_filled
            if i == n or data[i] != delimiter:
                break
            i += 1
        if i < n and data[i] == _CR:
            is_pair = i + 1 < n and data[i + 1] == _LF
            row_is_strict &= is_pair
            i += is_pair
        i += 1
        if not n_filled:
            n_blank += 1
            size = size if keep_blank else row_size
            continue
        if n_cells < least or n_filled > width:
            found[0], found[1], found[2] = RAGGED, row_start, n_cells
            return
        for absent in range(n_cells, width):
            size = _put(out, size, delimiter if absent < width - 1 else _LF)
        is_strict &= row_is_strict and n_cells == width and n_blank == 0
        n_rows += 1 + (n_blank if keep_blank else 0)
        n_blank_inside, n_blank = n_blank_inside + n_blank, 0
        table_end, table_size = min(i, n), size
    found[3], found[4], found[5] = n_rows, n_blank_inside, table_end
    found[6], found[7], found[8] = is_strict, table_size, text_bytes
