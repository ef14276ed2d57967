"""What a fit would make of a dataset's columns."""

from typing import Annotated

from pydantic import BaseModel, Field

from nearfit.schemas.common import Notice
from nearfit.schemas.fits import Target, by_kind
from nearfit.schemas.options import Options
from nearfit_core.design.signature import Task


class RolesRequest(Options):
    target: Target


AnyRolesRequest = Annotated[RolesRequest, by_kind(RolesRequest, "Roles")]


class ColumnRoles(BaseModel):
    task: Task
    features: list[str]
    warnings: list[Notice] = Field(description="`column_skipped` says why a column is left out.")
