"""Sums over the columns for many sites at once, kept in vector registers until they are complete.

numba's own loops would store each running sum after every column, at half the vector width.
It caches a kernel by its own file alone, so after a change here, touch `kernels.py`.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearfit_core.base.arrays import AnyArray
from nearfit_core.models.neighbors.masks import RUN

# The points or boxes that are measured at once.
LANES = 16
# A block of products. With AVX-512 its sums take 24 of the 32 registers.
BLOCK_QUERIES, BLOCK_SITES = 6, RUN
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> AnyArray:
    """Starting on a cache line, so that no vector is read across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + CACHE_LINE, np.uint8)
    return padded[-padded.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


class _Vectors:
    """Emits operations on `width` floats. LLVM splits them to suit the CPU."""

    def __init__(self, builder: Any, element: Any, width: int) -> None:
        self._builder, self._type = builder, ir.VectorType(element, width)
        self.zero = self._type(None)

    def load(self, array: Any, place: Any) -> Any:
        return self._builder.load(self._address(array, place), align=4)

    def store(self, value: Any, array: Any, place: Any) -> None:
        self._builder.store(value, self._address(array, place), align=4)

    def repeat(self, array: Any, place: Any) -> Any:
        builder, index = self._builder, ir.IntType(32)
        value = builder.load(builder.gep(array.data, [place]))
        alone = builder.insert_element(self.zero, value, index(0))
        return builder.shuffle_vector(alone, alone, ir.VectorType(index, self._type.count)(None))

    def choose(self, first: Any, relation: str, second: Any) -> Any:
        """The lesser for "<", the greater for ">"."""
        holds = self._builder.fcmp_ordered(relation, first, second)
        return self._builder.select(holds, first, second)

    def _address(self, array: Any, place: Any) -> Any:
        return self._builder.bitcast(
            self._builder.gep(array.data, [place]), self._type.as_pointer()
        )


def _unpack(target: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        target.make_array(kind)(target, builder, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _measure_block(
    context: Any, blocks: Any, block: Any, query: Any, scales: Any, caps: Any, out: Any, at: Any
) -> Any:
    """out[at:][:LANES] = the squared distances from `query` to what is in `blocks[block]`.

    That is points [p, LANES], or boxes [p, 2, LANES] of the least and the greatest values.
    """
    n_sides = 1 if blocks.ndim == 3 else 2

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        blocks, block, query, scales, caps, out, at = _unpack(target, builder, signature, arguments)
        vectors, p = _Vectors(builder, ir.DoubleType(), LANES), query.nitems
        total = cgutils.alloca_once_value(builder, vectors.zero)
        with cgutils.for_range(builder, p) as loop:
            j, x = loop.index, vectors.repeat(query, loop.index)
            place = builder.mul(builder.add(builder.mul(block, p), j), j.type(n_sides * LANES))
            gap = builder.fsub(vectors.load(blocks, place), x)
            if n_sides == 2:
                above = builder.fsub(x, vectors.load(blocks, builder.add(place, j.type(LANES))))
                gap = vectors.choose(vectors.choose(gap, ">", above), ">", vectors.zero)
            gap = builder.fmul(gap, vectors.repeat(scales, j))
            term = vectors.choose(builder.fmul(gap, gap), "<", vectors.repeat(caps, j))
            builder.store(builder.fadd(builder.load(total), term), total)
        vectors.store(builder.load(total), out, at)

    return types.void(blocks, types.int64, query, scales, caps, out, types.int64), emit


def _multiply_block(context: Any, queries: Any, first: Any, tiles: Any, tile: Any, out: Any) -> Any:
    """out = queries[first:][:BLOCK_QUERIES] @ tiles[tile], in float32, flattened."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        queries, first, tiles, tile, out = _unpack(target, builder, signature, arguments)
        # Narrower CPUs have registers for a quarter of the sites.
        width = BLOCK_SITES // (1 if "+avx512f" in target.codegen().magic_tuple()[2] else 4)
        vectors, whole = _Vectors(builder, ir.FloatType(), width), first.type
        depth, fusable = builder.extract_value(queries.shape, 1), ("contract",)
        rows = [builder.mul(builder.add(first, whole(a)), depth) for a in range(BLOCK_QUERIES)]
        for start in range(0, BLOCK_SITES, width):
            totals = [cgutils.alloca_once_value(builder, vectors.zero) for _ in rows]
            with cgutils.for_range(builder, depth) as loop:
                column = builder.add(builder.mul(tile, depth), loop.index)
                place = builder.add(builder.mul(column, whole(BLOCK_SITES)), whole(start))
                sites = vectors.load(tiles, place)
                for row, total in zip(rows, totals, strict=True):
                    factor = vectors.repeat(queries, builder.add(row, loop.index))
                    product = builder.fmul(factor, sites, flags=fusable)
                    builder.store(builder.fadd(builder.load(total), product, flags=fusable), total)
            for a, total in enumerate(totals):
                vectors.store(builder.load(total), out, whole(a * BLOCK_SITES + start))

    return types.void(queries, types.int64, tiles, types.int64, out), emit


measure_block, multiply_block = map(intrinsic, (_measure_block, _multiply_block))
