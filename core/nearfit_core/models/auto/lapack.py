"""Positive definite matrices, by scipy's BLAS and LAPACK. Its Python wrappers hold the GIL."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from nearfit_core.base.arrays import AnyArray
from nearfit_core.base.lazy_scipy import scipy

LARGEST_UNSPLIT = 32
_UPPER = ~np.tri(LARGEST_UNSPLIT, dtype=bool)


def inverse_root(matrix: AnyArray) -> AnyArray:
    """R, lower triangular, with RᵀR = matrix⁻¹. Reads the lower triangle, and works in place.

    By halves, nearly all the work is in products of triangles, which run far nearer to the
    processor's peak than LAPACK's own factorisation and inversion do. Those routines read by
    columns, so their upper triangle is our lower one, and their left our right.
    """
    potrf, trtri, trmm, syrk, one, minus_one = _routines(matrix.itemsize)
    stride, address, status = _integer(len(matrix)), matrix.ctypes.data, ctypes.c_int()

    def at(row: int, column: int) -> int:
        return int(address + matrix.itemsize * (row * len(matrix) + column))

    def invert(start: int, stop: int) -> None:
        first, size = at(start, start), stop - start
        if size <= LARGEST_UNSPLIT:
            potrf(b"U", _integer(size), first, stride, ctypes.byref(status))
            if status.value:
                raise np.linalg.LinAlgError("The matrix is not positive definite.")
            trtri(b"U", b"N", _integer(size), first, stride, ctypes.byref(status))
            np.copyto(matrix[start:stop, start:stop], 0, where=_UPPER[:size, :size])
            return
        middle = start + (size + 16) // 32 * 16
        corner, second = at(middle, start), at(middle, middle)
        m, n = _integer(middle - start), _integer(stop - middle)
        invert(start, middle)
        trmm(b"L", b"U", b"T", b"N", m, n, one, first, stride, corner, stride)  # L₂₁ = A₂₁R₁₁ᵀ
        syrk(b"U", b"T", n, m, minus_one, corner, stride, one, second, stride)  # A₂₂ − L₂₁L₂₁ᵀ
        invert(middle, stop)
        trmm(b"L", b"U", b"N", b"N", m, n, one, first, stride, corner, stride)
        trmm(b"R", b"U", b"N", b"N", m, n, minus_one, second, stride, corner, stride)  # −R₂₂L₂₁R₁₁
        matrix[start:middle, middle:stop] = 0

    invert(0, len(matrix))
    del invert  # It refers to itself, and so would hold the matrix until the next collection.
    return matrix


def _integer(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


@cache
def _routines(itemsize: int) -> tuple[Any, ...]:
    prefix, number = ("s", ctypes.c_float) if itemsize == 4 else ("d", ctypes.c_double)

    def routine(library: str, name: str, n_arguments: int) -> Any:
        module = scipy(f"linalg.cython_{library}").__name__
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)
        return prototype(get_cython_function_address(module, prefix + name))

    return (
        routine("lapack", "potrf", 5),
        routine("lapack", "trtri", 6),
        routine("blas", "trmm", 11),
        routine("blas", "syrk", 10),
        ctypes.byref(number(1)),
        ctypes.byref(number(-1)),
    )
