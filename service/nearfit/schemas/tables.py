"""Tables that are read but not stored."""

from typing import Any

from pydantic import BaseModel, Field


class TableHeader(BaseModel):
    columns: list[str]
    n_rows: int
    read_as: dict[str, Any] = Field(description="What was decided in splitting the table.")
