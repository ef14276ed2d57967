"""Jobs in the catalogue, so that any replica can report or cancel any of them."""

import uuid
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from nearfit.store.catalogue import Catalogue
from nearfit.store.receipts import Receipt, Reply
from nearfit.store.schema import jobs
from nearfit_core.base.errors import NotFound, quote

UNFINISHED = jobs.c.state.in_(["queued", "running"])


class JobRecords:
    def __init__(self, catalogue: Catalogue, owner: str, expiry_seconds: float) -> None:
        self._catalogue, self._owner = catalogue, owner
        self._expired = ~UNFINISHED & (jobs.c.heartbeat < catalogue.now - expiry_seconds)

    def create(self, receipt: Receipt) -> Reply:
        job = {"id": uuid.uuid4().hex, "state": "queued", "progress": 0.0}
        reply = {**job, "result": None, "error": None}
        with self._catalogue.writing() as connection:
            connection.execute(sa.delete(jobs).where(self._expired))
            insert = sa.insert(jobs).values(owner=self._owner, heartbeat=self._catalogue.now, **job)
            connection.execute(insert)
            receipt(connection, reply)
        return reply

    def get(self, job_id: str) -> Reply:
        fields = jobs.c["id", "state", "progress", "result", "error"]
        with self._catalogue.reading() as connection:
            query = sa.select(*fields).where(jobs.c.id == job_id, ~self._expired)
            if (job := connection.execute(query).first()) is None:
                raise NotFound(
                    "job_not_found",
                    f"There is no job {quote(job_id)}. "
                    "Finished jobs expire after NEARFIT_JOB_EXPIRY_SECONDS.",
                )
        return {str(name): value for name, value in job._mapping.items()}

    def end(self, connection: sa.Connection, job_id: str, state: str, **outcome: Any) -> bool:
        """False if it had ended already."""
        update = sa.update(jobs).where(jobs.c.id == job_id, UNFINISHED)
        update = update.values(state=state, heartbeat=self._catalogue.now, **outcome)
        return bool(connection.execute(update).rowcount)

    def beat(self, connection: sa.Connection, progress: Mapping[str, float | None]) -> list[str]:
        """Record how far our jobs are (None while queued). Returns those ended by someone else."""
        ended = []
        for job_id, done in progress.items():
            update = sa.update(jobs).where(jobs.c.id == job_id, UNFINISHED)
            values = {} if done is None else {"state": "running", "progress": done}
            if not connection.execute(
                update.values(heartbeat=self._catalogue.now, **values)
            ).rowcount:
                ended.append(job_id)
        return ended
