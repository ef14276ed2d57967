"""What the health routes answer."""

from pydantic import BaseModel, Field


class Liveness(BaseModel):
    live: bool


class Readiness(BaseModel):
    ready: bool
    catalogue: bool = Field(description="Whether its database answers, and is undamaged.")
