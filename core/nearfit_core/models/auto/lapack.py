"""Positive definite matrices, by scipy's LAPACK. Its Python wrappers would hold the GIL."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from nearfit_core.base.arrays import AnyArray
from nearfit_core.base.lazy_scipy import scipy

# Below this size LAPACK inverts a triangle sooner than products of its blocks do.
SMALLEST_SPLIT = 96


def inverse_root(matrix: AnyArray) -> AnyArray:
    """R, lower triangular, with RᵀR = matrix⁻¹. Reads the lower triangle, and works in place."""
    size = len(matrix)
    _call("potrf", matrix, b"U")
    _call("trtri", matrix, b"U", b"N")
    for start in range(0, size, SMALLEST_SPLIT):
        stop = start + SMALLEST_SPLIT
        matrix[start:stop, stop:] = 0
        np.copyto(matrix[start:stop, start:stop], 0, where=_UPPER[: size - start, : size - start])
    return matrix


_UPPER = ~np.tri(SMALLEST_SPLIT, dtype=bool)


def _call(name: str, matrix: AnyArray, *options: bytes) -> None:
    """LAPACK reads by columns, so its upper triangle is our lower one."""
    routine = _routine({4: "s", 8: "d"}[matrix.itemsize] + name, len(options) + 4)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    routine(*options, size, matrix.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(f"{name} failed at row {status.value}")


@cache
def _routine(name: str, n_arguments: int) -> Any:
    module = scipy("linalg.cython_lapack").__name__
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)
    return prototype(get_cython_function_address(module, name))
