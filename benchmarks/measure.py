"""Timing contestants in turn, their peak memory, and the rows of the report."""

import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import ThreadpoolController

ROUNDS = 5
# A peer that takes longer is not run again.
PATIENCE_SECONDS = 15
# BLAS and OpenMP threads spin for a while after their work, and would slow the next contestant.
SETTLE_SECONDS = 0.3

Work = Callable[[], Any]


@dataclass(frozen=True)
class Row:
    """Judged by how many times faster nearfit is, or by what multiple of the peer it takes."""

    work: str
    ours: float
    peer: str
    theirs: float
    at_least: float | None = None
    at_most: float | None = None
    unit: Literal["s", "ms", "MB", "a second"] = "s"

    @property
    def is_speed_up(self) -> bool:
        return self.at_most is None and self.unit not in {"MB", "ms"}

    @property
    def ratio(self) -> float:
        is_time = self.is_speed_up and self.unit == "s"
        return self.theirs / self.ours if is_time else self.ours / self.theirs

    @property
    def is_missed(self) -> bool:
        return not (self.at_least or 0) <= self.ratio <= (self.at_most or self.ratio)


def as_served(work: Work) -> Work:
    """With BLAS on one thread, as `nearfit serve` has it. The peers keep all the cores."""
    libraries = ThreadpoolController()

    def pinned() -> Any:
        with libraries.limit(limits=1, user_api="blas"):
            return work()

    return pinned


def race(contestants: dict[str, Work], check: Callable[[dict[str, Any]], None]) -> dict[str, float]:
    """Median seconds over interleaved rounds, after a first whose answers go to `check`."""
    first = {name: _timed(work) for name, work in contestants.items()}
    check({name: answer for name, (_, answer) in first.items()})
    times = {name: [taken] * (taken > PATIENCE_SECONDS) for name, (taken, _) in first.items()}
    quick = [name for name in contestants if not times[name]]
    del first
    for name in quick * ROUNDS:
        times[name].append(_timed(contestants[name])[0])
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def _timed(work: Work) -> tuple[float, Any]:
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    started = time.perf_counter()
    answer = work()
    return time.perf_counter() - started, answer


def extra_megabytes(work: Work) -> float:
    """How far resident memory peaks above where it stood, by the Linux kernel's own record."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or the work would reuse freed pages unseen.
    before = reset_peak()
    work()
    return peak_megabytes() - before


def reset_peak(process: int | str = "self") -> float:
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak_megabytes(process)


def peak_megabytes(process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
