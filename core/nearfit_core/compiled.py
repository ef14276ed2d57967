"""How kernels are compiled: at import, for one signature, without the GIL, cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def reads(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    """The type of an array that a kernel only reads. Writable arrays pass as it too."""
    return numba.types.Array(dtype, dimensions, layout, readonly=True)


def writes(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    return numba.types.Array(dtype, dimensions, layout)


def kernel(*argument_types: Any, **options: Any) -> Callable[[Function], Function]:
    """Compile now, for these argument types only, so that no request waits on the compiler."""

    def compile_now(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # No folder is writable: compile at every start.
            dispatcher.enable_caching()
        dispatcher.compile(argument_types)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compile_now


def inlined(function: Function) -> Function:
    """A helper for kernels in the same file. (The cache notices changes only in that file.)"""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
