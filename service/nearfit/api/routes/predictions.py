"""/v1/models/{model}/predict"""

from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Query, Response

from nearfit.api.asking import read_ask, read_body, read_query
from nearfit.api.call import PARSED_JSON_GROWTH, SMALL_BODY_BYTES, Call
from nearfit.api.parameters import ModelReference
from nearfit.api.replies import (
    ALSO_AS_TABLE,
    ARROW,
    BYTES_SCHEMA,
    CSV,
    JSON,
    accepted_type,
    table_reply,
)
from nearfit.api.routing import router
from nearfit.api.uploads import Upload, is_form, receive_upload
from nearfit.operations.predict.answer import Ask
from nearfit.operations.predict.as_json import answer_json
from nearfit.operations.predict.as_table import answer_headers, answer_table
from nearfit.operations.predict.batch import Batch, rows_batch, table_batch
from nearfit.operations.predict.run import pool_for, predict_at_once, predicting
from nearfit.registry.models import Served
from nearfit.schemas.predictions import Predictions, PredictQuery, PredictRequest
from nearfit.tables import format_of

predict_routes = router("predictions", access="predict", direct=True, prefix="/v1/models")

_TABLES = {CSV: {"schema": {"type": "string"}, "example": "area,age\n90,15\n"}, ARROW: BYTES_SCHEMA}


def _documented(
    model: ModelReference, request: PredictRequest, query: Annotated[PredictQuery, Query()]
) -> None:
    """What `predict` parses for itself, at a fraction of the framework's cost."""


@predict_routes.post(
    "/{model}/predict",
    dependencies=[Depends(_documented)],
    response_model=Predictions,
    responses=ALSO_AS_TABLE,
    openapi_extra={"requestBody": {"content": _TABLES}},
)
async def predict(call: Call) -> Response:
    """Predict JSON rows, or a table in any upload format with the options in the query."""
    services, query = call.services, read_query(call)
    served = await call.served(call.scope["path_params"]["model"])
    if query.format or not _sends_json(call):
        ask, upload = read_ask(call, query, {}), await receive_upload(call, query)
        work = partial(_from_table, call, query, served, ask, upload)
        return await call.run(pool_for(services, served, ask), work)
    body = await call.read_json_text()
    if len(body) > SMALL_BODY_BYTES or call.is_compressed:
        outcome = await call.run(services.batches, partial(_from_text, call, query, served, body))
        if isinstance(outcome, Response):
            return outcome
        rows, ask = outcome
    else:
        rows, ask = read_body(call, query, body)
        wants_json = accepted_type(call.header(b"accept")) == JSON
        if wants_json and (answer := predict_at_once(services, served, rows, ask)):
            return Response(answer_json(answer), media_type=JSON)
    work = partial(_from_rows, call, query, served, ask, rows)
    return await call.run(pool_for(services, served, ask), work)


def _sends_json(call: Call) -> bool:
    content_type = call.header(b"content-type", JSON)
    if content_type == JSON:
        return True
    return not is_form(call) and format_of(content_type, None) in ("json", None)


def _from_text(
    call: Call, query: PredictQuery, served: Served, body: bytes
) -> Response | tuple[list[Any], Ask]:
    """The reply, unless the request turns out to belong in another pool."""
    rows, ask = read_body(call, query, call.inflate(body, "max_json_bytes", PARSED_JSON_GROWTH))
    if pool_for(call.services, served, ask) is call.services.batches:
        return _from_rows(call, query, served, ask, rows)
    return rows, ask


def _from_rows(
    call: Call, query: PredictQuery, served: Served, ask: Ask, rows: list[Any]
) -> Response:
    return _reply(call, query, served, ask, rows_batch(served, ask.fields, rows))


def _from_table(
    call: Call, query: PredictQuery, served: Served, ask: Ask, upload: Upload
) -> Response:
    with call.services.memory.reservation() as reserve:
        batch = table_batch(served, ask.fields, *upload.open(reserve))
        return _reply(call, query, served, ask, batch)


def _reply(call: Call, query: PredictQuery, served: Served, ask: Ask, batch: Batch) -> Response:
    media_type = accepted_type(call.header(b"accept"))
    with predicting(call.services, served, batch, ask, media_type == JSON) as answer:
        if media_type == JSON:
            return Response(answer_json(answer), media_type=JSON)
        table, headers = answer_table(answer), answer_headers(answer)
        return table_reply(table, media_type, query.escape_formulas, headers, ask.fields.keep)
