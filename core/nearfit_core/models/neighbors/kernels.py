"""The two searches, and the shortlist that they share.

A shortlist is a run of `squares` and `point_ids`. A search appends every point within its bound,
and whenever the list has grown by enough, finds the k-th distance, lowers the bound and drops what
is beyond it. Selection takes linear time, so a large k or many ties cost no more per point.

Both searches sum a distance column by column without fused operations, so they agree to the bit.
Buffers end with `RUN` spare places, because `at_most` reads that many.
Indices in hot loops are unsigned, because numba's check for negative ones prevents vectorising.
"""

import numba
import numpy as np
from numba import int64, uint64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import borrowing, inlined, kernel, reads, writes
from nearfit_core.models.neighbors.columns import cell
from nearfit_core.models.neighbors.engine import ENTRY_WORK
from nearfit_core.models.neighbors.masks import RUN, at_most, count_bits, first_bits, lowest_bit
from nearfit_core.models.neighbors.simd import (
    BLOCK_QUERIES,
    BLOCK_WIDTH,
    TILE_POINTS,
    measure_block,
    score_block,
)

# The fields of `Found`.
Lists = tuple[IntArray, IntArray, FloatArray, FloatArray, int, bool]

COLUMNS_AT_ONCE = 4

_FLOATS, _INTEGERS, _MATRIX = reads(numba.float64), reads(int64), reads(numba.float64, 2)
# Queries [p, m], scales, caps, counts, k, 1 + the tie slack, the budget and the patience.
_SEARCH = (_MATRIX, _FLOATS, _FLOATS, _INTEGERS, int64, numba.float64, int64, int64)


@inlined
def _term(gap: float, scale: float, cap: float) -> float:
    square = (gap * scale) * (gap * scale)
    return square if square < cap else cap


@borrowing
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


@borrowing
def _kth(
    squares: FloatArray,
    point_ids: IntArray,
    start: int,
    end: int,
    counts: IntArray,
    k: int,
    ceiling: float,
    spare: FloatArray,
) -> float:
    """Quickselect in which a point counts once for each of its rows; infinite if under k do.

    The k-th is known to be at most `ceiling`.
    """
    size = random = uint64(end - start)
    if size <= RUN and not len(counts):
        return _kth_of_few(squares, start, end - start, k)
    size = uint64(0)
    for i in range(uint64(start), uint64(end)):
        spare[0, size], spare[1, size] = squares[i], counts[point_ids[i]] if len(counts) else 1
        size += uint64(squares[i] <= ceiling)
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


@borrowing
def _keep_within(
    squares: FloatArray, point_ids: IntArray, start: int, end: int, bound: float
) -> int:
    """Keeps the order, so that a query's sums do not depend on its batch. Returns the new end."""
    kept = uint64(start)
    for i in range(uint64(start), uint64(end)):
        square = squares[i]
        squares[kept], point_ids[kept] = square, point_ids[i]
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
    patience: int,
    points: FloatArray,
    order: IntArray,
    leaves: IntArray,
    boxes: FloatArray,
    largest_leaf: int,
) -> Lists:
    """Depth first, four levels at a step. Rounding is monotonic, so no box is beyond its points."""
    n_leaves, room = len(leaves), len(order) + RUN
    offsets, kths = np.zeros(queries.shape[1] + 1, np.int64), np.empty(queries.shape[1])
    point_ids, squares = np.empty(budget + room, np.int64), np.empty(budget + room)
    spare, sums = np.empty((2, room)), np.empty(largest_leaf + 2 * RUN)
    stack, stack_squares = np.empty(16 * BLOCK_WIDTH, np.int64), np.empty(16 * BLOCK_WIDTH)
    query = np.empty(len(scales))
    # The made-up node 0 leads to the level from which whole steps reach the leaves.
    top = 1 << (int64(lowest_bit(uint64(n_leaves))) % 4)
    done = end = work = 0
    while done < queries.shape[1] and end <= budget:
        for j in range(len(query)):
            query[j] = queries[j, done]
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
                nearest, count = (0, BLOCK_WIDTH) if node else (top, top)
                least = sums[uint64(nearest)]
                for child in range(uint64(nearest), uint64(nearest + count)):
                    nearest = int64(child) if sums[child] < least else nearest
                    least = min(least, sums[child])
                # Off the stack come the nearest, its sibling, its cousins, and so on.
                for kinship in range(count - 1, -1, -1):
                    near = sums[uint64(nearest ^ kinship)]
                    stack[depth], stack_squares[depth] = (
                        BLOCK_WIDTH * node + (nearest ^ kinship),
                        near,
                    )
                    depth += uint64(near <= bound)
                continue
            if work + ENTRY_WORK * end > patience:
                return (
                    offsets[: done + 1],
                    point_ids[:start],
                    squares[:start],
                    kths[:done],
                    work,
                    True,
                )
            first, last = leaves[uint64(node - n_leaves), 0], leaves[uint64(node - n_leaves), 1]
            origin = first - first % BLOCK_WIDTH
            for place in range(origin, last, BLOCK_WIDTH):
                measure_block(
                    points, place // BLOCK_WIDTH, query, scales, caps, sums, place - origin
                )
            work += last - first
            for run in range(first, last, RUN):
                within = at_most(sums, run - origin, bound) & first_bits(last - run)
                while within:
                    i = uint64(run) + lowest_bit(within)
                    squares[uint64(end)], point_ids[uint64(end)] = (
                        sums[i - uint64(origin)],
                        order[i],
                    )
                    end, within = end + 1, within & (within - uint64(1))
            if end >= due:
                kth = _kth(squares, point_ids, start, end, counts, k, kth, spare)
                bound = kth * stretch
                settled = end = _keep_within(squares, point_ids, start, end, bound)
                due = end + (end - start) // 2 + 1
        if end > settled:
            kth = _kth(squares, point_ids, start, end, counts, k, kth, spare)
            end = _keep_within(squares, point_ids, start, end, kth * stretch)
        kths[done], offsets[done + 1] = kth, end
        done += 1
    return offsets[: done + 1], point_ids[:end], squares[:end], kths[:done], work, False


@inlined
def _rough_bound(kth: float, widening: float, blur: float, error: float) -> float:
    """The greatest rough value of a point that may be as near as the k-th. See `screen.py`."""
    return float(widening * (np.sqrt(max(kth, 0.0) + error) + blur) ** 2 + error)


@kernel(
    *(reads(numba.int32, 2), reads(numba.float32), reads(numba.int32, 2), *[_FLOATS] * 3),
    *(reads(numba.int32, 3), reads(numba.float32, 3), reads(numba.int32, 3), numba.float32),
    *(int64, _INTEGERS, int64, numba.float64),
    *(writes(int64, 2), writes(numba.float64, 2), writes(int64, 2), writes(numba.float64)),
    *(writes(numba.float32), writes(numba.float32), writes(numba.float64, 2)),
    _nrt=False,  # It allocates nothing, so it need not count references.
)
def sift_tiles(
    queries: AnyArray,
    factors: AnyArray,
    query_codes: AnyArray,
    norms: FloatArray,
    blurs: FloatArray,
    errors: FloatArray,
    pairs: AnyArray,
    terms: AnyArray,
    tile_codes: AnyArray,
    mismatch: float,
    n_points: int,
    counts: IntArray,
    k: int,
    widening: float,
    point_ids: IntArray,
    squares: FloatArray,
    tallies: IntArray,
    bounds: FloatArray,
    limits: AnyArray,
    scores: AnyArray,
    spare: FloatArray,
) -> None:
    """Shortlist by rough distances. `queries` and `factors` are padded to whole blocks.

    Fills `point_ids` [m, capacity], their number in `tallies[0]` (-1 if too many), and `bounds`.
    The other arrays are room to work in.
    """
    m, capacity, sizes, due = len(norms), point_ids.shape[1], tallies[0], tallies[1]
    for b in range(len(limits)):
        limits[b] = np.inf if b < m else -np.inf
    for b in range(m):
        sizes[b], due[b], bounds[b] = 0, k, np.inf
    for tile in range(len(pairs)):
        listed, is_last = first_bits(n_points - tile * TILE_POINTS), tile == len(pairs) - 1
        for first in range(0, m, BLOCK_QUERIES):
            # Mismatches only add to a score, so they can wait until the numbers have passed.
            hits = score_block(queries, factors, limits, first, pairs, terms, tile, scores)
            hits = first_bits(min(BLOCK_QUERIES, m - first)) if is_last else hits
            while hits:
                a, row = uint64(first) + lowest_bit(hits), lowest_bit(hits) * uint64(TILE_POINTS)
                hits &= hits - uint64(1)
                for j in range(uint64(query_codes.shape[1])):
                    code = query_codes[a, j]
                    for i in range(uint64(TILE_POINTS)):
                        scores[row + i] += mismatch * np.float32(tile_codes[tile, j, i] != code)
                within, end = at_most(scores, int64(row), limits[a]) & listed, sizes[a]
                while within:
                    i = lowest_bit(within)
                    squares[a, uint64(end)] = scores[row + i] + norms[a]
                    point_ids[a, uint64(end)] = tile * TILE_POINTS + int64(i)
                    end, within = end + 1, within & (within - uint64(1))
                if end >= (1 if is_last else due[a]):
                    kth = _kth(squares[a], point_ids[a], 0, end, counts, k, np.inf, spare)
                    bounds[a] = _rough_bound(kth, widening, blurs[a], errors[a])
                    end = _keep_within(squares[a], point_ids[a], 0, end, bounds[a])
                    due[a], limits[a] = end * 3 // 2, bounds[a] - norms[a]
                sizes[a] = end
                if max(end, due[a]) + 2 * RUN > capacity:
                    sizes[a], limits[a] = -1, -np.inf


@kernel(_INTEGERS, _INTEGERS, _FLOATS, _FLOATS, _INTEGERS, _INTEGERS, writes(numba.float64))
def measure_pairs(
    point_columns: IntArray,
    query_columns: IntArray,
    scales: FloatArray,
    caps: FloatArray,
    point_ids: IntArray,
    query_ids: IntArray,
    squares: FloatArray,
) -> None:
    """Add each pair's distance to `squares`, a few columns at a time, to fetch each once."""
    n_whole = len(scales) - len(scales) % COLUMNS_AT_ONCE
    for first in range(0, n_whole, COLUMNS_AT_ONCE):
        for i in range(len(squares)):
            square, point, query = squares[i], point_ids[i], query_ids[i]
            for step in range(COLUMNS_AT_ONCE):
                j = uint64(first + step)
                gap = cell(point_columns[j], point) - cell(query_columns[j], query)
                square += _term(gap, scales[j], caps[j])
            squares[i] = square
    for j in range(n_whole, len(scales)):
        for i in range(len(squares)):
            gap = cell(point_columns[j], point_ids[i]) - cell(query_columns[j], query_ids[i])
            squares[i] += _term(gap, scales[j], caps[j])


@kernel(*_SEARCH, _INTEGERS, int64, _INTEGERS, _FLOATS, _INTEGERS)
def settle_survivors(
    queries: FloatArray,
    scales: FloatArray,
    caps: FloatArray,
    counts: IntArray,
    k: int,
    stretch: float,
    budget: int,
    patience: int,
    addresses: IntArray,
    n_points: int,
    survivors: IntArray,
    measured: FloatArray,
    sizes: IntArray,
) -> Lists:
    """Keep the nearest of each query's run of `survivors`, or of all where its size is -1."""
    offsets, kths = np.zeros(queries.shape[1] + 1, np.int64), np.empty(queries.shape[1])
    point_ids, squares = np.empty(budget + n_points, np.int64), np.empty(budget + n_points + RUN)
    spare = np.empty((2, n_points + RUN))
    done = end = work = n_read = 0
    while done < queries.shape[1] and end <= budget:
        start, takes_all = end, sizes[done] < 0
        if work + n_points * takes_all + ENTRY_WORK * end > patience:
            return offsets[: done + 1], point_ids[:end], squares[:end], kths[:done], work, True
        first, size = uint64(start), uint64(n_points if takes_all else sizes[done])
        for i in range(size):
            point_ids[first + i] = int64(i) if takes_all else survivors[uint64(n_read) + i]
            squares[first + i] = 0.0 if takes_all else measured[uint64(n_read) + i]
        n_read += max(sizes[done], 0)
        for j in range(len(scales) if takes_all else 0):
            x, scale, cap, column = queries[j, done], scales[j], caps[j], addresses[j]
            for i in range(size):
                squares[first + i] += _term(cell(column, i) - x, scale, cap)
        kths[done] = _kth(squares, point_ids, start, start + int64(size), counts, k, np.inf, spare)
        end = _keep_within(squares, point_ids, start, start + int64(size), kths[done] * stretch)
        work += n_points if takes_all else 0
        done += 1
        offsets[done] = end
    return offsets[: done + 1], point_ids[:end], squares[:end], kths[:done], work, False
