"""A screen by products of 16-bit integers: quick where a tree would visit most of its leaves.

With x and q centred and rounded (`tiles.py`), a = ‖q‖² + (‖x‖² − 2q·x) + mismatches is a rough
squared distance. It only rules points out. Those it cannot are measured by subtraction in float64,
so the answer is exact.

The margin. Let d be the true distance, r that between the rounded points, and u = 2⁻²⁴.
- Rounding moves each of p coordinates by half a step, and so a point by at most ε‖x‖ + τ, where
  ε = √p / (2·NORM) and τ = √p·LEAST_STEP. As ‖x‖ ≤ ‖q‖ + d, |r − d| ≤ εd + δ with δ = 2ε‖q‖ + 2τ.
  Only the query's norm matters: an outlier among the points widens no margin.
- The inner product of the integers is exact. With m categories, at most 2m + 6 roundings to
  float32 follow, each of a value under ‖q‖² + ‖x‖² + 2‖x‖‖q‖ + mismatches ≤ 6(‖q‖² + r²).
  So |a − r²| ≤ c(‖q‖² + r²), where c = 6(2m + 6)u.
If aₖ is the k-th rough value, k points have r² ≤ (aₖ + c‖q‖²) / (1 − c), which bounds the true k-th
distance. Going back the same way, any point tied with it or nearer has
    a ≤ w·(√(aₖ + c‖q‖²) + 2δ)² + c‖q‖²,  where w = (1 + slack)(1 + c)(1 + ε)² / ((1 − c)(1 − ε)²).
The bound is compared in float32, but rounding is monotonic. ε and c have 1% to spare, for the
errors of float64 and for taking ‖q‖ from the rounded query.

The range. A typical row is scaled to a norm of 1. Underflow loses under 2⁻¹⁰⁰ in all, which is
added to the margin. Coordinates are clipped at 2⁴⁰, so nothing overflows. A clipped point is at
least 2³⁹ from a query within 2³⁵ of the centre, so it cannot pass a bound under 2⁷⁰, roughly or
truly. Any other query, and one that too many points pass, is measured against every point.
"""

import math
from typing import Any

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.models.neighbors.columns import Columns
from nearfit_core.models.neighbors.engine import Found
from nearfit_core.models.neighbors.kernels import measure_pairs, settle_survivors, sift_tiles
from nearfit_core.models.neighbors.masks import RUN
from nearfit_core.models.neighbors.metric import TIE_SLACK, Metric
from nearfit_core.models.neighbors.simd import BLOCK_QUERIES, TILE_POINTS, aligned_zeros
from nearfit_core.models.neighbors.tiles import LEAST_STEP, NORM, Axes, Tiles
from nearfit_core.models.neighbors.unique_points import spread_sample

TRUSTED = 2.0**70
UNDERFLOW = 2.0**-100
# Queries that pass over the tiles together, with their shortlists in the cache.
SIFTED_TOGETHER = 42 * BLOCK_QUERIES


class Screen:
    most_queries = 1024

    def __init__(self, points: Columns, counts: IntArray, metric: Metric) -> None:
        self._points, self._counts, self._metric = points, counts, metric
        self._n_points = points.n_rows
        numbers, self._categories = map(np.flatnonzero, (~metric.is_category, metric.is_category))

        # ε, τ, c and w of the margin.
        self._rounding = 1.01 * math.sqrt(len(numbers)) / (2 * NORM)
        self._least_rounding = math.sqrt(len(numbers)) * LEAST_STEP
        self._error = 1.01 * 6 * (2 * len(self._categories) + 6) * 2.0**-24
        self._widening = (1 + TIE_SLACK) * (1 + self._error) / (1 - self._error)
        self._widening *= ((1 + self._rounding) / (1 - self._rounding)) ** 2

        # Medians, because one outlier would drag a mean away from all the other rows.
        sample = points.take(spread_sample(self._n_points, 63))[numbers]
        centre, scales = np.sort(sample)[:, sample.shape[1] // 2], metric.scales[numbers]
        norms = np.square((sample - centre[:, None]) * scales[:, None]).sum(axis=0)
        mismatch = float(metric.caps[self._categories].max(initial=0))
        typical = max(float(np.median(norms)), mismatch) or float(norms.max()) or 1.0
        self._mismatch = mismatch / typical
        self._axes = Axes.of(numbers, centre, scales, 1 / math.sqrt(typical))
        self._tiles = Tiles.of(points, self._axes)

        n_tiles = len(self._tiles.pairs)
        codes = np.zeros((len(self._categories), n_tiles * TILE_POINTS), np.int32)
        for own, j in zip(codes, self._categories.tolist(), strict=True):
            own[: self._n_points] = points.arrays[j]
        self._codes = codes.reshape(len(codes), n_tiles, TILE_POINTS).transpose(1, 0, 2).copy()

    def search(self, queries: FloatArray, k: int, budget: int, patience: int) -> Found:
        metric, points, columns = self._metric, self._points, Columns.of_matrix(queries)
        survivors, sizes = self._sift(columns, k)
        # In the order of the points, so that each column is read forwards.
        order, measured = np.argsort(survivors), np.zeros(len(survivors))
        pairs = survivors[order], np.repeat(np.arange(len(sizes)), np.maximum(sizes, 0))[order]
        measure_pairs(
            points.addresses, columns.addresses, metric.scales, metric.caps, *pairs, measured
        )
        measured[order] = measured.copy()
        search = (queries, metric.scales, metric.caps, self._counts, k, 1 + TIE_SLACK, budget)
        listed = (points.addresses, points.n_rows, survivors, measured, sizes)
        return Found(*settle_survivors(*search, patience, *listed))

    def _sift(self, queries: Columns, k: int) -> tuple[IntArray, IntArray]:
        """Runs of the points that each query cannot rule out, and their sizes, or -1 for all."""
        rounded = Tiles.of(queries, self._axes, n_spare=BLOCK_QUERIES)
        n_rounded = len(rounded.pairs) * TILE_POINTS
        pairs = np.ascontiguousarray(rounded.pairs.transpose(0, 2, 1).reshape(n_rounded, -1))
        steps, norms = rounded.terms.transpose(1, 0, 2).reshape(2, n_rounded)
        norms = norms[: queries.n_rows].astype(np.float64)
        each = (
            pairs,
            -2 * steps,
            np.asarray(queries.arrays)[self._categories].T.astype(np.int32, order="C"),
            norms,
            4 * self._rounding * np.sqrt(norms) + 5 * self._least_rounding,
            self._error * norms + UNDERFLOW,
        )
        points = (self._tiles.pairs, self._tiles.terms, self._codes, self._mismatch, self._n_points)
        m, capacity = min(len(norms), SIFTED_TOGETHER), min(4 * k + 1000, 2 * self._n_points)
        shape = m, capacity + 2 * RUN
        point_ids, tallies, bounds = np.empty(shape, np.int64), np.empty((2, m), int), np.empty(m)
        scores = aligned_zeros((BLOCK_QUERIES * TILE_POINTS,), np.float32)
        limits = np.empty(m + BLOCK_QUERIES, np.float32)
        room = (
            point_ids,
            np.empty(shape),
            tallies,
            bounds,
            limits,
            scores,
            np.empty((2, shape[1])),
        )
        runs, all_sizes = [], []
        for first in range(0, len(norms), SIFTED_TOGETHER):
            some = [array[first : first + SIFTED_TOGETHER] for array in each]
            arguments: tuple[Any, ...] = (*some, *points, self._counts, k, self._widening, *room)
            sift_tiles(*arguments)
            m = len(own_norms := some[3])
            sizes = np.where(np.maximum(bounds[:m], own_norms) < TRUSTED, tallies[0, :m], -1)
            places = np.arange(sizes.max())
            runs.append(point_ids[:m, : len(places)][places < sizes[:, None]])
            all_sizes.append(sizes)
        return np.concatenate(runs), np.concatenate(all_sizes)

    def arrange(self, x: FloatArray) -> IntArray:
        return np.arange(len(x))

    @staticmethod
    def least_seconds(p: int, n_points: int, k: float) -> float:
        """For a query in a large batch, if the screen rules out all it should."""
        return (n_points * (0.1 + 0.015 * p) + k * (300 + 2 * p)) * 1e-9

    def seconds(self, n_scanned: float, k: float, n_queries: int) -> float:
        p, n_points = len(self._points), self._n_points
        mismatches = 0.05 * n_points * len(self._categories)
        # A batch reads the tiles once for all its queries.
        reading = (30_000 + 0.15 * n_points * p) / min(n_queries, SIFTED_TOGETHER)
        rest = mismatches + reading + n_scanned * (5 + 0.4 * p)
        return self.least_seconds(p, n_points, k) + float(rest) * 1e-9

    def size_bytes(self) -> int:
        return self._tiles.pairs.nbytes + self._tiles.terms.nbytes + self._codes.nbytes
