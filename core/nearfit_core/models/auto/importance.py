"""Each feature's share in what the model's predictions vary by."""

from collections.abc import Sequence

import numpy as np

from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.models.auto.distance import Distance
from nearfit_core.models.auto.grid import Grid

MOST_ROWS = 2_000


def curve_variances(grid: Grid, table: FloatArray, positions: AnyArray, p: int) -> FloatArray:
    """Of each feature's curve over these rows, summed over the outputs."""
    by_output = (grid.terms(positions, column[:, None], p).var(axis=0) for column in table.T)
    return np.asarray(sum(by_output))[:, 0]


def distance_shares(
    grid: Grid, distances: Sequence[Distance], positions: AnyArray, p: int
) -> FloatArray:
    """Of the squared differences between rows, the share that each feature makes."""
    shares = np.zeros(p)
    for distance in distances:
        points, n_plain = distance.place(positions), distance.mixing.shape[1]
        axes = 2 * points[:n_plain].var(axis=1) * (1 + np.sum(distance.mixing**2, axis=0))
        lengths, levels = np.split(points[distance.n_axes :], 2)
        apart = (lengths + np.roll(lengths, 1, axis=1)) * (levels != np.roll(levels, 1, axis=1))
        squares = np.r_[axes, np.mean(apart if distance.squared else apart**2, axis=1)]
        shares += np.bincount(grid.features[distance.variables], normalised(squares), p)
    return normalised(shares)


def normalised(amounts: FloatArray) -> FloatArray:
    """They sum to 1. If all are 0, they become equal."""
    total = amounts.sum()
    return (
        np.asarray(amounts / total) if total > 0 else np.ones(len(amounts)) / max(len(amounts), 1)
    )
