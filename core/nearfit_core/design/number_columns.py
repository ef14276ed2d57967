"""Centring and scaling many columns in one call.

A call for each column of each run of rows takes longer than the copy, and holds the GIL between.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import float64, int64, types
from numba.extending import intrinsic

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.compiled import kernel, reads, writes


def _doubles_at(typing_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(float64)(int64), emit


doubles_at = intrinsic(_doubles_at)


@kernel(reads(int64), int64, reads(int64), reads(float64, 2), writes(float64, 2))
def _shift(
    addresses: IntArray, first_row: int, places: IntArray, units: FloatArray, out: FloatArray
) -> None:
    for j in range(len(addresses)):
        x, place = doubles_at(addresses[j] + 8 * first_row), places[j]
        centre, scale = units[j, 0], units[j, 1]
        for i in range(out.shape[1]):
            out[place, i] = (x[i] - centre) * scale


class NumberColumns:
    """Column j goes to the row `places[j]` of a matrix, by the centre and scale in `units[j]`."""

    def __init__(self, columns: Sequence[FloatArray], places: IntArray, units: FloatArray) -> None:
        # numba has no cheap list of arrays, so it gets their addresses. These keep them alive.
        self._columns = [np.ascontiguousarray(column, np.float64) for column in columns]
        self._addresses = np.array([column.ctypes.data for column in self._columns], np.int64)
        self._n_rows = min(map(len, self._columns), default=0)
        self._places, self._units = places, units

    def fill(self, rows: slice, out: FloatArray) -> None:
        if self._columns:
            start, stop, _ = rows.indices(self._n_rows)
            assert stop - start == out.shape[1], "The kernel checks no bounds."
            _shift(self._addresses, start, self._places, self._units, out)
