"""The Gram matrix of [Z; Y]: every weighted product of two columns, summed over the rows."""

import numpy as np
from numba import float64

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.compiled import kernel, reads, writes
from nearfit_core.design.training import Sample
from nearfit_core.models.linear.problem import Problem

# BLAS first copies its operands into panels. For so few columns that takes as long as the
# products, and for so many rows it is worth compiling a kernel that does not.
NARROW, TALL = 112, 4096
# That kernel reads each column many times, so its chunk must stay in the second-level cache.
CACHED_CELLS = 1 << 16


def gram_of(problem: Problem, sample: Sample) -> tuple[FloatArray]:
    width = problem.joint.width
    gram, products = np.zeros((width, width)), np.zeros((width, width))
    with np.errstate(all="ignore"):
        if width > NARROW or sample.n_rows < TALL:
            for matrix in problem.weighted_chunks(sample):
                gram += matrix @ matrix.T
            return (gram,)
        for matrix in problem.weighted_chunks(sample, CACHED_CELLS // width):
            _lower_products(matrix, products)
            gram += products
    return (np.where(np.tri(width, dtype=bool), gram, gram.T),)


@kernel(reads(float64, 2), writes(float64, 2), fastmath={"reassoc", "contract"})
def _lower_products(z: FloatArray, out: FloatArray) -> None:
    """The lower triangle of z·zᵀ, in tiles of 3 × 3 whose sums stay in vector registers.

    A tile at the edge repeats the last row, and writes the same sum twice.
    """
    last = len(z) - 1
    for a in range(0, len(z), 3):
        b, c = min(a + 1, last), min(a + 2, last)
        for x in range(0, a + 1, 3):
            y, w = min(x + 1, last), min(x + 2, last)
            ax = ay = aw = bx = by = bw = cx = cy = cw = 0.0
            for i in range(z.shape[1]):
                ax, ay, aw = ax + z[a, i] * z[x, i], ay + z[a, i] * z[y, i], aw + z[a, i] * z[w, i]
                bx, by, bw = bx + z[b, i] * z[x, i], by + z[b, i] * z[y, i], bw + z[b, i] * z[w, i]
                cx, cy, cw = cx + z[c, i] * z[x, i], cy + z[c, i] * z[y, i], cw + z[c, i] * z[w, i]
            out[a, x], out[a, y], out[a, w] = ax, ay, aw
            out[b, x], out[b, y], out[b, w] = bx, by, bw
            out[c, x], out[c, y], out[c, w] = cx, cy, cw
