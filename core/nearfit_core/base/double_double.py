"""Double-double arithmetic: a number is a float64 plus the float64 that its rounding lost.

That gives about 31 digits. Arrays carry the two parts on a first axis of length 2. No kernel
here may use fastmath, which would simplify the error terms to zero.
"""

import math
from typing import Any

import numpy as np
from numba import boolean, float64, int64
from numba.extending import lower_builtin, type_callable

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.compiled import inlined, kernel, reads, writes

# Independent running sums in a dot product, so that it vectorises without reordering.
LANES = 64
# What a product and a sum take before their kernel is compiled.
STEP_SECONDS = 1e-5


def doubled(values: FloatArray) -> FloatArray:
    pair = np.zeros((2, *values.shape))
    pair[0] = values
    return pair


def _fma(a: float, b: float, c: float) -> float:
    """a·b + c, rounded once: by whole numbers in Python, and by one instruction in a kernel."""
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (p, q), (r, s), (t, u) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    try:
        return (p * r * u + t * q * s) / (q * s * u)
    except OverflowError:
        return math.inf if p * r * u + t * q * s > 0 else -math.inf


def _emit_fma(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fma(*arguments)


type_callable(_fma)(lambda context: lambda a, b, c: float64)
lower_builtin(_fma, float64, float64, float64)(_emit_fma)


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inlined
def _add(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    total, error = _two_sum(a, b)
    return _two_sum(total, error + (a_low + b_low))


@inlined
def _times(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    product = a * b
    return product, _fma(a, b_low, _fma(a_low, b, _fma(a, b, -product)))


def _seconds_for_all_pairs(left: FloatArray, right: FloatArray) -> float:
    return float(STEP_SECONDS * left[0].size * right.shape[1])


@kernel(reads(float64, 3), reads(float64, 3), python_seconds=_seconds_for_all_pairs)
def all_products(slow: FloatArray, fast: FloatArray) -> FloatArray:
    """[2, a, n] and [2, b, n] to [2, a·b, n]: every row of one times every row of the other."""
    width, n = fast.shape[1:]
    out = np.empty((2, slow.shape[1] * width, n))
    for row in range(out.shape[1]):
        a, b = row // width, row % width
        for i in range(n):
            high, low = _times(slow[0, a, i], slow[1, a, i], fast[0, b, i], fast[1, b, i])
            out[0, row, i], out[1, row, i] = _two_sum(high, low)
    return out


@kernel(
    *(reads(int64), reads(int64), reads(float64, 2), reads(float64, 3), writes(float64, 3)),
    python_seconds=lambda rows, *others: STEP_SECONDS * len(rows) * others[-1].shape[2],
)
def add_product(
    rows: IntArray, columns: IntArray, entries: FloatArray, matrix: FloatArray, out: FloatArray
) -> None:
    """out += S · matrix, where the sparse S has `entries` [2, m] at (`rows`, `columns`)."""
    for e in range(len(rows)):
        factor, factor_low = entries[0, e], entries[1, e]
        source, source_low = matrix[0, columns[e]], matrix[1, columns[e]]
        total, total_low = out[0, rows[e]], out[1, rows[e]]
        for i in range(len(total)):
            high, low = _times(factor, factor_low, source[i], source_low[i])
            total[i], total_low[i] = _add(total[i], total_low[i], high, low)


@kernel(reads(float64, 3), reads(float64, 3), python_seconds=_seconds_for_all_pairs)
def inner_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """[2, a, n] and [2, b, n] to left · rightᵀ as [2, a, b]."""
    n = left.shape[2]
    out = np.empty((2, left.shape[1], right.shape[1]))
    sums, sums_low = np.zeros(LANES), np.zeros(LANES)
    for a in range(left.shape[1]):
        for b in range(right.shape[1]):
            for start in range(0, n, LANES):
                x, x_low = left[0, a, start:], left[1, a, start:]
                y, y_low = right[0, b, start:], right[1, b, start:]
                for i in range(min(LANES, n - start)):
                    high, low = _times(x[i], x_low[i], y[i], y_low[i])
                    sums[i], sums_low[i] = _add(sums[i], sums_low[i], high, low)
            total, total_low = 0.0, 0.0
            for i in range(min(LANES, n)):
                total, total_low = _add(total, total_low, sums[i], sums_low[i])
                sums[i], sums_low[i] = 0.0, 0.0
            out[0, a, b], out[1, a, b] = total, total_low
    return out


def add(first: FloatArray, second: FloatArray) -> FloatArray:
    """The sum of two arrays of [2, ...]."""
    total, origin = first.copy(), np.zeros(1, np.int64)
    add_product(origin, origin, np.eye(2, 1), second.reshape(2, 1, -1), total.reshape(2, 1, -1))
    return total


@kernel(
    *(reads(float64), float64, float64, writes(float64, 2)),
    python_seconds=lambda x, *_: STEP_SECONDS / 10 * len(x),
)
def shift_rounding(x: FloatArray, centre: float, scale: float, out: FloatArray) -> None:
    """What rounding takes from (x − centre)·scale, where `scale` is a power of two."""
    for i in range(len(x)):
        out[0, i] = _two_sum(x[i], -centre)[1] * scale


@kernel(reads(float64), float64, float64, reads(float64, 2), boolean, float64)
def recur(
    x: FloatArray, centre: float, scale: float, steps: FloatArray, anchored: bool, reach: float
) -> FloatArray:
    """[2, d + 1, n] of pₖ₊₁ = ((u − a)pₖ − b·pₖ₋₁)·g, for the d rows (a, b, g) of `steps`.

    u = (x − centre)·scale, and p₀ is x·reach if `anchored`, else 1. Scales are powers of two.
    """
    p = np.zeros((2, len(steps) + 1, len(x)))
    for i in range(len(x)):
        p[0, 0, i] = x[i] * reach if anchored else 1.0
    for k in range(len(steps)):
        a, b, g, before = steps[k, 0], steps[k, 1], steps[k, 2], max(k - 1, 0)
        for i in range(len(x)):
            high, low = _two_sum(x[i], -centre)
            high, low = _add(high * scale, low * scale, -a, 0.0)
            high, low = _times(high, low, p[0, k, i], p[1, k, i])
            back, back_low = _times(-b, 0.0, p[0, before, i], p[1, before, i])
            high, low = _add(high, low, back, back_low)
            high, low = _times(high, low, g, 0.0)
            p[0, k + 1, i], p[1, k + 1, i] = _two_sum(high, low)
    return p
