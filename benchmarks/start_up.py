"""From the command to readiness, and to a first prediction with and without compiled kernels."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.harness import Measured, Row, benchmark, race
from benchmarks.wire import Peer
from tests.data import HOMES
from tests.servers import PROGRAMS, Process, free_port


@contextmanager
def started(**env: str) -> Iterator[Peer]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAMS / "nearfit", "serve", "--port", port, "--data-dir", folder]
        with Process(*command, env=env, stderr=subprocess.DEVNULL) as process:
            server = Peer(port, process.popen.pid)
            process.wait_until(server.is_ready)
            yield server


@benchmark("Starting")
def to_ready() -> Iterator[Row]:
    def start() -> bool:
        with started() as server:
            return server.is_ready()

    def check(answers: dict[str, object]) -> None:
        assert answers == {"nearfit": True, "imports": 0}

    imports = [sys.executable, "-c", "import numpy, scipy, polars, fastapi, os; os._exit(0)"]
    times = race({"nearfit": start, "imports": partial(subprocess.call, imports)}, check)
    peer = "importing numpy, scipy, polars, fastapi"
    yield Row("from start to ready", times["nearfit"], peer, times["imports"], at_most=3)


@benchmark("Starting", [("linear", 3, 2), ("auto", 1, float("inf"))])
def to_a_first_prediction(kind: str, n_rounds: int, limit: float) -> Iterator[Row]:
    rounds = []
    for _ in range(n_rounds):
        with tempfile.TemporaryDirectory() as cache:
            rounds.append([_seconds_to_predict(kind, cache) for _ in ("first", "later")])
    first, later = map(Measured, zip(*rounds, strict=True))
    work = f"the first start, an upload, a fit of kind {kind} and a prediction"
    yield Row(work, first, "a later start", later, at_most=limit)


def _seconds_to_predict(kind: str, cache: str) -> float:
    began = time.perf_counter()
    with started(NUMBA_CACHE_DIR=cache) as server:
        server.send("PUT", "/v1/datasets/homes", HOMES.read_bytes(), "text/csv")
        server.fit("homes", kind, target="price", features=["area", "age"])
        reply = server.send("POST", "/v1/models/homes/predict", b'{"rows": [[90, 15]]}')
        seconds = time.perf_counter() - began
    # Inside the 95% interval of the README's example.
    assert 252 < json.loads(reply)["predictions"][0] < 338
    return seconds
