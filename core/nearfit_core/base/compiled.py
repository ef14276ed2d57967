"""How kernels are compiled: on first need, for one signature, without the GIL, cached on disk."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from nearfit_core.base import unforeseen

Function = TypeVar("Function", bound=Callable[..., Any])

# About what compiling a kernel takes, and so the most that is worth spending to put it off.
COMPILE_SECONDS = 1.0

_kernels: list["Kernel"] = []


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's private cache class, which is why pyproject.toml caps numba's version.

    The public `cache=True` imports the whole compiler before it loads anything, fails on a damaged
    file or a full disk, and cannot say what it holds.
    """

    def holds(self, signature: Any, context: Any) -> bool:
        with suppress(Exception):  # A damaged file can raise anything.
            return self._index_key(signature, context.codegen()) in self._cache_file._load_index()
        return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class Kernel:
    def __init__(
        self,
        function: Callable[..., Any],
        signature: tuple[Any, ...],
        python_seconds: Callable[..., float] | None,
        options: dict[str, Any],
    ) -> None:
        update_wrapper(self, function)
        self._function, self._signature, self._options = function, signature, options
        self._python_seconds, self._seconds_in_python = python_seconds, 0.0
        self._run: Callable[..., Any] = self._run_before_compiling
        self._lock = threading.Lock()
        self._dispatcher: Any = None
        _kernels.append(self)

    def __call__(self, *arguments: Any) -> Any:
        return self._run(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """How numba sees this kernel when another calls it."""
        return numba.typeof(self.compiled())

    def compiled(self) -> Any:
        """numba's dispatcher, with its machine code."""
        dispatcher = self._made_dispatcher()
        with self._lock:
            if self._run is not dispatcher:
                dispatcher.compile(self._signature)
                dispatcher.disable_compile()
                self._run = dispatcher
        return dispatcher

    @cached_property
    def as_python(self) -> Callable[..., Any]:
        """The function, in a copy of its module whose helpers are plain Python too."""
        names = dict(self._function.__globals__)
        for name, value in names.items():
            if is_jitted(value):
                names[name] = FunctionType(value.py_func.__code__, names)
        return FunctionType(self._function.__code__, names)

    def _run_before_compiling(self, *arguments: Any) -> Any:
        unforeseen.announce(COMPILE_SECONDS)
        if self._python_seconds and not self._is_cached():
            self._seconds_in_python += self._python_seconds(*arguments)
            if self._seconds_in_python < COMPILE_SECONDS:
                with np.errstate(all="ignore"):
                    return self.as_python(*arguments)
        return self.compiled()(*arguments)

    def _is_cached(self) -> bool:
        dispatcher = self._made_dispatcher()
        cache = dispatcher._cache
        return isinstance(cache, _KernelCache) and cache.holds(
            self._signature, dispatcher.targetctx
        )

    def _made_dispatcher(self) -> Any:
        with self._lock:
            if self._dispatcher is None:
                options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
                self._dispatcher = numba.njit(**options | self._options)(self._function)
                with suppress(RuntimeError):  # No folder is writable: compile in every process.
                    self._dispatcher._cache = _KernelCache(self._function)
            return self._dispatcher


def reads(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    """The type of an array that a kernel only reads. Writable arrays pass as it too."""
    return numba.types.Array(dtype, dimensions, layout, readonly=True)


def writes(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    return numba.types.Array(dtype, dimensions, layout)


def kernel(
    *argument_types: Any, python_seconds: Callable[..., float] | None = None, **options: Any
) -> Callable[[Function], Function]:
    """Compile at the first call, for these argument types only. Arguments go by position.

    `python_seconds` says how long a call would take as plain Python. A kernel that has it must give
    the same bits that way, and runs so until that has cost as much as compiling would.
    """

    def declare(function: Function) -> Function:
        return cast(Function, Kernel(function, argument_types, python_seconds, options))

    return declare


def inlined(function: Function) -> Function:
    """A helper for kernels in the same file. (The cache notices changes only in that file.)"""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def borrowing(function: Function) -> Function:
    """A helper too, for hot loops: it counts no references to its arrays, and so may make none."""
    return cast(Function, numba.njit(_nrt=False, forceinline=True, error_model="numpy")(function))


def compile_all() -> int:
    """Fill the cache with every kernel imported so far, and count them."""
    for each in _kernels:
        each.compiled()
    return len(_kernels)
