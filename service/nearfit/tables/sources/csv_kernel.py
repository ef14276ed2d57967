"""The compiled walk over delimited text, which `csv_scan` drives."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from nearfit_core.base.arrays import AnyArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes

# What a column holds. GROUP_OR_FRACTION is 1.234, which could be a thousand and more.
INTEGER, EXPONENT, FRACTION, GROUP_OR_FRACTION, TEXT = 1, 2, 4, 8, 16
# Bit DECIMALS + d: a number has d decimals. Bit PADDED + d: one of those ends in a zero.
DECIMALS, PADDED, MOST_DECIMALS = 8, 32, 23
# CODE_LIKE is 038.9 or 1E3. LONG has more whole digits than a float is sure to keep.
CODE_LIKE, LONG = 1 << 56, 1 << 57
WHOLE, RAGGED, UNCLOSED_QUOTE = 0, 1, 2

_QUOTE, _SPACE, _TAB, _CR, _LF, _ZERO, _DOT, _PLUS, _MINUS = b'" \t\r\n0.+-'
# Summing a weight per byte counts each class of byte in ten bits of its own.
_DIGITS, _POINTS, _SIGNS, _ES, _QUOTES, _OTHERS = (1 << shift for shift in range(0, 60, 10))
_LANE = 1023
_WINDOW = 32


def byte_weights(delimiter: str) -> IntArray:
    """The bytes that end a cell weigh nothing."""
    weights = np.full(256, _OTHERS, dtype=np.int64)
    for marks, weight in (
        *((b"0123456789", _DIGITS), (b".", _POINTS), (b"+-", _SIGNS), (b"eE", _ES)),
        *((b'"', _QUOTES), (b"\r\n" + delimiter.encode(), 0)),
    ):
        weights[list(marks)] = weight
    return weights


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


@intrinsic  # type: ignore[untyped-decorator]
def _non_digits(_: Any, array: Any, index: Any) -> Any:
    """A bit for each of the `_WINDOW` bytes from `index` that is no digit, and all higher bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _WINDOW)
        start = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(start, [arguments[1]]), vector.as_pointer())
        shifted = builder.sub(builder.load(place, align=1), vector([_ZERO] * _WINDOW))
        are_digits = builder.icmp_unsigned("<", shifted, vector([10] * _WINDOW))
        bits = builder.bitcast(are_digits, ir.IntType(_WINDOW))
        return builder.not_(builder.zext(bits, ir.IntType(64)))

    return numba.int64(array, numba.int64), build


@inlined
def _judge_plain(data: AnyArray, first: int, digits: int, point: int, end: int) -> int:
    """For digits with at most a sign and a point. Without one, `point` is `end`."""
    n_whole = point - digits
    rare = 0
    if (n_whole > 15) | ((n_whole > 1) & (data[np.uint64(first)] == _ZERO)):
        rare = CODE_LIKE if data[np.uint64(first)] == _ZERO else LONG
    if point == end:
        return TEXT if n_whole > 18 or rare == CODE_LIKE else INTEGER | 1 << DECIMALS | rare
    n_decimals = min(end - point - 1, MOST_DECIMALS)
    is_group = n_decimals == 3 and 1 <= n_whole <= 3 and data[np.uint64(digits)] != _ZERO
    is_padded = np.int64(data[np.uint64(end - 1)] == _ZERO)
    spelling = (1 << DECIMALS | is_padded << PADDED) << n_decimals | rare
    return (GROUP_OR_FRACTION if is_group else FRACTION) | spelling  # type: ignore[return-value]


def _plain_number(data: AnyArray, first: int, weights: IntArray) -> tuple[int, int]:
    """The end and the flags of a cell such as -1.5. No flags leave the cell to the general way.

    It is a shortcut that only compiled code takes.
    """
    return first, 0


@overload(_plain_number, inline="always")  # type: ignore[untyped-decorator]
def _compiled_plain_number(data: AnyArray, first: int, weights: IntArray) -> Any:
    return _plain_number_by_vector


def _plain_number_by_vector(data: AnyArray, first: int, weights: IntArray) -> tuple[int, int]:
    """With no loop, whose end the processor could not foresee."""
    if first + _WINDOW + 2 > len(data):
        return first, 0
    signed = int(data[np.uint64(first)] == _MINUS)
    others = _non_digits(data, first) & ~signed
    end = point = first + trailing_zeros(others)
    if data[np.uint64(point)] == _DOT:
        end = first + trailing_zeros(others & (others - 1))
    if point == first + signed or weights[data[np.uint64(end)]]:
        return first, 0
    return end, _judge_plain(data, first, first + signed, point, end)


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
        return FRACTION if n_points else EXPONENT if n_signs else EXPONENT | CODE_LIKE
    point = first
    while point < end and data[point] != _DOT:
        point += 1
    return _judge_plain(data, first, first + signed, point, end)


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
    *(writes(_INT), writes(numba.uint8), writes(numba.boolean), writes(_INT)),
    python_seconds=lambda data, start, *_: 1.5e-6 * (len(data) - start),
    _nrt=False,  # It allocates nothing, and counting references would cost a quarter of its time.
)
def walk(
    data: AnyArray,
    i: int,
    delimiter: int,
    weights: IntArray,
    least: int,
    keep_empty: bool,
    holds: IntArray,
    out: AnyArray,
    is_filled: AnyArray,
    found: IntArray,
) -> None:
    """`found` takes the numbers of a `CsvScan`. `out` and `is_filled` may have no length."""
    n, width = len(data), len(holds)
    # In a single column, a blank line is all there is of a row with a missing value.
    keep_blank = keep_empty and width == 1
    only_measures = not len(out) and delimiter != _DOT and delimiter != _MINUS
    n_rows = n_blank = n_blank_inside = size = text_bytes = resumes = 0
    table_end, table_size, is_strict, resumes_as_text = i, 0, True, False
    while i < n:
        row_start, row_size, n_cells, n_filled, row_holds = i, size, 0, 0, 0
        row_is_strict, is_quoted = True, False
        while True:
            cell_start = i
            i, flag = _plain_number(data, i, weights) if only_measures else (i, 0)
            if flag and flag != TEXT and n_cells < width:
                holds[np.uint64(n_cells)] |= flag
                size += i + 1 - cell_start
            else:
                first = _skip_spaces(data, cell_start, n, delimiter)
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
                    has_quotes = not is_quoted
                    first, end = (first + 1, end) if is_quoted else (first, i)
                    flag = TEXT if _skip_spaces(data, first, end, _QUOTE) < end else 0
                else:
                    i, counts = _run_to_mark(data, first, weights)
                    end, flag = i, _judge(data, first, i, counts) if first < i else 0
                    if flag == TEXT:
                        for at in range(first, end):
                            has_quotes |= data[at] == _QUOTE
                    row_is_strict &= not has_quotes
                    first = cell_start if flag else first  # A kept cell keeps its spaces.
                if n_cells < width:
                    holds[n_cells] |= flag
                    text_bytes += end - first if flag == TEXT else 0
                    if len(out) or is_quoted or has_quotes:
                        size = _put_cell(out, size, data[first:end], is_quoted, has_quotes)
                    else:
                        size += end - first
                    size = _put(out, size, delimiter if n_cells < width - 1 else _LF)
            n_cells += 1
            n_filled, row_holds = n_cells if flag else n_filled, row_holds | flag
            if i == n or data[np.uint64(i)] != delimiter:
                break
            i += 1
        if i < n and data[i] == _CR:
            is_pair = i + 1 < n and data[i + 1] == _LF
            row_is_strict &= is_pair
            i += is_pair
        i += 1
        if not n_filled and not (keep_empty and (n_cells > 1 or is_quoted)):
            n_blank += 1
            size = size if keep_blank else row_size
            continue
        if n_filled and (n_cells < least or n_filled > width):
            found[0], found[1], found[2] = RAGGED, row_start, n_cells
            break
        for absent in range(n_cells, width):
            size = _put(out, size, delimiter if absent < width - 1 else _LF)
        if n_blank and n_rows and not resumes_as_text:
            resumes, resumes_as_text = row_start, row_holds == TEXT
        is_strict &= row_is_strict and n_cells == width and n_blank == 0 and n_filled > 0
        n_rows += 1 + (n_blank if keep_blank else 0)
        if n_rows <= len(is_filled):
            is_filled[n_rows - 1] = n_filled > 0
        n_blank_inside, n_blank = n_blank_inside + n_blank, 0
        table_end, table_size = min(i, n), size
    found[3], found[4], found[5] = n_rows, n_blank if keep_blank else n_blank_inside, table_end
    found[6], found[7], found[8], found[9] = resumes, table_size, text_bytes, is_strict
