"""Say which columns a fit would use, without fitting."""

from nearfit.operations.recipe_builder import RecipeBuilder
from nearfit.runtime.services import Services
from nearfit.schemas.problems import warnings_of
from nearfit.schemas.roles import ColumnRoles, RolesRequest


def column_roles(services: Services, name: str, request: RolesRequest) -> ColumnRoles:
    with services.datasets.open(name) as dataset:
        builder = RecipeBuilder(dataset.record.description, dataset.chunks)
        roles = builder.recipe(request.target, request, services.settings.limits).roles
    return ColumnRoles.model_validate(
        {"task": roles.task, "features": roles.features, "warnings": warnings_of(builder.notices)}
    )
