"""A screen by float32 matrix products: quick where a tree would visit most of its leaves.

With x and q centred, a = ‖q‖² + (‖x‖² − 2q·x) + mismatches is a rough squared distance. It only
rules sites out. Those it cannot are measured by subtraction in float64, so the answer is exact.

The margin. Let u = 2⁻²⁴, d² the true value, and w the number of columns plus one.
- Rounding x and q to float32 moves x − q by at most u(‖x‖ + ‖q‖), and so its square by
  2u(‖x‖ + ‖q‖)² ≤ 4u(‖x‖² + ‖q‖²).
- ‖x‖² and each mismatch are rounded once, and a sum of w terms in any order, fused or not, errs
  by at most w·u times the sum of their sizes, which is at most ‖q‖² + 2‖x‖² + d².
- ‖x‖ ≤ ‖q‖ + d gives ‖x‖² ≤ 2‖q‖² + 2d², so only the query's norm matters: an outlier among the
  sites widens no margin.
Together |a − d²| ≤ c(‖q‖² + d²), where c = 5(w + 4)u, and 1% more for terms in u² and in float64.
If aₖ is the k-th rough value, the true k-th is then at most (aₖ + c‖q‖²) / (1 − c), and any site
tied with it or nearer has a ≤ (1 + slack)(1 + c)(aₖ + c‖q‖²) / (1 − c) + c‖q‖². As c < 0.01, that
is under aₖ(1 + 2.2c) + 2.2c‖q‖², with room for the slack and for rounding the bound to float32.

The range. A typical row is scaled to a norm of 1. Underflow loses under 2⁻¹⁰⁰ in all, which is
added to the margin. Coordinates are clipped at 2⁴⁰, so nothing overflows. A clipped site is at
least 2³⁹ from a query within 2³⁵ of the centre, so it cannot pass a bound under 2⁷⁰, roughly or
truly. Any other query, and one that too many sites pass, is measured against every site.
"""

import math
from functools import partial

import numba
import numpy as np
from numba import uint64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes
from nearfit_core.base.parallel import map_in_order, spans
from nearfit_core.models.neighbors.engine import Found
from nearfit_core.models.neighbors.kernels import measure_survivors, sift_tiles
from nearfit_core.models.neighbors.masks import RUN
from nearfit_core.models.neighbors.metric import TIE_SLACK, Metric
from nearfit_core.models.neighbors.simd import BLOCK_QUERIES, BLOCK_SITES, aligned_zeros
from nearfit_core.models.neighbors.unique_points import spread_sample

CLIP = 2.0**40
TRUSTED = 2.0**70
UNDERFLOW = 2.0**-100


@kernel(
    reads(numba.float64, 2),
    reads(numba.int64),
    reads(numba.float64),
    reads(numba.float64),
    numba.float64,
    writes(numba.float32, 3),
    numba.int64,
    numba.int64,
)
def _fill_tiles(
    points: FloatArray,
    numbers: IntArray,
    centre: FloatArray,
    scales: FloatArray,
    shrink: float,
    tiles: AnyArray,
    start: int,
    stop: int,
) -> FloatArray:
    """Each tile is [numbers + 1, width]: coordinates, then ‖x‖². Returns the last one's ‖x‖²."""
    width = tiles.shape[2]
    norms = np.zeros(width)
    for tile in range(start, stop):
        first, size = uint64(tile * width), uint64(min(width, points.shape[1] - tile * width))
        norms[:] = 0
        for j in range(len(numbers)):
            column, middle, scale = points[numbers[j]], centre[j], scales[j]
            for i in range(size):
                value = np.float32(
                    min(max((column[first + i] - middle) * scale * shrink, -CLIP), CLIP)
                )
                tiles[tile, j, i] = value
                norms[i] += np.float64(value) * np.float64(value)
        for i in range(size):
            tiles[tile, len(numbers), i] = norms[i]
    return norms


class Screen:
    most_queries = 256

    def __init__(self, points: FloatArray, counts: IntArray, metric: Metric) -> None:
        self._points, self._counts, self._metric = points, counts, metric
        self._numbers = np.flatnonzero(~metric.is_category)
        self._categories = np.flatnonzero(metric.is_category)
        self._error = 1.01 * 5 * (len(points) + 5) * 2.0**-24
        n_sites = points.shape[1]

        # Medians, because one outlier would drag a mean away from all the other rows.
        sample = points.take(spread_sample(n_sites, 255), axis=1)[self._numbers]
        centre, scales = np.sort(sample)[:, sample.shape[1] // 2], metric.scales[self._numbers]
        norms = np.square((sample - centre[:, None]) * scales[:, None]).sum(axis=0)
        mismatch = float(metric.caps[self._categories].max(initial=0))
        typical = max(float(np.median(norms)), mismatch) or float(norms.max()) or 1.0
        self._mismatch = mismatch / typical
        self._frame = (self._numbers, np.ascontiguousarray(centre), scales, 1 / math.sqrt(typical))

        n_tiles = -(-n_sites // BLOCK_SITES)
        self._tiles = aligned_zeros((n_tiles, len(self._numbers) + 1, BLOCK_SITES), np.float32)
        fill = partial(_fill_tiles, points, *self._frame, self._tiles)
        runs = spans(n_tiles, (1 << 20) // (BLOCK_SITES * len(points)))
        map_in_order(lambda run: fill(run.start, run.stop), runs)
        codes = np.zeros((len(self._categories), n_tiles * BLOCK_SITES), np.int32)
        codes[:, :n_sites] = points[self._categories]
        self._codes = codes.reshape(len(codes), n_tiles, BLOCK_SITES).transpose(1, 0, 2).copy()

    def search(self, queries: FloatArray, k: int, budget: int) -> Found:
        metric, n_sites = self._metric, self._points.shape[1]
        tile = np.empty((1, len(self._numbers) + 1, len(queries)), np.float32)
        norms = _fill_tiles(np.ascontiguousarray(queries.T), *self._frame, tile, 0, 1)
        factors = np.zeros(
            (len(queries) + -len(queries) % BLOCK_QUERIES, tile.shape[1]), np.float32
        )
        np.multiply(tile[0].T, -2, out=factors[: len(queries)])
        factors[:, -1] = 1
        codes = queries.take(self._categories, axis=1).astype(np.int32)
        survivors, sizes, bounds = sift_tiles(
            factors,
            codes,
            norms,
            2.2 * self._error * norms + UNDERFLOW,
            *(self._tiles, self._codes, self._mismatch, n_sites, self._counts, k),
            1 + 2.2 * self._error,
            min(4 * k + 1000, 2 * n_sites) + RUN,
        )
        sizes[np.maximum(bounds, norms) >= TRUSTED] = -1
        survivors = survivors[:, : sizes.max(initial=0)].copy()
        search = (queries, metric.scales, metric.caps, self._counts, k, 1 + TIE_SLACK, budget)
        return Found(*measure_survivors(*search, self._points, survivors, sizes))

    def arrange(self, x: FloatArray) -> IntArray:
        return np.arange(len(x))

    @staticmethod
    def least_seconds(p: int, n_sites: int, k: float) -> float:
        """For a query in a large batch, if the screen rules out all it should."""
        return (n_sites * (0.1 + 0.015 * p) + k * (300 + 2 * p)) * 1e-9

    def seconds(self, n_scanned: float, k: float, n_queries: int) -> float:
        p, n_sites = self._points.shape
        mismatches = 0.05 * n_sites * len(self._categories)
        # A batch reads the tiles once for all its queries.
        reading = (30_000 + 0.15 * n_sites * p) / min(n_queries, self.most_queries)
        rest = mismatches + reading + n_scanned * (5 + 0.4 * p)
        return self.least_seconds(p, n_sites, k) + float(rest) * 1e-9

    def size_bytes(self) -> int:
        return self._tiles.nbytes + self._codes.nbytes
