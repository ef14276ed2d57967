"""Sums over the columns for many points at once, kept in vector registers until they are complete.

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
BLOCK_WIDTH = 16
# A block of products. With AVX-512 its sums take 24 of the 32 registers.
BLOCK_QUERIES, TILE_POINTS = 6, RUN
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> AnyArray:
    """Starting on a cache line, so that no vector is read across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + CACHE_LINE, np.uint8)
    return padded[-padded.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


class _Vectors:
    """Emits operations on `width` numbers. LLVM splits them to suit the CPU."""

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
    """out[at:][:BLOCK_WIDTH] = the squared distances from `query` to what is in `blocks[block]`.

    That is points [p, BLOCK_WIDTH], or boxes [p, 2, BLOCK_WIDTH] of least and greatest values.
    """
    n_sides = 1 if blocks.ndim == 3 else 2

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        blocks, block, query, scales, caps, out, at = _unpack(target, builder, signature, arguments)
        vectors, p = _Vectors(builder, ir.DoubleType(), BLOCK_WIDTH), query.nitems
        total = cgutils.alloca_once_value(builder, vectors.zero)
        with cgutils.for_range(builder, p) as loop:
            j, x = loop.index, vectors.repeat(query, loop.index)
            place = builder.mul(
                builder.add(builder.mul(block, p), j), j.type(n_sides * BLOCK_WIDTH)
            )
            gap = builder.fsub(vectors.load(blocks, place), x)
            if n_sides == 2:
                above = builder.fsub(
                    x, vectors.load(blocks, builder.add(place, j.type(BLOCK_WIDTH)))
                )
                gap = vectors.choose(vectors.choose(gap, ">", above), ">", vectors.zero)
            gap = builder.fmul(gap, vectors.repeat(scales, j))
            term = vectors.choose(builder.fmul(gap, gap), "<", vectors.repeat(caps, j))
            builder.store(builder.fadd(builder.load(total), term), total)
        vectors.store(builder.load(total), out, at)

    return types.void(blocks, types.int64, query, scales, caps, out, types.int64), emit


def _add_pair_products(builder: Any, total: Any, left: Any, right: Any, has_vnni: bool) -> Any:
    """Each 32-bit word holds two integers, and adds both their products to the total."""
    word, count = ir.IntType(32), total.type.count
    if has_vnni:
        # LLVM would split the plain instruction in two. No sum is large enough to saturate this.
        name = f"llvm.x86.avx512.vpdpwssds.{32 * count}"
        signature = ir.FunctionType(total.type, [total.type] * 3)
        fused = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(fused, [total, left, right])
    halves, words = ir.VectorType(ir.IntType(16), 2 * count), ir.VectorType(word, 2 * count)
    products = builder.mul(
        *(builder.sext(builder.bitcast(v, halves), words) for v in (left, right))
    )
    even, odd = (
        builder.shuffle_vector(products, products, total.type([*range(start, 2 * count, 2)]))
        for start in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


def _score_block(
    context: Any,
    queries: Any,
    factors: Any,
    limits: Any,
    first: Any,
    pairs: Any,
    terms: Any,
    tile: Any,
    out: Any,
) -> Any:
    """out[a, i] = ‖xᵢ‖² − 2qₐ·xᵢ, for a block of `queries` from `first`, and one tile of points.

    A query's factor is −2 times its step. Bit a of the result says that some score of query a
    is within its limit.
    """

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        unpacked = _unpack(target, builder, signature, arguments)
        queries, factors, limits, first, pairs, terms, tile, out = unpacked
        # Words in a register, and the vectors of points for which there are registers enough.
        features = target.codegen().magic_tuple()[2]
        has_vnni = "+avx512vnni" in features and "+avx512bw" in features
        width, count = (16, 4) if "+avx512bw" in features else (8 if "+avx2" in features else 4, 2)
        words, floats = (
            _Vectors(builder, kind, width) for kind in (ir.IntType(32), ir.FloatType())
        )
        whole, depth = first.type, builder.extract_value(queries.shape, 1)
        rows = [builder.add(first, whole(a)) for a in range(BLOCK_QUERIES)]

        def place(row: Any, start: int) -> Any:
            return builder.add(builder.mul(row, whole(TILE_POINTS)), whole(start))

        hits = whole(0)
        for part in range(0, TILE_POINTS, width * count):
            starts = range(part, part + width * count, width)
            totals = [
                [cgutils.alloca_once_value(builder, words.zero) for _ in starts] for _ in rows
            ]
            with cgutils.for_range(builder, depth) as loop:
                pair = builder.add(builder.mul(tile, depth), loop.index)
                points = [words.load(pairs, place(pair, start)) for start in starts]
                for row, own in zip(rows, totals, strict=True):
                    query = words.repeat(queries, builder.add(builder.mul(row, depth), loop.index))
                    for total, point in zip(own, points, strict=True):
                        added = _add_pair_products(
                            builder, builder.load(total), query, point, has_vnni
                        )
                        builder.store(added, total)
            steps = builder.mul(tile, whole(2))
            for a, (row, own) in enumerate(zip(rows, totals, strict=True)):
                factor, least = floats.repeat(factors, row), None
                for total, start in zip(own, starts, strict=True):
                    score = builder.sitofp(builder.load(total), floats.zero.type)
                    score = builder.fmul(score, floats.load(terms, place(steps, start)))
                    score = builder.fmul(score, factor, flags=["contract"])
                    norm = floats.load(terms, place(steps, TILE_POINTS + start))
                    score = builder.fadd(score, norm, flags=["contract"])
                    floats.store(score, out, whole(a * TILE_POINTS + start))
                    least = score if least is None else floats.choose(least, "<", score)
                within = builder.fcmp_ordered("<=", least, floats.repeat(limits, row))
                mask = builder.bitcast(within, ir.IntType(width))
                is_hit = builder.zext(builder.icmp_unsigned("!=", mask, mask.type(0)), whole)
                hits = builder.or_(hits, builder.shl(is_hit, whole(a)))
        return hits

    return types.uint64(queries, factors, limits, types.int64, pairs, terms, types.int64, out), emit


measure_block, score_block = map(intrinsic, (_measure_block, _score_block))
