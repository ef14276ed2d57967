"""Prediction intervals from leave-one-out residuals, for models with no exact ones."""

import math

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import Notice, count_of

# 1 - 0.9 falls just short of 0.1 in binary, which must not cost a whole rank.
ROUNDING = 1 + 1e-9


def residual_interval(
    values: FloatArray, sorted_residuals: FloatArray, coverage: float
) -> dict[str, FloatArray]:
    """`values` [n, K] plus the r-th least and r-th greatest of m residuals y − ŷ, [m, K].

    A new residual is as likely to fall in any of the m + 1 gaps between the sorted ones, so
    r = ⌊(m + 1)(1 − coverage) / 2⌋ leaves at most half of the misses on each side. If r is 0 no
    finite bounds will do, and they are NaN: see `interval_notices`.
    """
    rank = _rank(len(sorted_residuals), coverage)
    if rank == 0:
        return {"lower": np.full(values.shape, np.nan), "upper": np.full(values.shape, np.nan)}
    return {"lower": values + sorted_residuals[rank - 1], "upper": values + sorted_residuals[-rank]}


def interval_notices(n_residuals: int, coverage: float) -> list[Notice]:
    """Why the bounds are undefined, if they are."""
    if _rank(n_residuals, coverage):
        return []
    needed = max(2, math.ceil(2 / ((1 - coverage) * ROUNDING)) - 1)
    detail = (
        f"An interval of {coverage:.15g} needs {needed:,} leave-one-out residuals, and this model "
        f"has {count_of(n_residuals, 'residual')}, so the bounds are null. "
        "Ask for a lower coverage, or fit on more rows."
    )
    return [Notice("interval_undefined", detail)]


def _rank(n_residuals: int, coverage: float) -> int:
    return min(math.floor((n_residuals + 1) * (1 - coverage) / 2 * ROUNDING), n_residuals // 2)
