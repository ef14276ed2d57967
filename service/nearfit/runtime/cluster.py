"""Fits, folds and repeats on a Dask cluster."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import distributed
import psutil

from nearfit.registry.chunks import Chunk, ChunkParts, Selection
from nearfit.registry.memory_budget import SHARE_OF_LIMIT
from nearfit_core.base import progress
from nearfit_core.base.errors import Busy, Cancelled, OutOfRoom
from nearfit_core.design.frame import Frame, Summary
from nearfit_core.modeling.recipe import FitResult, Recipe

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_SECONDS = 0.25
CONNECT_SECONDS = 5
# Long enough for a worker that died to be restarted.
NO_WORKERS_SECONDS = 30


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Any = None
        self._connecting = threading.Lock()

    def fit(self, recipe: Recipe, chunks: Sequence[Chunk], selection: Selection) -> FitResult:
        """Workers summarise the chunks; a fit that needs all rows at once goes to one worker."""
        if len(chunks) > 1:
            with suppress(_NeedsAllRows):
                return recipe.fit(_ClusterParts(self, chunks, selection), summarise=True)
        return self.map(partial(_fit_on_worker, recipe, selection), [chunks])[0]

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], /) -> list[Result]:
        return list(self.results(work, items))

    def results(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """In order. Few tasks are out at a time, so that results never pile up."""
        with self._connected() as client:
            channel = f"nearfit-{uuid.uuid4().hex}"
            # As a task's result, what `work` carries reaches each worker once and can be remade.
            carrier = client.submit(_unwrap, _Opaque(work), key=channel)
            width = 2 * max(1, sum(client.nthreads().values()))
            pending: deque[Any] = deque()
            try:
                for index in range(len(items)):
                    for ahead in range(index + len(pending), min(index + width, len(items))):
                        task = (_run, carrier, _Opaque(items[ahead]), channel, len(items) == 1)
                        pending.append(client.submit(*task, key=f"{channel}-{ahead}"))
                    with progress.stage(index / len(items), (index + 1) / len(items)):
                        result = _wait(client, pending[0], channel)
                    pending.popleft()
                    yield result
            finally:
                with suppress(Exception):  # The scheduler may be what went wrong.
                    client.cancel([carrier, *pending])

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with self._connecting:
                if self._client is None or self._client.status != "running":
                    self.close()
                    self._client = distributed.Client(  # type: ignore[no-untyped-call]
                        self._address, timeout=CONNECT_SECONDS, set_as_default=False
                    )
            yield self._client
        except distributed.KilledWorker:
            raise OutOfRoom(
                "worker_killed",
                "Every worker that tried this work died, most likely for lack of memory. "
                "Give the workers more, or use fewer rows or terms.",
            ) from None
        except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            raise _unavailable("cannot be reached") from error


class _NeedsAllRows(Exception):
    pass


@dataclass(frozen=True)
class _ClusterParts:
    cluster: Cluster
    chunks: Sequence[Chunk]
    selection: Selection

    def reduce(
        self, summarise: Callable[[Frame], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        work = partial(_reduce_chunk, self.selection, summarise, merge)
        summaries = self.cluster.results(work, self.chunks)
        total = next(summaries)
        for summary in summaries:
            total = merge(total, summary)
        return total

    def whole(self, purpose: str) -> Frame:
        raise _NeedsAllRows


class _Opaque:
    """Keeps Dask from searching a value for tasks, and from running what looks like one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(opaque: _Opaque) -> _Opaque:
    return opaque


def _unavailable(how: str) -> Busy:
    return Busy("cluster_unavailable", f"The Dask cluster {how}. Check on it, and try again.")


def _wait(client: Any, future: Any, channel: str) -> Any:
    had_workers_at = time.monotonic()
    while True:
        progress.report(0.0)
        with suppress(TimeoutError):
            return future.result(timeout=POLL_SECONDS)
        if events := client.get_events("nearfit-progress"):
            progress.report(max((done for _, (key, done) in events if key == channel), default=0))
        if client.nthreads():
            had_workers_at = time.monotonic()
        elif time.monotonic() - had_workers_at > NO_WORKERS_SECONDS:
            raise _unavailable("has no workers")


def _run(work: _Opaque, item: _Opaque, channel: str, reports: bool) -> Any:
    """On a worker. Dask cannot stop a running task, so the task looks whether it is wanted."""
    worker = distributed.get_worker()
    key, looked_at = worker.get_current_task(), time.monotonic()

    def watch(fraction: float) -> None:
        nonlocal looked_at
        if time.monotonic() - looked_at > POLL_SECONDS:
            looked_at = time.monotonic()
            if worker.state.tasks[key].state == "cancelled":
                raise Cancelled("cancelled", "The work was cancelled.")
            if reports:
                worker.log_event("nearfit-progress", (channel, fraction))

    with progress.watched_by(watch):
        return work.value(item.value)


def _reduce_chunk(
    selection: Selection,
    summarise: Callable[[Frame], Summary],
    merge: Callable[[Summary, Summary], Summary],
    chunk: Chunk,
) -> Summary:
    return selection.frame(chunk).reduce(summarise, merge)


def _fit_on_worker(recipe: Recipe, selection: Selection, chunks: Sequence[Chunk]) -> FitResult:
    limit = distributed.get_worker().memory_manager.memory_limit or psutil.virtual_memory().total
    room = int(limit * SHARE_OF_LIMIT)

    def require(n_bytes: int) -> None:
        if n_bytes > room:
            raise OutOfRoom(
                "memory_budget",
                f"This needs {n_bytes / 2**20:,.0f} MiB on one worker, which has room for "
                f"{room / 2**20:,.0f} MiB. Use fewer rows or columns, or raise the workers' "
                "--memory-limit.",
            )

    parts = ChunkParts(chunks, selection, require)
    parts.whole("this kind of fit (kNN, networks, exact medians and knots)")
    with progress.stage(0, 0.1):
        training, cost = recipe.plan(parts)
    require(cost.bytes)
    with progress.stage(0.1, 1):
        return recipe.fit_prepared(training, summarise=True)
