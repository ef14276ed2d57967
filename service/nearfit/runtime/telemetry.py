"""Prometheus metrics. No label takes a value that a caller chooses."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import prometheus_client as prometheus
import psutil
from prometheus_client import multiprocess

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"))
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300)

# Tasks by lane, and bytes by use.
State = tuple[Mapping[str, int], Mapping[str, int]]


class Telemetry:
    def __init__(self, state: Callable[[], State], is_one_of_several: bool) -> None:
        """Several workers each write to a shared folder, and any of them reports the sum."""
        self._state, self._closing = state, threading.Event()
        self._folder = os.environ.get(SHARED_FOLDER_VARIABLE) if is_one_of_several else None
        self._registry = own = prometheus.CollectorRegistry()
        requests = prometheus.Counter(
            "nearfit_requests", "Requests answered.", ("method", "route", "status"), registry=own
        )
        seconds = prometheus.Histogram(
            "nearfit_request_seconds", "Time to answer.", ("route",), buckets=SECONDS, registry=own
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self.predicted_rows = prometheus.Counter(
            "nearfit_predicted_rows", "Rows sent to predict.", registry=own
        )
        self._gauges = [
            prometheus.Gauge(name, meaning, (label,), registry=own, multiprocess_mode="livesum")
            for name, meaning, label in (
                ("nearfit_tasks", "Work running or waiting.", "lane"),
                ("nearfit_memory_bytes", "The memory budget, and what takes it.", "use"),
            )
        ]
        if self._folder:
            threading.Thread(target=self._keep_fresh, name="nearfit-metrics", daemon=True).start()

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method if method in METHODS else "other", route, status).inc()
        self._seconds(route).observe(seconds)

    def text(self) -> bytes:
        self._refresh()
        if not self._folder:
            return prometheus.generate_latest(self._registry)
        for path in Path(self._folder).glob("gauge_live*.db"):
            if not psutil.pid_exists(int(path.stem.rpartition("_")[2])):
                path.unlink(missing_ok=True)
        of_all = prometheus.CollectorRegistry()
        multiprocess.MultiProcessCollector(of_all, self._folder)  # type: ignore[no-untyped-call]
        return prometheus.generate_latest(of_all)

    def close(self) -> None:
        self._closing.set()

    def _refresh(self) -> None:
        for gauge, values in zip(self._gauges, self._state(), strict=True):
            for label, value in values.items():
                gauge.labels(label).set(value)

    def _keep_fresh(self) -> None:
        self._refresh()
        while not self._closing.wait(1):
            self._refresh()
