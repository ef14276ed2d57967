"""Work that goes on after its request has been answered."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import Paging, Problem

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class JobsQuery(Paging):
    state: JobState | None = Field(None, description="By default, jobs in every state.")


class Job(BaseModel):
    id: str
    state: JobState
    progress: float = Field(ge=0, le=1)
    created_at: str
    operation: str | None = Field(
        description="`fit`, `comparison`, or a theory route's name, such as `bias-variance`. "
        "Null for a job from a store of format 1."
    )
    model: str | None = Field(description="Of a fit: the name that it was given.")
    result: dict[str, Any] | None = Field(description="What the request would have answered.")
    error: Problem | None


class JobPage(BaseModel):
    items: list[Job]
    total: int
