"""A distance in which each stretch of a number, and each level, has a length of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import float32, float64, int64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes
from nearfit_core.models.auto.kernels import distances


@dataclass(frozen=True, eq=False)
class Distance:
    """Places rows as the points that `kernels` measures."""

    variables: IntArray  # The one that each axis reads, and then each category.
    starts: IntArray  # Where each of those begins in `table`.
    table: FloatArray  # For each cell, its coordinate or its length.
    mixing: AnyArray  # [slanted axes, plain axes]: further axes, which are sums of the others.
    squared: bool

    @cached_property
    def n_axes(self) -> int:
        return 4 * max(-(-int(sum(self.mixing.shape)) // 4), 1)

    @cached_property
    def n_categories(self) -> int:
        return len(self.variables) - int(self.mixing.shape[1])

    def place(self, positions: AnyArray) -> AnyArray:
        points = np.zeros((self.n_axes + 2 * self.n_categories, len(positions)), np.float32)
        _place(positions, self.variables, self.starts, self.table, self.mixing, points)
        return points

    def between(self, queries: AnyArray, points: AnyArray) -> AnyArray:
        out = np.empty((queries.shape[1], points.shape[1]), np.float32)
        queries, points = np.ascontiguousarray(queries), np.ascontiguousarray(points)
        distances(queries, points, self.n_axes, self.squared, out)
        return out


@kernel(
    reads(float32, 2), reads(int64), reads(int64), reads(float64), reads(float32, 2),
    writes(float32, 2),
)  # fmt: skip
def _place(
    positions: AnyArray,
    variables: IntArray,
    starts: IntArray,
    table: FloatArray,
    mixing: AnyArray,
    points: AnyArray,
) -> None:
    n_slanted, n_plain = mixing.shape
    n_categories = len(variables) - n_plain
    for a in range(len(variables)):
        row = a if a < n_plain else len(points) - n_categories - len(variables) + a
        for i in range(len(positions)):
            position = positions[i, variables[a]]
            cell, part = starts[a] + int(position), position - int(position)
            points[row, i] = table[cell] + part * (table[cell + 1] - table[cell])
            if a >= n_plain:
                points[row + n_categories, i] = position
    for slanted in range(n_slanted):
        for a in range(n_plain):
            total, plain, share = points[n_plain + slanted], points[a], mixing[slanted, a]
            for i in range(len(positions)):
                total[i] += share * plain[i]


@kernel(
    reads(float32, 2), reads(int64), reads(int64), reads(float32, 2), writes(float64)
)  # fmt: skip
def add_table_slopes(
    positions: AnyArray, variables: IntArray, starts: IntArray, slopes: AnyArray, out: FloatArray
) -> None:
    """From a loss's slope in what each row reads for each variable, its slope in the table."""
    for a in range(len(variables)):
        for i in range(len(positions)):
            position = positions[i, variables[a]]
            cell, upper = starts[a] + int(position), (position - int(position)) * slopes[a, i]
            out[cell] += slopes[a, i] - upper
            out[cell + 1] += upper
