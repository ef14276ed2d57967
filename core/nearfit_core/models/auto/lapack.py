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
    assert matrix.flags.c_contiguous
    _invert(matrix, matrix.ctypes.data, 0, len(matrix))
    return matrix


def _invert(matrix: AnyArray, address: int, start: int, stop: int) -> None:
    potrf, trtri, trmm, syrk, one, minus_one = _routines(matrix.itemsize)
    (down, across), stride, size = matrix.strides, _integer(len(matrix)), stop - start
    first = address + start * (down + across)
    if size <= LARGEST_UNSPLIT:
        status = ctypes.c_int()
        potrf(b"U", _integer(size), first, stride, ctypes.byref(status))
        if status.value:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        trtri(b"U", b"N", _integer(size), first, stride, ctypes.byref(status))
        np.copyto(matrix[start:stop, start:stop], 0, where=_UPPER[:size, :size])
        return
    half = (size + 16) // 32 * 16
    middle, corner, second = start + half, first + half * down, first + half * (down + across)
    m, n = _integer(half), _integer(size - half)
    _invert(matrix, address, start, middle)
    trmm(b"L", b"U", b"T", b"N", m, n, one, first, stride, corner, stride)  # L₂₁ = A₂₁R₁₁ᵀ
    syrk(b"U", b"T", n, m, minus_one, corner, stride, one, second, stride)  # A₂₂ − L₂₁L₂₁ᵀ
    _invert(matrix, address, middle, stop)
    trmm(b"L", b"U", b"N", b"N", m, n, one, first, stride, corner, stride)
    trmm(b"R", b"U", b"N", b"N", m, n, minus_one, second, stride, corner, stride)  # −R₂₂L₂₁R₁₁
    matrix[start:middle, middle:stop] = 0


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
