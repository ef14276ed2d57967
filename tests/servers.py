"""`nearfit serve` as a process of its own, on loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.api import Api, until

PROGRAMS = Path(sys.executable).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


class Process:
    """A program with all its children, which ends with the `with` block."""

    def __init__(self, *command, env=None, **options):
        kept = {name: v for name, v in os.environ.items() if not name.startswith("NEARFIT_")}
        self.popen = subprocess.Popen(
            list(map(str, command)), env=kept | (env or {}), start_new_session=True, **options
        )

    def wait_until(self, condition):
        def is_met():
            assert self.popen.poll() is None, f"{self.popen.args} ended"
            return condition()

        until(is_met, 180)
        return self

    def resident_bytes(self):
        return psutil.Process(self.popen.pid).memory_info().rss

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def server(*flags, key=None, options=None, **settings):
    """Yields a client, whose `process` is the server."""
    env = {f"NEARFIT_{name.upper()}": str(value) for name, value in settings.items()}
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [PROGRAMS / "nearfit", "serve", "--port", port, *flags]
    with Process(*command, env=env, **(options or {})) as process, Api(url, key) as api:
        api.process = process.wait_until(lambda: answers(f"{url}/health/ready"))
        yield api
