"""Points rounded to 16-bit integers, each on a scale of its own, in the layout of the screen."""

import math
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np
from numba import int32, uint64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes
from nearfit_core.base.parallel import map_in_order, spans
from nearfit_core.models.neighbors.columns import Columns, cell
from nearfit_core.models.neighbors.simd import TILE_POINTS, aligned_zeros

# Every point is scaled to this norm, so a coordinate fits 16 bits and an inner product 32.
NORM = 32_000
CLIP = 2.0**40
LEAST_STEP = 2.0**-60
# Points rounded together: enough to stream from memory, and few enough to stay in the cache.
GROUP = 8 * TILE_POINTS
CELLS_PER_TASK = 1 << 19


@dataclass(frozen=True)
class Axes:
    """Coordinate j is (x[columns[j]] − centre[j]) · scales[j] · shrink. Their count is even."""

    columns: IntArray
    centre: FloatArray
    scales: FloatArray
    shrink: float

    @classmethod
    def of(cls, columns: IntArray, centre: FloatArray, scales: FloatArray, shrink: float) -> Self:
        if len(columns) % 2:  # A scale of 0 makes the extra one count for nothing.
            columns, centre, scales = np.r_[columns, 0], np.r_[centre, 0], np.r_[scales, 0]
        return cls(columns, np.ascontiguousarray(centre), scales, shrink)


@dataclass(frozen=True)
class Tiles:
    """A rounded point is its integers times its step."""

    pairs: AnyArray  # [tiles, coordinates / 2, TILE_POINTS] of two integers in 32 bits.
    terms: AnyArray  # [tiles, 2, TILE_POINTS] of float32: the step, and the squared norm.

    @classmethod
    def of(cls, points: Columns, axes: Axes, n_spare: int = 0) -> Self:
        """Zeros follow the points, at least `n_spare` of them."""
        n_points, p = points.n_rows, len(axes.columns)
        n_tiles = -(-(n_points + n_spare) // TILE_POINTS)
        pairs = aligned_zeros((n_tiles, p // 2, TILE_POINTS), np.int32)
        terms = aligned_zeros((n_tiles, 2, TILE_POINTS), np.float32)
        source = points.addresses[axes.columns], axes.centre, axes.scales, axes.shrink

        def fill(groups: slice) -> None:
            _round(*source, groups.start * GROUP, min(groups.stop * GROUP, n_points), pairs, terms)

        map_in_order(fill, spans(-(-n_points // GROUP), CELLS_PER_TASK // (GROUP * (p + 1))))
        return cls(pairs, terms)


@inlined
def _coordinate(value: float, centre: float, scale: float, shrink: float) -> float:
    return min(max((value - centre) * scale * shrink, -CLIP), CLIP)


@kernel(
    *(reads(numba.int64), reads(numba.float64), reads(numba.float64), numba.float64),
    *(numba.int64, numba.int64, writes(int32, 3), writes(numba.float32, 3)),
    fastmath={"nnan"},
)
def _round(
    addresses: IntArray,
    centre: FloatArray,
    scales: FloatArray,
    shrink: float,
    start: int,
    stop: int,
    pairs: AnyArray,
    terms: AnyArray,
) -> None:
    norms, steps, inverses = np.empty(GROUP), np.empty(GROUP), np.empty(GROUP)
    for first in range(start, stop, GROUP):
        size = min(GROUP, stop - first)
        for i in range(size):
            norms[i] = 0
        for j in range(len(addresses)):
            column, middle, scale = addresses[j] + 8 * first, centre[j], scales[j]
            for i in range(size):
                value = _coordinate(cell(column, i), middle, scale, shrink)
                norms[i] += value * value
        for i in range(size):
            steps[i] = np.float32(max(math.sqrt(norms[i]) / NORM, LEAST_STEP))
            inverses[i], norms[i] = 1 / steps[i], 0
        for j in range(0, len(addresses), 2):
            column, middle, scale = addresses[j] + 8 * first, centre[j], scales[j]
            column_2, middle_2, scale_2 = addresses[j + 1] + 8 * first, centre[j + 1], scales[j + 1]
            for offset in range(0, size, TILE_POINTS):
                tile, pair = uint64((first + offset) // TILE_POINTS), uint64(j // 2)
                for place in range(uint64(min(TILE_POINTS, size - offset))):
                    at = uint64(offset) + place
                    low = _coordinate(cell(column, at), middle, scale, shrink)
                    high = _coordinate(cell(column_2, at), middle_2, scale_2, shrink)
                    low, high = np.rint(low * inverses[at]), np.rint(high * inverses[at])
                    norms[at] += low * low + high * high
                    pairs[tile, pair, place] = int32(low) & 0xFFFF | int32(high) << 16
        for i in range(size):
            tile, place = (first + i) // TILE_POINTS, i % TILE_POINTS
            terms[tile, 0, place], terms[tile, 1, place] = steps[i], norms[i] * steps[i] ** 2
