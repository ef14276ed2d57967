"""Work that goes on after its request has been answered."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from nearfit.runtime.pools import Task, WorkPool
from nearfit.schemas.problems import problem, problem_of
from nearfit.store.catalogue import Catalogue
from nearfit.store.jobs import JobRecords
from nearfit.store.receipts import Receipt, Reply
from nearfit_core.base.errors import Busy, Cancelled, OutOfRoom

logger = logging.getLogger("nearfit")

# If it writes, it calls the receipt in that transaction.
Work = Callable[[Receipt], Reply]

INTERRUPTED = problem(
    503,
    "interrupted",
    "The server that ran this job stopped, and nothing was saved. Send it again.",
)


class Jobs:
    def __init__(self, catalogue: Catalogue, records: JobRecords, pool: WorkPool) -> None:
        self._catalogue, self._records, self._lane = catalogue, records, pool
        self._tasks: dict[str, Task] = {}
        # Outcomes that the catalogue could not take at the time.
        self._unrecorded: dict[str, dict[str, Any]] = {}

    @property
    def are_active(self) -> bool:
        return bool(self._tasks or self._unrecorded)

    def start(self, work: Work, receipt: Receipt) -> Reply:
        with self._lane.place():
            job = self._records.create(receipt)
            task = self._tasks[job["id"]] = Task()
            future = self._lane.submit_in_place(task, partial(self._run, job["id"], work))
        future.add_done_callback(lambda _: self._tasks.pop(job["id"]))
        return job

    def get(self, job_id: str) -> Reply:
        task = self._tasks.get(job_id)
        job = self._records.get(job_id)
        if task and task.progress is not None and job["state"] in ("queued", "running"):
            job |= {"state": "running", "progress": task.progress}
        return job

    def cancel(self, job_id: str) -> Reply:
        with self._catalogue.writing() as connection:
            self._records.end(connection, job_id, state="cancelled")
        self._stop(job_id)
        return self._records.get(job_id)

    def beat(self, connection: sa.Connection) -> None:
        for job_id, outcome in list(self._unrecorded.items()):
            self._records.end(connection, job_id, **outcome)
            del self._unrecorded[job_id]
        progress = {job_id: task.progress for job_id, task in list(self._tasks.items())}
        for job_id in self._records.beat(connection, progress):
            self._stop(job_id)

    def interrupt_all(self) -> None:
        for job_id in list(self._tasks):
            self._end(job_id, state="failed", error=INTERRUPTED)
            self._stop(job_id)

    def _stop(self, job_id: str) -> None:
        if task := self._tasks.get(job_id):
            task.cancel()

    def _run(self, job_id: str, work: Work) -> None:
        def receipt(connection: sa.Connection, reply: Reply) -> None:
            # So a job reads `done` exactly when its write stands.
            if not self._records.end(connection, job_id, state="done", progress=1.0, result=reply):
                raise Cancelled("cancelled", "The job was cancelled.")

        try:
            self._end(job_id, state="done", progress=1.0, result=work(receipt))
        except Cancelled:
            logger.debug("Job %s stopped", job_id)
        except BaseException as error:
            self._end(job_id, state="failed", error=problem_of(error))

    def _end(self, job_id: str, **outcome: Any) -> None:
        with suppress(Busy, OutOfRoom):
            with self._catalogue.writing() as connection:
                self._records.end(connection, job_id, **outcome)
            return
        self._unrecorded[job_id] = outcome
