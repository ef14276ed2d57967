"""An order of the rows that is random, but depends only on what they hold and on the seed."""

from collections.abc import Sequence

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray, IntArray


def shuffled_order(columns: Sequence[FloatArray], seed: int) -> IntArray:
    """Sorts by one column after another, only the rows still tied, and then shuffles."""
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
    return order[np.random.default_rng(seed).permutation(n)]
