"""Who holds a lease or runs a job, and whether they are still alive."""

import os
import socket
import uuid
from contextlib import suppress
from pathlib import Path

import psutil


def _machine() -> str:
    """Equal only for processes that can see each other's process ids."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}:{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def new_owner() -> str:
    return f"{_machine()}/{os.getpid()}/{uuid.uuid4().hex}"


def has_exited(owner: str) -> bool:
    """True only when that is certain, which spares a restart the wait for a missed heartbeat."""
    machine, pid, _ = owner.rsplit("/", 2)
    return machine == _machine() and not psutil.pid_exists(int(pid))
