"""/v1/jobs"""

from typing import Annotated

from fastapi import Path, Response

from nearfit.api.call import Call
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.schemas.jobs import Job

routes = router("jobs", prefix="/v1/jobs")

JobId = Annotated[str, Path(description="As in the reply that started it.")]


@routes.get("/{id}", response_model=Job)
async def get_job(call: Call, id: JobId) -> Response:
    return json_reply(await call.query(call.services.jobs.get, id))


@routes.delete("/{id}", response_model=Job)
async def cancel_job(call: Call, id: JobId) -> Response:
    """A job that has already ended stays as it is."""
    return json_reply(await call.query(call.services.jobs.cancel, id))
