"""Progress and cancellation, for whoever watches the work on this thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Told the fraction done. It stops the work by raising.
Watcher = Callable[[float], None]

_watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda fraction: None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(fraction: float) -> None:
    """Say how far the current stage is. Long loops call this, so that they can be cancelled."""
    _watcher.get()(fraction)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Count what is reported inside as the part of the whole from `start` to `end`."""
    outer = _watcher.get()
    with watched_by(lambda fraction: outer(start + (end - start) * fraction)):
        yield
