"""Sums over rows, by cell. B is the [rows, cells] matrix of mixing weights, and is never formed.

A row has two weights a variable, so these cost the same however many knots or levels there are.
`variables` picks columns of `positions`, and `starts` gives the first cell of each one picked.
"""

import numpy as np
from numba import float32, float64, int64

from nearfit_core.base.arrays import AnyArray, FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes

ROWS_AT_ONCE = 2048
LOCATED = reads(float32, 2), reads(int64), reads(int64)


@kernel(*LOCATED, reads(float64, 2), writes(float64, 2))
def look_up(
    positions: AnyArray, variables: IntArray, starts: IntArray, table: FloatArray, out: FloatArray
) -> None:
    """out = B table."""
    for i in range(len(positions)):
        for k in range(table.shape[1]):
            total = 0.0
            for a in range(len(variables)):
                position = positions[i, variables[a]]
                whole = int(position)
                cell, part = np.uint64(starts[a] + whole), position - whole
                total += table[cell, k] + part * (table[cell + np.uint64(1), k] - table[cell, k])
            out[i, k] = total


@kernel(*LOCATED, reads(float64), writes(float64))
def add_up(
    positions: AnyArray, variables: IntArray, starts: IntArray, values: FloatArray, out: FloatArray
) -> None:
    """out += Bᵀ values."""
    for i in range(len(positions)):
        value = values[i]
        for a in range(len(variables)):
            position = positions[i, variables[a]]
            whole = int(position)
            cell, upper = np.uint64(starts[a] + whole), (position - whole) * value
            out[cell] += value - upper
            out[cell + np.uint64(1)] += upper


@inlined
def _split(positions: AnyArray, variables: IntArray, starts: IntArray) -> tuple[AnyArray, AnyArray]:
    """Each position's cell, and its share of the next: [variables, rows]."""
    cells = np.empty((len(variables), len(positions)), np.uint32)
    parts = np.empty((len(variables), len(positions)), np.float32)
    for i in range(len(positions)):
        for a in range(len(variables)):
            position = positions[i, variables[a]]
            cells[a, i] = starts[a] + int(position)
            parts[a, i] = position - int(position)
    return cells, parts


@kernel(*LOCATED, reads(float64), writes(float64, 2), fastmath={"contract"})
def add_products(
    positions: AnyArray, variables: IntArray, starts: IntArray, weights: FloatArray, out: FloatArray
) -> None:
    """out + outᵀ += BᵀWB. A pair of variables at a time keeps their block in the nearest cache."""
    one = np.uint64(1)
    for first in range(0, len(positions), ROWS_AT_ONCE):
        cells, parts = _split(positions[first : first + ROWS_AT_ONCE], variables, starts)
        block_weights = weights[first : first + ROWS_AT_ONCE]
        for a in range(len(variables)):
            for b in range(a + 1):
                share = 0.5 if a == b else 1.0
                for i in range(cells.shape[1]):
                    row, column = np.uint64(cells[a, i]), np.uint64(cells[b, i])
                    weight, across = share * block_weights[i], np.float64(parts[b, i])
                    upper = weight * parts[a, i]
                    lower = weight - upper
                    out[row, column] += lower - lower * across
                    out[row, column + one] += lower * across
                    out[row + one, column] += upper - upper * across
                    out[row + one, column + one] += upper * across


@kernel(*LOCATED, reads(float64, 2), writes(float64), fastmath={"contract"})
def add_quadratics(
    positions: AnyArray, variables: IntArray, starts: IntArray, matrix: FloatArray, out: FloatArray
) -> None:
    """out += the diagonal of B matrix Bᵀ, for a symmetric matrix."""
    one = np.uint64(1)
    for first in range(0, len(positions), ROWS_AT_ONCE):
        cells, parts = _split(positions[first : first + ROWS_AT_ONCE], variables, starts)
        totals = out[first : first + ROWS_AT_ONCE]
        for a in range(len(variables)):
            for b in range(a + 1):
                times = 1.0 if a == b else 2.0
                for i in range(cells.shape[1]):
                    row, column, across = (
                        np.uint64(cells[a, i]),
                        np.uint64(cells[b, i]),
                        parts[b, i],
                    )
                    lower, upper = matrix[row, column], matrix[row + one, column]
                    lower += across * (matrix[row, column + one] - lower)
                    upper += across * (matrix[row + one, column + one] - upper)
                    totals[i] += times * (lower + parts[a, i] * (upper - lower))
