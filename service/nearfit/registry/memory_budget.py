"""The memory budget: what is loaded, and what running work has reserved."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from nearfit_core.base.errors import Busy, OutOfRoom

# The rest is for the interpreter, its libraries, and what the allocator keeps.
SHARE_OF_LIMIT = 0.6
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

# Raises a reservation to the given number of bytes.
Reserve = Callable[[int], None]


def default_budget(n_workers: int) -> int:
    limit = psutil.virtual_memory().total
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # No such file, or "max".
            limit = min(limit, int(Path(path).read_text()))
    return int(limit * SHARE_OF_LIMIT / n_workers)


@dataclass
class _Holding:
    n_bytes: int = 0


_of_request: ContextVar[_Holding] = ContextVar("holding")


def begin_request() -> None:
    """Waiting cannot free what a request holds itself, so its reservations are counted together."""
    _of_request.set(_Holding())


class Memory:
    """Loaded tables and models by file name. If `can_evict`, the least recently used make room."""

    def __init__(self, budget: int, can_evict: bool) -> None:
        self.budget = budget
        self.loaded_bytes = 0
        self.reserved_bytes = 0
        self.evict_last: set[str] = set()
        self._can_evict = can_evict
        self._loaded: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> Any:
        """None if it is not loaded. Takes no lock, so a prediction never waits here."""
        try:
            self._loaded.move_to_end(key)
            return self._loaded[key][0]
        except KeyError:
            return None

    def keys(self) -> list[str]:
        return list(self._loaded)

    def put(self, key: str, value: Any, size: int) -> None:
        """Call this within the reservation that paid for `value`."""
        with self._lock:
            self._drop(key)
            self._make_room(size, self.budget)
            self._loaded[key] = (value, size)
            self.loaded_bytes += size

    def drop(self, keys: Collection[str]) -> None:
        with self._lock:
            for key in keys:
                self._drop(key)

    @contextmanager
    def reservation(self, n_bytes: int = 0) -> Iterator[Reserve]:
        held, is_open, request = 0, True, _of_request.get(_Holding())

        def reserve(total: int) -> None:
            nonlocal held
            with self._lock:
                if is_open and total > held:
                    others = self.reserved_bytes - request.n_bytes
                    self._make_room(request.n_bytes + total - held, self.budget - others)
                    self.reserved_bytes += total - held
                    request.n_bytes += total - held
                    held = total

        try:
            reserve(n_bytes)
            yield reserve
        finally:
            with self._lock:
                self.reserved_bytes -= held
                request.n_bytes -= held
                is_open = False

    def _make_room(self, needed: int, available: int) -> None:
        immovable = 0 if self._can_evict else self.loaded_bytes
        if needed + immovable > self.budget:
            held = f", of which datasets and models hold {_mib(immovable)}" if immovable else ""
            delete = "delete some, " if immovable else ""
            raise OutOfRoom(
                "memory_budget",
                f"This needs {_mib(needed)} of memory, and the budget is {_mib(self.budget)}{held}."
                f" Use fewer rows or columns, {delete}or raise NEARFIT_MEMORY_BUDGET_BYTES.",
                limit=self.budget,
                setting="NEARFIT_MEMORY_BUDGET_BYTES",
            )
        if needed + immovable > available:
            raise Busy(
                "memory_busy",
                f"This needs {_mib(needed)} of memory, which other work holds now. Try again.",
            )
        if needed + self.loaded_bytes > available:
            for key in sorted(self.keys(), key=lambda key: key in self.evict_last):
                self._drop(key)
                if needed + self.loaded_bytes <= available:
                    return

    def _drop(self, key: str) -> None:
        self.loaded_bytes -= self._loaded.pop(key, (None, 0))[1]


def _mib(n_bytes: int) -> str:
    return f"{n_bytes / 2**20:,.1f} MiB"
