"""A few rows that stand for many, chosen by kernel herding."""

import numpy as np

from nearfit_core.base.arrays import BoolArray, FloatArray, IntArray

MOST_FEATURES = 12
# The distance between two rows that are at opposite ends in every feature.
WIDTH = 4.0


def representatives(
    rows: FloatArray, is_category: BoolArray, importance: FloatArray, count: int
) -> IntArray:
    """A smooth function of the important features has nearly its true mean over them."""
    likeness = _likeness(rows, is_category, importance)
    wanted, covered = likeness.mean(axis=1), np.zeros(len(rows))
    chosen = np.empty(count, dtype=np.int64)
    for place in range(count):
        # The row whose surroundings are, so far, the furthest short of their share.
        lack = wanted - covered / (place + 1)
        lack[chosen[:place]] = -np.inf
        chosen[place] = lack.argmax()
        covered += likeness[chosen[place]]
    return chosen


def _likeness(rows: FloatArray, is_category: BoolArray, importance: FloatArray) -> FloatArray:
    """[m, m]: exp(−distance), in the ranks of the features, so that units do not matter."""
    used = np.argsort(-importance, kind="stable")[:MOST_FEATURES]
    scales = WIDTH * importance / (importance[used].sum() or 1)
    distances = np.zeros((len(rows), len(rows)))
    for j in used:
        ordered = np.sort(rows[:, j])
        ranks = ordered.searchsorted(rows[:, j]) + ordered.searchsorted(rows[:, j], "right")
        gaps = np.abs(ranks[:, None] - ranks) / (2 * len(rows))
        distances += scales[j] * ((gaps > 0) / 2 if is_category[j] else gaps)
    return np.exp(-distances)
