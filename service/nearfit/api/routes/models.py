"""/v1/models, as a registry"""

from functools import partial
from typing import Annotated

import orjson
from fastapi import Body, Response

from nearfit.api.call import Call
from nearfit.api.parameters import ModelName, ModelReference, Page, examples
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.api.submitting import OR_A_JOB, IdempotencyKey, Prefer, receipt_for, submit
from nearfit.operations.fit import plan_fit
from nearfit.schemas.fits import AnyFit
from nearfit.schemas.models import Model, ModelPage, Promotion

routes = router("models", prefix="/v1/models")

_PRICE = {"name": "price", "dataset": "homes", "target": "price"}
_FITS = examples(
    automatic=_PRICE,
    knn=_PRICE | {"name": "nearby", "kind": "knn", "k": 3, "standardize": True},
    mixture={"name": "mixture", "dataset": "mixture", "target": "y", "kind": "knn"},
)


@routes.post("", status_code=201, response_model=Model, responses=OR_A_JOB)
async def fit_model(
    call: Call,
    request: Annotated[AnyFit, Body(openapi_examples=_FITS)],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Fit a model. Posting a name again adds a version, and makes it live."""
    content = orjson.dumps(request.model_dump(exclude_unset=True), option=orjson.OPT_SORT_KEYS)
    receipt = partial(receipt_for, call, idempotency_key, content)
    plan = partial(plan_fit, call.services, request)
    return await submit(call, plan, prefer, 201, receipt, operation="fit", model=request.name)


@routes.get("", response_model=ModelPage)
async def list_models(call: Call, page: Page) -> Response:
    """Of each name the live version, or the newest if none is live."""
    return json_reply(await call.query(call.services.models.page, None, page.limit, page.offset))


@routes.get("/{model}", response_model=Model)
async def get_model(call: Call, model: ModelReference) -> Response:
    return json_reply(await call.query(call.services.models.describe, model))


@routes.get("/{name}/versions", response_model=ModelPage)
async def list_versions(call: Call, name: ModelName, page: Page) -> Response:
    """Oldest first."""
    return json_reply(await call.query(call.services.models.page, name, page.limit, page.offset))


@routes.put("/{name}/live", response_model=Model)
async def promote_version(call: Call, name: ModelName, request: Promotion) -> Response:
    """Promote a version, or roll back to it."""
    return json_reply(await call.query(call.services.models.promote, name, request.version))


@routes.delete("/{model}", status_code=204)
async def delete_model(call: Call, model: ModelReference) -> None:
    """A bare name deletes every version."""
    await call.query(call.services.models.delete, model)
