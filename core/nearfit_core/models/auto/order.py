"""An order of the rows that is random, but depends only on what they hold and on the seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import BoolArray, FloatArray, IntArray
from nearfit_core.models.auto.repeats import times_repeated


@dataclass(frozen=True, eq=False)
class Order:
    rows: IntArray  # Those to learn from: all, unless the table holds its rows several times over.
    places: IntArray  # Of each of the table's rows, or of a copy of it, in `rows`.

    @classmethod
    def of(cls, columns: Sequence[FloatArray], seed: int) -> Self:
        ranked, is_first = _sorted(columns)
        firsts = np.flatnonzero(is_first)
        counts = np.diff(firsts, append=len(ranked))
        times = times_repeated(counts, (column[ranked[firsts]] for column in columns))
        is_kept = (np.arange(len(ranked)) - np.repeat(firsts, counts)) % times == 0
        turn = np.random.default_rng(seed).permutation(np.count_nonzero(is_kept))
        back, places = np.empty_like(turn), np.empty_like(ranked)
        back[turn] = np.arange(len(turn))
        places[ranked] = back[np.cumsum(is_kept) - 1]
        return cls(ranked[is_kept][turn], places)


def _sorted(columns: Sequence[FloatArray]) -> tuple[IntArray, BoolArray]:
    """By one column after another, only the rows still tied. Also which differ from the last."""
    n = len(columns[0])
    order, tied, groups = np.arange(n), np.arange(n), np.zeros(n, np.int64)
    for column in columns:
        progress.report(0)
        keys = groups * n + np.unique(column[order[tied]], return_inverse=True)[1]
        turn = np.argsort(keys)
        order[tied], is_same = order[tied][turn], np.diff(keys[turn]) == 0
        is_tied = np.r_[False, is_same] | np.r_[is_same, False]
        tied, groups = tied[is_tied], np.cumsum(np.r_[0, ~is_same])[is_tied]
        if not len(tied):
            break
    is_first = np.ones(n, bool)
    is_first[tied] = np.diff(groups, prepend=-1) != 0
    return order, is_first
