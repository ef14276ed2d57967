"""/v1/datasets/{name}/roles"""

from functools import partial
from typing import Annotated

from fastapi import Body, Response

from nearfit.api.call import Call
from nearfit.api.parameters import DatasetName, examples
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.operations.roles import column_roles
from nearfit.schemas.roles import AnyRolesRequest, ColumnRoles

routes = router("models", prefix="/v1/datasets")

_EXAMPLES = examples(price={"target": "price", "kind": "linear"})


@routes.post("/{name}/roles", response_model=ColumnRoles)
async def preview_roles(
    call: Call,
    name: DatasetName,
    request: Annotated[AnyRolesRequest, Body(openapi_examples=_EXAMPLES)],
) -> Response:
    """The task and the features that a fit with these fields would take. Nothing is fitted."""
    work = partial(column_roles, call.services, name, request)
    roles = await call.run(call.services.analyses, work)
    return json_reply(roles.model_dump(exclude_defaults=True))
