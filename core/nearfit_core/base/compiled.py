"""How kernels are compiled: at import, for one signature, without the GIL, cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but quicker to load, and never a reason not to start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler. Machine code needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # A damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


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
            dispatcher._cache = _KernelCache(function)
        dispatcher.compile(argument_types)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compile_now


def inlined(function: Function) -> Function:
    """A helper for kernels in the same file. (The cache notices changes only in that file.)"""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
