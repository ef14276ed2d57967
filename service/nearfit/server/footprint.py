"""What the process really takes, which is more than the sum of what nearfit has counted."""

import ctypes
import platform

import psutil

# Options of glibc's mallopt.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# From this size numpy asks for huge pages, so fresh memory costs it little.
RETURNED_FROM_BYTES = 4 * 2**20


class Footprint:
    """Called, it gives the growth since it was made."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._at_rest = self._process.memory_info().rss

    def __call__(self) -> int:
        return self._process.memory_info().rss - self._at_rest


def return_freed_memory() -> None:
    """Left to itself, glibc learns to keep up to 64 MiB for each thread."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, RETURNED_FROM_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * RETURNED_FROM_BYTES)
