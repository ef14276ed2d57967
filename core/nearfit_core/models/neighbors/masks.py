"""Compare 64 values at once, giving a bit for each. LLVM picks the CPU's vector instructions.

numba caches a kernel by its own file alone, so after a change here, touch `kernels.py`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

RUN = 64


def _at_most(context: Any, values: Any, first: Any, limit: Any) -> Any:
    """(values, first, limit): bit i is set if values[first + i] ≤ limit. Reads all 64."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, bound = arguments
        run = ir.VectorType(bound.type, RUN)
        address = builder.gep(target.make_array(values)(target, builder, array).data, [start])
        loaded = builder.load(builder.bitcast(address, run.as_pointer()), align=4)
        alone = builder.insert_element(run(None), bound, ir.IntType(32)(0))
        repeated = builder.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), RUN)(None))
        return builder.bitcast(builder.fcmp_ordered("<=", loaded, repeated), ir.IntType(RUN))

    return types.uint64(values, types.int64, values.dtype), emit


def _first_bits(context: Any, count: Any) -> Any:
    """(count): a mask of the first `count` bits, or of all if there are fewer. count ≥ 1."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(RUN)
        is_short = builder.icmp_signed("<", arguments[0], word(RUN))
        unused = builder.select(is_short, builder.sub(word(RUN), arguments[0]), word(0))
        return builder.lshr(word(-1), unused)

    return types.uint64(types.int64), emit


def _count_bits(context: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda target, builder, _, masks: builder.ctpop(*masks)


def _lowest_bit(context: Any, mask: Any) -> Any:
    """(mask): the place of its lowest set bit."""
    zero_is_undefined = ir.IntType(1)(0)
    return types.uint64(types.uint64), (
        lambda target, builder, _, masks: builder.cttz(*masks, zero_is_undefined)
    )


at_most, first_bits, count_bits, lowest_bit = map(
    intrinsic, (_at_most, _first_bits, _count_bits, _lowest_bit)
)
