"""Work that goes on after its request has been answered."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import Problem


class Job(BaseModel):
    id: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float = Field(ge=0, le=1)
    result: dict[str, Any] | None = Field(description="What the request would have answered.")
    error: Problem | None
