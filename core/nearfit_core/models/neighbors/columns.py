"""Points as p separate columns, so that a model can share them with its dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes


@dataclass(frozen=True)
class Columns:
    arrays: Sequence[FloatArray] | FloatArray
    addresses: IntArray  # For `cell`, since numba has no quick list of arrays.
    n_rows: int

    @classmethod
    def of(cls, columns: Sequence[FloatArray]) -> Self:
        arrays = [np.ascontiguousarray(column, np.float64) for column in columns]
        return cls(arrays, np.array([array.ctypes.data for array in arrays]), min(map(len, arrays)))

    @classmethod
    def of_matrix(cls, matrix: FloatArray) -> Self:
        """From [p, n]."""
        matrix = np.ascontiguousarray(matrix, np.float64)
        p, n = matrix.shape
        return cls(matrix, matrix.ctypes.data + 8 * n * np.arange(p), n)

    def __len__(self) -> int:
        return len(self.addresses)

    def __reduce__(self) -> tuple[Any, ...]:
        """An address means nothing in a copy."""
        return self.of, (list(self.arrays),)

    @property
    def nbytes(self) -> int:
        return 8 * len(self) * self.n_rows

    def take(self, rows: IntArray) -> FloatArray:
        """[p, len(rows)]. Nothing checks that the rows exist."""
        taken = np.empty((len(self), len(rows)))
        _take(self.addresses, np.ascontiguousarray(rows), taken)
        return taken


def _cell(context: Any, address: Any, row: Any) -> Any:
    """(address, row): a value of the column at that address."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        column = builder.inttoptr(arguments[0], ir.DoubleType().as_pointer())
        return builder.load(builder.gep(column, [arguments[1]]))

    return types.float64(types.int64, types.int64), emit


def _prefetch(context: Any, matrix: Any, row: Any) -> Any:
    """(matrix, row): start fetching that row from memory, without waiting for it."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = target.make_array(matrix)(target, builder, arguments[0])
        place = builder.mul(arguments[1], builder.extract_value(array.shape, 1))
        address, word = builder.gep(array.data, [place]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, word(0), word(3), word(1)])  # To read, to keep, as data.

    return types.void(matrix, types.int64), emit


cell, prefetch = intrinsic(_cell), intrinsic(_prefetch)


@kernel(reads(types.int64), reads(types.int64), writes(types.float64, 2))
def _take(addresses: IntArray, rows: IntArray, out: FloatArray) -> None:
    for j in range(len(addresses)):
        for i in range(len(rows)):
            out[j, i] = cell(addresses[j], rows[i])


def as_queries(x: FloatArray, rows: IntArray, columns: IntArray) -> FloatArray:
    """x[rows][:, columns].T in one pass, whatever the layout of `x`."""
    queries = np.empty((len(columns), len(rows)))
    _gather(x, rows, columns, queries)
    return queries


@kernel(reads(types.float64, 2, "A"), *[reads(types.int64)] * 2, writes(types.float64, 2))
def _gather(x: FloatArray, rows: IntArray, columns: IntArray, out: FloatArray) -> None:
    for j in range(len(columns)):
        column = np.uint64(columns[j])
        for i in range(len(rows)):
            out[j, i] = x[np.uint64(rows[i]), column]
