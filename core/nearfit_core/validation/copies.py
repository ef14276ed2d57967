"""Rows that repeat more than chance explains, going by a 64-bit hash."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearfit_core.base.arrays import FloatArray, IntArray

Hashes = NDArray[np.uint64]

# Columns that depend on each other agree more often than chance, by up to about this factor.
DEPENDENCE = 2
STD_ERRORS_OF_CHANCE = 5
# With this many rows for each combination of values, repeats are certain.
CROWDED = 4
# Each column tried costs a sort or two, so a long table tries only its first few.
MOST_CELLS_TRIED, LEAST_COLUMNS_TRIED = 1_000_000, 2


class _Repeats(NamedTuple):
    distinct: int
    repeated: int  # Values that occur more than once.
    pairs: int  # Of equal rows.

    @classmethod
    def of(cls, hashes: Hashes) -> Self:
        ordered = np.sort(hashes)
        again = ordered[1:][ordered[1:] == ordered[:-1]]
        extra = np.unique(again, return_counts=True)[1]
        return cls(len(hashes) - len(again), len(extra), int(extra @ (extra + 1)) // 2)


def copied_rows(columns: Sequence[FloatArray], fold_of: IntArray) -> IntArray:
    """The rows that equal a row of another fold; none if chance explains the repeats."""
    hashes, none = np.zeros(len(fold_of), dtype=np.uint64), np.empty(0, dtype=np.int64)
    for count, column in enumerate(columns, 1):
        hashes += _hashed(column, count)
        # One column of measurements usually tells all rows apart, and the rest need not be read.
        if count.bit_count() == 1:
            ordered = np.sort(hashes)
            if (ordered[1:] != ordered[:-1]).all():
                return none
    if _is_chance(columns, hashes):
        return none
    order = np.argsort(hashes)
    ordered, folds = hashes[order], fold_of[order]
    is_same = ordered[1:] == ordered[:-1]
    copy_of = np.concatenate([[0], np.cumsum(~is_same)])
    is_parted = np.zeros(len(order), dtype=bool)
    is_parted[copy_of[1:][is_same & (folds[1:] != folds[:-1])]] = True
    return np.sort(order[is_parted[copy_of]])


def _is_chance(columns: Sequence[FloatArray], hashes: Hashes) -> bool:
    """Chance also makes near-copies, which differ in just one column. Copying does not.

    It makes as many copies as near-copies, times the odds that two rows agree in that column.
    """
    n, equal = len(hashes), _Repeats.of(hashes)
    if not equal.pairs:
        return True
    # Pairs are the exact count, but a few very common rows among rare ones would swamp them.
    trusts_pairs = 2 * equal.distinct < n or equal.pairs < 10 * equal.repeated
    tried = columns[: max(MOST_CELLS_TRIED // n, LEAST_COLUMNS_TRIED)]
    for count, column in enumerate(tried, 1):
        own = _hashed(column, count)
        rest = _Repeats.of(hashes - own)
        if rest.pairs == equal.pairs:
            continue
        agree = _Repeats.of(own).pairs - equal.pairs
        odds = agree / max(math.comb(n, 2) - rest.pairs - agree, 1)
        if _is_within(equal.repeated, odds * (equal.distinct - rest.distinct)):
            return True
        if trusts_pairs and _is_within(equal.pairs, odds * (rest.pairs - equal.pairs)):
            return True
    return CROWDED * equal.distinct <= n and (
        CROWDED * math.prod(len(np.unique(column)) for column in columns) <= n
    )


def _is_within(found: int, expected: float) -> bool:
    return found <= DEPENDENCE * expected + STD_ERRORS_OF_CHANCE * math.sqrt(expected)


def _hashed(column: FloatArray, place: int) -> Hashes:
    """Each place has its own multiplier, so that a row's hash can be the sum of its cells'."""
    hashes = (column + 0.0).view(np.uint64)
    for _ in range(2):  # Whole numbers differ only in high bits, which must reach the rest.
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(pow(0x9E3779B97F4A7C15, place, 2**64))
    return hashes
