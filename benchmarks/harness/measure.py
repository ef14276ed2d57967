"""Timing contestants in turn, and their peak memory."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.contestant import Contestant, Work, alone
from benchmarks.harness.rows import Measured

ROUNDS = 5
# A contestant sits out the remaining rounds once it has been timed for this long.
PATIENCE_SECONDS = 5
# BLAS and OpenMP threads spin for a while after their work, and would slow the next contestant.
SETTLE_SECONDS = 0.15


def race(
    contestants: dict[str, Work], check: Callable[[dict[str, Any]], None]
) -> dict[str, Measured]:
    """Seconds over interleaved rounds, after an untimed one whose answers go to `check`."""
    with ExitStack() as stack:
        running = {name: stack.enter_context(Contestant(w)) for name, w in contestants.items()}
        check({name: each.run(wants_answer=True)[1] for name, each in running.items()})
        times: dict[str, list[float]] = {name: [] for name in running}
        for name in [*running] * ROUNDS:
            if sum(times[name]) < PATIENCE_SECONDS:
                time.sleep(SETTLE_SECONDS)
                times[name].append(running[name].run()[0])
    return {name: Measured(seconds) for name, seconds in times.items()}


def extra_megabytes(work: Work) -> float:
    """How far a second run peaks above where memory stood, by the Linux kernel's own record."""
    return alone(partial(_rise_of_the_peak, work))


def _rise_of_the_peak(work: Work) -> float:
    work()  # Imports and kernels are not the work's memory.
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
