"""/v1/models/{model}/predict"""

from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Query, Response

from nearfit.api import keys
from nearfit.api.call import SMALL_BODY_BYTES, Call
from nearfit.api.parameters import ModelReference
from nearfit.api.replies import (
    ALSO_AS_TABLE,
    ARROW,
    BYTES_SCHEMA,
    CSV,
    JSON,
    accepted_type,
    json_reply,
    table_reply,
)
from nearfit.api.routing import router
from nearfit.api.uploads import is_form, receive_upload
from nearfit.operations.predict.as_json import prediction_json
from nearfit.operations.predict.as_table import prediction_table
from nearfit.operations.predict.run import predict_at_once, predicting
from nearfit.registry.models import Served
from nearfit.schemas.predictions import (
    Predictions,
    PredictQuery,
    PredictRequest,
)
from nearfit.schemas.validation import validated
from nearfit.strict_json import parse_json
from nearfit.tables import format_of, read_for_model, rows_for_model
from nearfit_core.base.errors import Notice, Unreadable
from nearfit_core.design.frame import Frame
from nearfit_core.modeling.model import PLAIN, PredictOptions, unsupported

predict_routes = router("predictions", access="predict", direct=True, prefix="/v1/models")

NO_QUERY = PredictQuery()
_OPTIONS = PredictRequest.model_fields.keys() - {"rows"}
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
    services, query = call.services, _query(call)
    served = await call.served(call.path_params["model"])
    features = served.model.signature.features
    if query.format or not _sends_json(call):
        question, upload = _question(call, query, {}), await receive_upload(call, query)

        def from_table() -> Response:
            with services.memory.reservation() as reserve:
                read = read_for_model(*upload.open(reserve), features, served.read_as)
                return _batch_reply(call, query, served, question, read)

        return await call.run(services.batches, from_table)

    def from_rows(rows: list[Any], question: PredictOptions) -> Response:
        read = rows_for_model(rows, features, served.read_as)
        return _batch_reply(call, query, served, question, read)

    body = await call.read_json_text()
    if len(body) > SMALL_BODY_BYTES or call.is_gzipped:
        return await call.run(services.batches, lambda: from_rows(*_parse(call, query, body)))
    rows, question = _parse(call, query, body)
    wants_json = accepted_type(call.headers.get("accept")) == JSON
    if wants_json and (prediction := predict_at_once(services, served, rows, question)):
        return json_reply(prediction_json(served, prediction))
    return await call.run(services.batches, partial(from_rows, rows, question))


def _query(call: Call) -> PredictQuery:
    if not call.scope["query_string"]:
        return NO_QUERY
    sent = call.query_params
    repeated = {name: sent.getlist(name) for name in ("missing", "type")}
    return validated(PredictQuery, {**sent, **repeated}, "query")


def _sends_json(call: Call) -> bool:
    content_type = call.headers.get("content-type", JSON)
    if content_type == JSON:
        return True
    return not is_form(call) and format_of(content_type, None) in ("json", None)


def _parse(call: Call, query: PredictQuery, body: bytes) -> tuple[list[Any], PredictOptions]:
    try:
        sent = call.parse(body)
    except Unreadable as problem:
        if "json" not in call.headers.get("content-type", ""):
            problem.detail += " For a table, add a header such as 'Content-Type: text/csv'."
        raise
    sent = {"rows": sent} if isinstance(sent, list) else sent
    if not isinstance(sent, dict) or not isinstance(sent.get("rows"), list):
        validated(PredictRequest, sent)
    # The rows are judged against the model, which can name the row and the column.
    return sent.pop("rows"), _question(call, query, sent)


def _question(call: Call, query: PredictQuery, options: dict[str, Any]) -> PredictOptions:
    """Options in the body go before those in the query."""
    if query is not NO_QUERY:
        in_query = query.model_dump(include=_OPTIONS, exclude_none=True)
        if query.loss is not None:
            in_query["loss"] = parse_json(
                query.loss.encode(), call.services.settings.max_json_depth
            )
        options = in_query | options
    if not options:
        return PLAIN
    question = validated(PredictRequest, {"rows": [], **options}).question()
    if question.requested.neighbors and not call.is_admin:
        raise keys.needs_admin("ask for neighbors, which shows training rows")
    if question.requested.neighbors and accepted_type(call.headers.get("accept")) == CSV:
        raise unsupported("CSV cannot hold a list of neighbors. Accept JSON or Arrow.")
    return question


def _batch_reply(
    call: Call,
    query: PredictQuery,
    served: Served,
    question: PredictOptions,
    read: tuple[Frame, list[Notice]],
) -> Response:
    media_type = accepted_type(call.headers.get("accept"))
    with predicting(call.services, served, read, question, media_type == JSON) as prediction:
        if media_type == JSON:
            return json_reply(prediction_json(served, prediction))
        headers = {
            "Nearfit-Model": served.name,
            "Nearfit-Model-Version": str(served.version),
            "Nearfit-Warnings": ",".join(dict.fromkeys(n.code for n in prediction.notices)),
        }
        table = prediction_table(served.model, prediction)
        return table_reply(table, media_type, query.escape_formulas, headers)
