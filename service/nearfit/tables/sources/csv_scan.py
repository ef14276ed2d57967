"""One pass over delimited text, for what polars does not tell.

It finds ragged lines (polars pads short ones), and the columns in which every cell is a plain
number, so that polars can parse those directly. Text that polars would split wrongly, because of
stray quotes, blank rows or lone carriage returns, is written out again in the strict form.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nearfit.tables.sources.csv_kernel import (
    CODE_LIKE,
    DECIMALS,
    EXPONENT,
    FRACTION,
    GROUP_OR_FRACTION,
    LONG,
    MOST_DECIMALS,
    PADDED,
    byte_weights,
    walk,
)
from nearfit_core.base.arrays import AnyArray, BoolArray, IntArray
from nearfit_core.base.parallel import map_in_order

_PART_BYTES = 1 << 22

_COUNTS = (2 << MOST_DECIMALS) - 1  # A bit for each count of decimals.
_NOT_WHOLE = EXPONENT | FRACTION | GROUP_OR_FRACTION
# A column with more is of measurements, which are far quicker to read as numbers.
_DECIMALS_OF_A_CODE = 2


@dataclass(frozen=True)
class CsvScan:
    fault: int
    fault_offset: int  # Where the faulty row starts.
    fault_width: int
    n_rows: int
    n_skipped: int  # Blank lines that could have been meant as rows.
    end: int  # Where the last row of data ends.
    resumes: int  # Of the rows under blank lines: where the first of only text, or the last, is.
    strict_size: int
    text_bytes: int
    is_strict: bool
    holds: IntArray  # Per column, the kernel's flags.

    def may_spell_twice(self, column: int) -> bool:
        """Whether two cells could be one float, as 3.10 and 3.1 are, or 038.9 and 38.9."""
        flags = int(self.holds[column])
        is_odd = flags & CODE_LIKE or (flags & LONG and flags & _NOT_WHOLE)
        if is_odd and (flags >> DECIMALS & _COUNTS).bit_length() <= _DECIMALS_OF_A_CODE + 1:
            return True
        padded = flags >> PADDED & _COUNTS
        return padded.bit_length() > self.least_decimals(column) + 1

    def least_decimals(self, column: int) -> int:
        counts = int(self.holds[column]) >> DECIMALS & _COUNTS
        return max((counts & -counts).bit_length() - 1, 0)


@dataclass(frozen=True)
class CsvBody:
    """The rows of `text` from `start`. Each needs `least` cells, and may fill `width`."""

    text: bytes
    start: int
    delimiter: str
    least: int
    width: int
    keep_empty: bool  # A row of empty cells is a row.

    def scan(self) -> CsvScan:
        """On every core, while the text is in the strict form.

        A cut inside a quoted cell leaves the part before it with an unclosed quote, so it shows.
        """
        text, whole = self.text, (self.start, len(self.text))
        marks = range(self.start + _PART_BYTES, len(text), _PART_BYTES)
        cuts = sorted({*whole, *filter(None, (text.find(b"\n", at) + 1 for at in marks))})
        if len(cuts) > 2:
            parts = map_in_order(self._walk, list(pairwise(cuts)))
            are_joined = [part.end for part in parts[:-1]] == cuts[1:-1]
            if are_joined and all(part.is_strict and not part.fault for part in parts):
                return replace(
                    parts[-1],
                    n_rows=sum(part.n_rows for part in parts),
                    strict_size=sum(part.strict_size for part in parts),
                    text_bytes=sum(part.text_bytes for part in parts),
                    holds=np.bitwise_or.reduce([part.holds for part in parts]),
                )
        return self._walk(whole)

    def strict_form(self, found: CsvScan) -> tuple[AnyArray, IntArray]:
        """The bytes of the rows written out again, and which of those rows are empty."""
        out, is_filled = np.empty(found.strict_size, np.uint8), np.zeros(found.n_rows, bool)
        size = self._walk((self.start, len(self.text)), out, is_filled).strict_size
        return out[:size], np.flatnonzero(~is_filled)

    def _walk(
        self, span: tuple[int, int], out: AnyArray | None = None, is_filled: BoolArray | None = None
    ) -> CsvScan:
        holds, found = np.zeros(self.width, dtype=np.int64), np.zeros(10, dtype=np.int64)
        walk(
            np.frombuffer(self.text, dtype=np.uint8)[: span[1]],
            span[0],
            ord(self.delimiter),
            byte_weights(self.delimiter),
            self.least,
            self.keep_empty,
            holds,
            np.empty(0, dtype=np.uint8) if out is None else out,
            np.empty(0, dtype=bool) if is_filled is None else is_filled,
            found,
        )
        fault, offset, width, n_rows, n_skipped, end, resumes, size, n_text, strict = found.tolist()
        return CsvScan(
            fault, offset, width, n_rows, n_skipped, end, resumes, size, n_text, bool(strict), holds
        )
