"""Holds BLAS to one thread for a while, in a process that has not done so for good."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from nearfit_core.base.lazy_scipy import scipy

_lock, _limit, _n_holders = threading.Lock(), ExitStack(), 0


@cache
def _libraries() -> Any:
    scipy("linalg")  # It brings a BLAS of its own.
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last holder to leave puts it back."""
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_libraries().limit(limits=1))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()
