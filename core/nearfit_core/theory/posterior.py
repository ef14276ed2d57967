"""Class posteriors under a mixture of spherical Gaussians, right at any distance and scale."""

import math

import numba
import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads

_MATRIX, _VECTOR, _INDICES = reads(numba.float64, 2), reads(numba.float64), reads(numba.int64)


@inlined
def _reach(points: FloatArray, i: int) -> float:
    """Dividing by this keeps products with the point from overflowing."""
    reach = 1.0
    for j in range(points.shape[1]):
        reach = max(reach, abs(points[i, j]))
    return reach


@kernel(_MATRIX, _MATRIX)
def nearest_mean(x: FloatArray, means: FloatArray) -> IntArray:
    """By the side of their bisector that x is on: far away, squared distances all round alike."""
    nearest = np.zeros(len(x), np.int64)
    for i in range(len(x)):
        anchor, shrink = 0, 1 / _reach(x, i)
        for c in range(1, len(means)):
            gain = 0.0
            for j in range(x.shape[1]):
                step = means[c, j] - means[anchor, j]
                gain += step * ((x[i, j] - means[anchor, j] - step / 2) * shrink)
            if gain > 0:
                anchor = c
        nearest[i] = anchor
    return nearest


@kernel(_INDICES, _MATRIX, _MATRIX, _VECTOR, _INDICES, numba.float64)
def posteriors(
    anchors: IntArray,
    offsets: FloatArray,
    means: FloatArray,
    weights: FloatArray,
    owners: IntArray,
    variance: float,
) -> FloatArray:
    """[n, K] at the points means[anchors] + offsets. `owners`, ascending, are the means' classes.

    With d the step from the anchor to another mean, the log of the ratio of their densities is
    d·(offset − d/2)/σ². Unlike a difference of squared distances, that does not cancel far away.
    """
    found = np.zeros((len(offsets), owners[-1] + 1))
    gains = np.empty(len(means))
    for i in range(len(offsets)):
        reach = _reach(offsets, i)
        anchor, shrink, best = anchors[i], 1 / reach, 0.0
        for c in range(len(means)):
            gain = 0.0
            for j in range(means.shape[1]):
                step = means[c, j] - means[anchor, j]
                gain += step * ((offsets[i, j] - step / 2) * shrink)
            gains[c], best = gain, max(best, gain)
        total = 0.0
        for c in range(len(means)):
            density = weights[c] * math.exp((gains[c] - best) * reach / variance)
            found[i, owners[c]] += density
            total += density
        for k in range(found.shape[1]):
            found[i, k] /= total
    return found
