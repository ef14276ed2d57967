"""The two searches, and the shortlist that they share.

A shortlist is a run of `squares` and `sites`. A search appends every site within its bound, and
whenever the list has grown by enough, finds the k-th distance, lowers the bound and drops what is
beyond it. Selection takes linear time, so a large k or a great many ties cost no more per site.

Both searches sum a distance column by column without fused operations, so they agree to the bit.
Buffers end with `RUN` spare places, because `at_most` reads that many.
Indices in hot loops are unsigned, because numba's check for negative ones prevents vectorising.
"""

import numba
import numpy as np
from numba import int64, uint64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads
from nearfit_core.models.neighbors.masks import RUN, at_most, count_bits, first_bits, lowest_bit
from nearfit_core.models.neighbors.simd import (
    BLOCK_QUERIES,
    BLOCK_SITES,
    LANES,
    measure_block,
    multiply_block,
)

# Offsets [m + 1] into sites and squared distances, the k-th of those [m], and the work counted.
Lists = tuple[IntArray, IntArray, FloatArray, FloatArray, int]

_FLOATS, _INTEGERS, _MATRIX = reads(numba.float64), reads(int64), reads(numba.float64, 2)
# Queries [m, p], scales, caps, counts, k, 1 + the tie slack, and the entries after which to stop.
_SEARCH = (_MATRIX, _FLOATS, _FLOATS, _INTEGERS, int64, numba.float64, int64)


@inlined
def _term(gap: float, scale: float, cap: float) -> float:
    square = (gap * scale) * (gap * scale)
    return square if square < cap else cap


@inlined
def _kth_of_few(squares: FloatArray, start: int, size: int, k: int) -> float:
    """Quickselect among at most `RUN` values, on a mask of those that may yet be the k-th."""
    kth = np.inf
    listed = undecided = first_bits(size)
    while undecided:
        pivot = squares[uint64(start) + lowest_bit(undecided)]
        within = at_most(squares, start, pivot) & listed
        is_enough = count_bits(within) >= k
        kth = pivot if is_enough else kth
        undecided &= (undecided - uint64(1)) & (within if is_enough else ~within)
    return kth


@inlined
def _kth(
    squares: FloatArray,
    sites: IntArray,
    start: int,
    end: int,
    counts: IntArray,
    k: int,
    spare: FloatArray,
) -> float:
    """Quickselect in which a site counts once for each of its rows; infinite if under k do."""
    size = random = uint64(end - start)
    if size <= RUN and not len(counts):
        return _kth_of_few(squares, start, end - start, k)
    for i in range(size):
        spare[0, i] = squares[uint64(start) + i]
        spare[1, i] = counts[sites[uint64(start) + i]] if len(counts) else 1
    while size:
        if size <= RUN and not len(counts):
            return _kth_of_few(spare[0], 0, int64(size), k)
        random = random * uint64(6364136223846793005) + uint64(1442695040888963407)
        pivot = spare[0, (random >> uint64(32)) * size >> uint64(32)]
        below = through = 0
        for i in range(size):
            below += int64(spare[1, i]) * (spare[0, i] < pivot)
            through += int64(spare[1, i]) * (spare[0, i] <= pivot)
        if below < k <= through:
            return float(pivot)
        side, k = (1.0, k) if k <= below else (-1.0, k - through)
        kept = uint64(0)
        for i in range(size):
            square = spare[0, i]
            spare[0, kept], spare[1, kept] = square, spare[1, i]
            kept += uint64(side * square < side * pivot)
        size = kept
    return np.inf


@inlined
def _keep_within(squares: FloatArray, sites: IntArray, start: int, end: int, bound: float) -> int:
    """Keeps the order, so that a query's sums do not depend on its batch. Returns the new end."""
    kept = uint64(start)
    for i in range(uint64(start), uint64(end)):
        square = squares[i]
        squares[kept], sites[kept] = square, sites[i]
        kept += uint64(square <= bound)
    new_end: int = int64(kept)
    return new_end


@kernel(
    *_SEARCH, reads(numba.float64, 3), _INTEGERS, reads(int64, 2), reads(numba.float64, 4), int64
)
def walk_tree(
    queries: FloatArray,
    scales: FloatArray,
    caps: FloatArray,
    counts: IntArray,
    k: int,
    stretch: float,
    budget: int,
    points: FloatArray,
    order: IntArray,
    leaves: IntArray,
    boxes: FloatArray,
    largest_leaf: int,
) -> Lists:
    """Depth first, four levels at a step. Rounding is monotonic, so no box is beyond its points."""
    n_leaves, room = len(leaves), len(order) + RUN
    offsets, kths = np.zeros(len(queries) + 1, np.int64), np.empty(len(queries))
    sites, squares = np.empty(budget + room, np.int64), np.empty(budget + room)
    spare, sums = np.empty((2, room)), np.empty(largest_leaf + 2 * RUN)
    stack, stack_squares = np.empty(16 * LANES, np.int64), np.empty(16 * LANES)
    query = np.empty(len(scales))
    # The made-up node 0 leads to the level from which whole steps reach the leaves.
    top = 1 << (int64(lowest_bit(uint64(n_leaves))) % 4)
    done = end = work = 0
    while done < len(queries) and end <= budget:
        for j in range(len(query)):
            query[j] = queries[done, j]
        start, bound, kth = end, np.inf, np.inf
        due, settled = start + (1 if len(counts) else k), start
        stack[0], stack_squares[0], depth = 0, 0.0, uint64(1)
        while depth:
            depth -= uint64(1)
            node = stack[depth]
            if stack_squares[depth] > bound:
                continue
            if node < n_leaves:
                measure_block(boxes, node, query, scales, caps, sums, 0)
                nearest, count = (0, LANES) if node else (top, top)
                least = sums[uint64(nearest)]
                for lane in range(uint64(nearest), uint64(nearest + count)):
                    nearest = int64(lane) if sums[lane] < least else nearest
                    least = min(least, sums[lane])
                # Off the stack come the nearest, its sibling, its cousins, and so on.
                for kinship in range(count - 1, -1, -1):
                    near = sums[uint64(nearest ^ kinship)]
                    stack[depth], stack_squares[depth] = LANES * node + (nearest ^ kinship), near
                    depth += uint64(near <= bound)
                continue
            first, last = leaves[uint64(node - n_leaves), 0], leaves[uint64(node - n_leaves), 1]
            origin = first - first % LANES
            for place in range(origin, last, LANES):
                measure_block(points, place // LANES, query, scales, caps, sums, place - origin)
            work += last - first
            for run in range(first, last, RUN):
                within = at_most(sums, run - origin, bound) & first_bits(last - run)
                while within:
                    i = uint64(run) + lowest_bit(within)
                    squares[uint64(end)], sites[uint64(end)] = sums[i - uint64(origin)], order[i]
                    end, within = end + 1, within & (within - uint64(1))
            if end >= due:
                kth = _kth(squares, sites, start, end, counts, k, spare)
                bound = kth * stretch
                settled = end = _keep_within(squares, sites, start, end, bound)
                due = end + (end - start) // 2 + 1
        if end > settled:
            kth = _kth(squares, sites, start, end, counts, k, spare)
            end = _keep_within(squares, sites, start, end, kth * stretch)
        kths[done], offsets[done + 1] = kth, end
        done += 1
    return offsets[: done + 1], sites[:end], squares[:end], kths[:done], work


@kernel(
    *(reads(numba.float32, 2), reads(numba.int32, 2), _FLOATS, _FLOATS),
    *(reads(numba.float32, 3), reads(numba.int32, 3), numba.float32, int64, _INTEGERS),
    *(int64, numba.float64, int64),
)
def sift_tiles(
    queries: AnyArray,
    query_codes: AnyArray,
    norms: FloatArray,
    margins: FloatArray,
    tiles: AnyArray,
    tile_codes: AnyArray,
    mismatch: float,
    n_sites: int,
    counts: IntArray,
    k: int,
    stretch: float,
    capacity: int,
) -> tuple[IntArray, IntArray, FloatArray]:
    """Shortlist by rough distances, within kth · stretch + margin.

    `queries` is padded to whole blocks. Returns the sites [m, capacity], how many each query has
    (-1 if too many), and its bound.
    """
    m = len(norms)
    sites, squares = np.empty(m * capacity, np.int64), np.empty(m * capacity + RUN)
    sizes, due, bounds = np.zeros(m, np.int64), np.full(m, k), np.full(m, np.inf)
    limits, spare = np.full(m, np.inf, np.float32), np.empty((2, capacity + RUN))
    scores = np.empty(BLOCK_QUERIES * BLOCK_SITES, np.float32)
    for tile in range(len(tiles)):
        listed = first_bits(n_sites - tile * BLOCK_SITES)
        for first in range(0, m, BLOCK_QUERIES):
            multiply_block(queries, first, tiles, tile, scores)
            for a in range(uint64(first), uint64(min(first + BLOCK_QUERIES, m))):
                row = (a - uint64(first)) * uint64(BLOCK_SITES)
                for j in range(uint64(query_codes.shape[1])):
                    code = query_codes[a, j]
                    for i in range(uint64(BLOCK_SITES)):
                        scores[row + i] += mismatch * np.float32(tile_codes[tile, j, i] != code)
                within = at_most(scores, int64(row), limits[a]) & listed
                if not within:
                    continue
                start = int64(a) * capacity
                end = start + sizes[a]
                while within:
                    i = lowest_bit(within)
                    squares[end] = scores[row + i] + norms[a]
                    sites[end] = tile * BLOCK_SITES + int64(i)
                    end, within = end + 1, within & (within - uint64(1))
                if end - start >= due[a]:
                    kth = _kth(squares, sites, start, end, counts, k, spare)
                    bounds[a] = max(kth, 0.0) * stretch + margins[a]
                    end = _keep_within(squares, sites, start, end, bounds[a])
                    due[a], limits[a] = (end - start) * 3 // 2, bounds[a] - norms[a]
                sizes[a] = end - start
                if max(sizes[a], due[a]) + RUN > capacity:
                    sizes[a], limits[a] = -1, -np.inf
    for b in range(m):
        if sizes[b] > 0:
            start, end = b * capacity, b * capacity + sizes[b]
            kth = _kth(squares, sites, start, end, counts, k, spare)
            bounds[b] = max(kth, 0.0) * stretch + margins[b]
            sizes[b] = _keep_within(squares, sites, start, end, bounds[b]) - start
    return sites.reshape(m, capacity), sizes, bounds


@kernel(*_SEARCH, _MATRIX, reads(int64, 2), _INTEGERS)
def measure_survivors(
    queries: FloatArray,
    scales: FloatArray,
    caps: FloatArray,
    counts: IntArray,
    k: int,
    stretch: float,
    budget: int,
    points: FloatArray,
    survivors: IntArray,
    sizes: IntArray,
) -> Lists:
    """Exact distances to the sites that `sift_tiles` kept, or to all where the size is -1."""
    n_sites = points.shape[1]
    offsets, kths = np.zeros(len(queries) + 1, np.int64), np.empty(len(queries))
    sites, squares = np.empty(budget + n_sites, np.int64), np.empty(budget + n_sites + RUN)
    spare = np.empty((2, n_sites + RUN))
    # A column at a time for all the queries, so that it is fetched from memory once.
    measured = np.zeros(survivors.shape)
    for j in range(len(scales)):
        scale, cap, column = scales[j], caps[j], points[j]
        for a in range(len(queries)):
            x = queries[a, j]
            for place in range(sizes[a]):
                measured[a, place] += _term(column[uint64(survivors[a, place])] - x, scale, cap)
    done = end = work = 0
    while done < len(queries) and end <= budget:
        start, takes_all = end, sizes[done] < 0
        first, size = uint64(start), uint64(n_sites if takes_all else sizes[done])
        for i in range(size):
            sites[first + i] = int64(i) if takes_all else survivors[done, i]
            squares[first + i] = 0.0 if takes_all else measured[done, i]
        for j in range(len(scales) if takes_all else 0):
            x, scale, cap, column = queries[done, j], scales[j], caps[j], points[j]
            for i in range(size):
                squares[first + i] += _term(column[i] - x, scale, cap)
        kths[done] = _kth(squares, sites, start, start + int64(size), counts, k, spare)
        end = _keep_within(squares, sites, start, start + int64(size), kths[done] * stretch)
        work += n_sites if takes_all else 0
        done += 1
        offsets[done] = end
    return offsets[: done + 1], sites[:end], squares[:end], kths[:done], work
