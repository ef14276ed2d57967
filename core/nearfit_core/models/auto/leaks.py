"""Features that all but give the target by themselves."""

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import Notice, quote
from nearfit_core.design.signature import Signature

LEAST_ROWS, MOST_ROWS = 20, 5_000
# Of the difference between two rows taken at random, what may be left between neighbours.
MOST_LEFT = 0.01


def leak_notices(signature: Signature, x: FloatArray, y: FloatArray) -> list[Notice]:
    """Sorted by such a feature, each row has about the next one's target. Rows are shuffled."""
    x, y = x[:MOST_ROWS], y[:MOST_ROWS]
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(y) < LEAST_ROWS or counts.max() > len(y) - 5:
        return []
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    at_random = 1 - np.sum((counts / len(y)) ** 2) if signature.classes else 2 * ranks.var()
    notices = []
    for feature, column in zip(signature.features, x.T, strict=True):
        order = np.argsort(column, kind="stable")
        steps = np.diff(ranks[order])
        misses = 1.0 * (steps != 0) if signature.classes else steps**2
        if feature.levels is not None:
            misses = misses[np.diff(column[order]) == 0]
        # Even a perfect feature steps from each value of the target to the next.
        elif len(counts) <= len(y) / 10:
            misses = np.sort(misses)[: 1 - len(counts)]
        if len(misses) >= len(y) / 2 and misses.mean() < MOST_LEFT * at_random:
            detail = (
                f"{quote(feature.name)} alone all but gives {quote(signature.targets[0].name)}. "
                "If it is known only after the outcome, or is computed from it, add it to exclude."
            )
            notices.append(Notice("possible_leak", detail, feature.name))
    return notices
