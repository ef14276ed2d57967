"""Distances between points, and the weights that they give.

Points are the columns of a float32 array. Its rows are the coordinates of `n_axes` axes (a multiple
of four), then a length for each category, then each category's level. Two points are apart by the
sum of their coordinates' differences, absolute or squared, and of both their lengths wherever their
levels differ. Under squares, the distance is the root of that.

The weight at distance d is (1 + d/4)⁻⁴. It is a mixture of exp(−d/s) over scales s, so it is
positive definite, and it needs no exponential.
"""

import numpy as np
from numba import boolean, float32, int64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes

FAST = {"contract", "reassoc", "nsz", "arcp", "nnan", "ninf", "afn"}
ZERO, QUARTER, ONE = np.float32(0), np.float32(0.25), np.float32(1)
POINTS = reads(float32, 2)


@inlined
def _measure(
    point: AnyArray, points: AnyArray, first: int, n_axes: int, squared: bool, out: AnyArray
) -> None:
    """The distances from `point` to as many of `points`, from `first` on, as `out` holds."""
    stop, n_categories = first + len(out), (len(points) - n_axes) // 2
    out[:] = 0
    for k in range(0, n_axes, 4):
        a, b, c, d = point[k], point[k + 1], point[k + 2], point[k + 3]
        aa, bb = points[k, first:stop], points[k + 1, first:stop]
        cc, dd = points[k + 2, first:stop], points[k + 3, first:stop]
        if squared:
            for j in range(len(out)):
                e, f, g, h = a - aa[j], b - bb[j], c - cc[j], d - dd[j]
                out[j] += e * e + f * f + g * g + h * h
        else:
            for j in range(len(out)):
                out[j] += abs(a - aa[j]) + abs(b - bb[j]) + abs(c - cc[j]) + abs(d - dd[j])
    for k in range(n_axes, n_axes + n_categories):
        length, level = point[k], point[k + n_categories]
        lengths, levels = points[k, first:stop], points[k + n_categories, first:stop]
        for j in range(len(out)):
            both = length + lengths[j]
            out[j] += both if level != levels[j] else ZERO
    if squared:
        for j in range(len(out)):
            out[j] = np.sqrt(out[j])


@inlined
def _weight(distance: np.float32) -> np.float32:
    root = ONE / (ONE + QUARTER * distance)
    return (root * root) * (root * root)


def weights_at(distances: FloatArray) -> FloatArray:
    return (1 + distances / 4) ** -4


@kernel(POINTS, POINTS, int64, boolean, writes(float32, 2), fastmath=FAST)
def distances(
    queries: AnyArray, points: AnyArray, n_axes: int, squared: bool, out: AnyArray
) -> None:
    for i in range(queries.shape[1]):
        _measure(queries[:, i], points, 0, n_axes, squared, out[i])


@kernel(POINTS, int64, boolean, reads(float32), writes(float32, 2), fastmath=FAST)
def covariances(
    points: AnyArray, n_axes: int, squared: bool, noise: AnyArray, out: AnyArray
) -> None:
    """The lower triangle of 1 + weights + diag(noise). The 1 stands for a local mean."""
    for i in range(points.shape[1]):
        row = out[i, : min((i + 32) // 32 * 32, points.shape[1])]
        _measure(points[:, i], points, 0, n_axes, squared, row)
        for j in range(len(row)):
            row[j] = ONE + _weight(row[j])
        row[i] += noise[i]


@kernel(POINTS, int64, boolean, reads(float32, 2), writes(float32, 2), fastmath=FAST)
def pull_back(
    points: AnyArray, n_axes: int, squared: bool, slopes: AnyArray, out: AnyArray
) -> None:
    """From a loss's slope in each weight, which is symmetric, its slope in each point."""
    size, n_categories = points.shape[1], (len(points) - n_axes) // 2
    pulls = np.empty(size, np.float32)
    for i in range(size):
        _measure(points[:, i], points, 0, n_axes, squared, pulls)
        slope = slopes[i]
        for j in range(size):
            distance = pulls[j]
            pull = -slope[j] * _weight(distance) / (ONE + QUARTER * distance)
            pulls[j] = pull / (distance + np.float32(1e-4)) if squared else pull + pull
        for k in range(n_axes):
            here, there, total = points[k, i], points[k], ZERO
            if squared:
                for j in range(size):
                    total += pulls[j] * (here - there[j])
                total += total
            else:
                for j in range(size):
                    pull = pulls[j]
                    total += (pull if here > there[j] else ZERO) - (
                        pull if here < there[j] else ZERO
                    )
            out[k, i] = total
        for k in range(n_axes, n_axes + n_categories):
            level, levels, total = points[k + n_categories, i], points[k + n_categories], ZERO
            for j in range(size):
                pull = pulls[j]
                total += pull if level != levels[j] else ZERO
            out[k, i] = total


@kernel(
    POINTS, reads(int64), reads(int64), reads(float32), POINTS, reads(int64), reads(float32, 2),
    int64, boolean, writes(float32, 2), fastmath=FAST,
)  # fmt: skip
def add_weighted(
    queries: AnyArray,
    asking: IntArray,
    patches: IntArray,
    shares: AnyArray,
    points: AnyArray,
    starts: IntArray,
    coefficients: AnyArray,
    n_axes: int,
    squared: bool,
    out: FloatArray,
) -> None:
    """For each visit of a query to a patch, its share of Σ (1 + weight) × coefficient.

    `coefficients` has a row for each output. After the points' own come each patch's totals.
    """
    scratch = np.empty(np.max(starts[1:] - starts[:-1]), np.float32)
    for visit in range(len(asking)):
        i, patch = asking[visit], patches[visit]
        first, stop = starts[patch], starts[patch + 1]
        weights = scratch[: stop - first]
        _measure(queries[:, i], points, first, n_axes, squared, weights)
        for j in range(len(weights)):
            weights[j] = _weight(weights[j])
        for k in range(len(coefficients)):
            own, total = coefficients[k, first:stop], ZERO
            for j in range(len(weights)):
                total += weights[j] * own[j]
            out[i, k] += shares[visit] * (total + coefficients[k, starts[-1] + patch])
