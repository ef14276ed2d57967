"""From the points found to averages and votes, for one k or for every k up to it.

Rows nearer than the k-th have a whole place each, and rows tied with it share the places left.
Distance weighting multiplies a place by 1/d; if any row is at distance 0, only such rows count.
"""

import math

import numba
import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes
from nearfit_core.models.neighbors.columns import prefetch

# Targets lie all over memory, so each is asked for this many entries before it is needed.
LOOK_AHEAD = 32

_FLOATS, _INTEGERS, _MATRIX = reads(numba.float64), reads(numba.int64), reads(numba.float64, 2)
# What was found (offsets, points, squares), then the points (counts, targets, whether those are
# classes, whether to weigh by distance), the tie slack, and each query's own point and target.
_BALLOT = (
    *(_INTEGERS, _INTEGERS, _FLOATS),
    *(_INTEGERS, _MATRIX, numba.boolean, numba.boolean, numba.float64),
    *(_INTEGERS, _MATRIX),
)


@inlined
def _n_rows(counts: IntArray, point: int, without: int) -> int:
    """The rows at a point, less the one that is left out of the point `without`."""
    return (counts[point] if len(counts) else 1) - (point == without)


@inlined
def _closeness(square: float, nearest: float) -> float:
    """1/d as a fraction of the nearest row's, which cannot overflow."""
    return 1.0 if square <= nearest else math.sqrt(nearest) / math.sqrt(square)


@kernel(*_BALLOT, _FLOATS, numba.int64, _INTEGERS, *[writes(numba.float64, 2)] * 2)
def vote(
    offsets: IntArray,
    point_ids: IntArray,
    squares: FloatArray,
    counts: IntArray,
    targets: FloatArray,
    has_classes: bool,
    by_distance: bool,
    slack: float,
    own_point_ids: IntArray,
    own_targets: FloatArray,
    kths: FloatArray,
    k: int,
    rows: IntArray,
    values: FloatArray,
    class_distances: FloatArray,
) -> FloatArray:
    """Fill `rows` of the zeroed `values`, and of the infinite `class_distances` if it has any.

    With `own_point_ids`, each query is a training row to leave out. Returns, for each entry, the
    weight of one of its rows.
    """
    weights = np.empty(len(point_ids))
    for query in range(len(kths)):
        entries, row = range(offsets[query], offsets[query + 1]), rows[query]
        without = own_point_ids[query] if len(own_point_ids) else -1
        edge, nearest, n_nearer, n_tied = kths[query] * (1 - slack), np.inf, 0, 0
        for i in entries:
            prefetch(targets, point_ids[min(i + LOOK_AHEAD, len(point_ids) - 1)])
            n = _n_rows(counts, point_ids[i], without)
            n_nearer += n * (squares[i] < edge)
            n_tied += n * (squares[i] >= edge)
            nearest = min(nearest, squares[i] if n else np.inf)
        share, total = (k - n_nearer) / n_tied, 0.0
        for i in entries:
            point = point_ids[i]
            n = _n_rows(counts, point, without)
            weight = 1.0 if squares[i] < edge else share
            weights[i] = weight = weight * (_closeness(squares[i], nearest) if by_distance else 1.0)
            total += weight * n
            if n and has_classes:
                label = int(targets[point, 0])
                values[row, label] += weight * n
                if len(class_distances):
                    distance = math.sqrt(squares[i])
                    class_distances[row, label] = min(class_distances[row, label], distance)
            elif n:
                for j in range(values.shape[1]):
                    others = targets[point, j] - own_targets[query, j] if point == without else 0.0
                    values[row, j] += weight * (n * targets[point, j] + others)
        for j in range(values.shape[1]):
            values[row, j] /= total
        for i in entries:
            weights[i] /= total
    return weights


@inlined
def _winner(
    votes: FloatArray, total: float, class_squares: FloatArray, positive: int, slack: float
) -> int:
    """The rule of `decision.choose_classes`, at a threshold of one half."""
    if positive >= 0:
        return positive if votes[positive] / total - 0.5 > 1e-12 else 1 - positive
    most, least = 0.0, np.inf
    for label in range(len(votes)):
        most = max(most, votes[label])
    leading = most - 1e-12 * total
    for label in range(len(votes)):
        least = min(least, class_squares[label] if votes[label] >= leading else np.inf)
    for label in range(len(votes)):
        if votes[label] >= leading and class_squares[label] <= least * (1 + slack):
            return label
    return 0


@inlined
def _sort(squares: FloatArray, point_ids: IntArray, start: int, end: int) -> None:
    """Shell's sort, nearest first."""
    gap = end - start
    while gap > 1:
        gap = 1 if gap < 64 else gap * 2 // 7 | 1
        for i in range(start + gap, end):
            square, point, place = squares[i], point_ids[i], i
            while place >= start + gap and squares[place - gap] > square:
                squares[place], point_ids[place] = squares[place - gap], point_ids[place - gap]
                place -= gap
            squares[place], point_ids[place] = square, point


@kernel(*_BALLOT, numba.int64, numba.int64, numba.float64, numba.int64)
def sum_errors(
    offsets: IntArray,
    point_ids: IntArray,
    squares: FloatArray,
    counts: IntArray,
    targets: FloatArray,
    has_classes: bool,
    by_distance: bool,
    slack: float,
    own_point_ids: IntArray,
    own_targets: FloatArray,
    n_outputs: int,
    positive: int,
    error_unit: float,
    max_k: int,
) -> FloatArray:
    """[2, max_k]: the errors of training rows at each k, with each row kept and with it left out.

    Two running sums follow k along the sorted points: over those nearer than the k-th, and over
    those up to its last tie. If the ties' share is s, the vote is (1 − s)·nearer + s·through.
    """
    errors, point_ids, squares = np.zeros((2, max_k)), point_ids.copy(), squares.copy()
    sums, votes, class_squares = np.empty((2, n_outputs)), np.empty(n_outputs), np.empty(n_outputs)
    ends, n_rows, weights = np.empty(2, np.int64), np.empty(2), np.empty(2)
    for query in range(len(own_point_ids)):
        start, end = offsets[query], offsets[query + 1]
        _sort(squares, point_ids, start, end)
        for is_left_out in range(2):
            without = own_point_ids[query] if is_left_out else -1
            sums[:], class_squares[:], ends[:], n_rows[:], weights[:] = 0, np.inf, start, 0, 0
            kth, n_reached, nearest = start - 1, 0, np.inf
            for k in range(1, max_k + 1):
                while n_reached < k:
                    kth += 1
                    n_reached += _n_rows(counts, point_ids[kth], without)
                nearest = min(nearest, squares[kth])
                for side in range(2):
                    edge = squares[kth] * (1 + slack if side else 1 - slack)
                    for i in range(ends[side], end):
                        if squares[i] > edge or (squares[i] == edge and not side):
                            break
                        point = point_ids[i]
                        n = _n_rows(counts, point, without)
                        weight = _closeness(squares[i], nearest) if by_distance else 1.0
                        ends[side] += 1
                        n_rows[side] += n
                        weights[side] += weight * n
                        if n and has_classes:
                            label = int(targets[point, 0])
                            sums[side, label] += weight * n
                            class_squares[label] = min(class_squares[label], squares[i])
                        elif n:
                            # Sums of differences from the truth lose nothing to an offset in y.
                            for j in range(n_outputs):
                                gap = targets[point, j] - own_targets[query, j]
                                sums[side, j] += weight * (n + (point == without)) * gap
                share = (k - n_rows[0]) / (n_rows[1] - n_rows[0])
                total, error = (1 - share) * weights[0] + share * weights[1], 0.0
                for j in range(n_outputs):
                    votes[j] = (1 - share) * sums[0, j] + share * sums[1, j]
                if has_classes:
                    label = _winner(votes, total, class_squares, positive, slack)
                    error = 1.0 * (label != own_targets[query, 0])
                else:
                    for j in range(n_outputs):
                        error += (votes[j] / total / error_unit) ** 2
                errors[is_left_out, k - 1] += error
    return errors
