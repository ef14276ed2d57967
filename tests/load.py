"""Clients that predict without pause while a test does something else."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def gauge(api, label):
    """The tasks of a pool, or the bytes in one use."""
    return float(re.search(f'="{label}"}} (.*)', api.get("/metrics").text)[1])


def refit_constant(api, name, version):
    """Version v predicts v, so a reply that mixes two versions shows."""
    api.upload(name, {"x": [0, 1, 2], "y": [version] * 3})
    assert api.fit(name, name, "y", "knn", k=1, keep_versions=1000)["version"] == version


@contextmanager
def predicting(clients, predict):
    """Yields the versions that answered. Any failure of `predict` fails the block."""
    seen, done = [], threading.Event()

    def call(client):
        while not done.is_set():
            reply = predict(client)
            assert reply["predictions"] == [reply["version"]] * len(reply["predictions"])
            seen.append(reply["version"])

    with ThreadPoolExecutor(len(clients)) as pool:
        callers = [pool.submit(call, client) for client in clients]
        try:
            yield seen
        finally:
            done.set()
        for caller in callers:
            caller.result()
