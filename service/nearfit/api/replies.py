"""Replies: JSON, problems, and tables in the format that the caller accepts."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import polars as pl
from fastapi import Response

from nearfit.strict_json import dump_json
from nearfit.tables import write_arrow, write_csv

JSON = "application/json"
PROBLEM = "application/problem+json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
RETRY_AFTER_SECONDS = 2

_STATUS_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    503: {"Retry-After": str(RETRY_AFTER_SECONDS)},
}
BYTES_SCHEMA = {"schema": {"type": "string", "format": "binary"}}
# For `responses` of a route that can also answer with a table.
ALSO_AS_TABLE: dict[int | str, dict[str, Any]] = {
    200: {"content": {CSV: {"schema": {"type": "string"}}, ARROW: BYTES_SCHEMA}}
}


def json_reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dump_json(value), status, headers, JSON)


def problem_reply(
    problem: Mapping[str, Any], path: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Under /v2, in the Open Inference Protocol's own form."""
    status = problem["status"]
    headers = {**_STATUS_HEADERS.get(status, {}), **(headers or {})}
    if path == "/v2" or path.startswith("/v2/"):
        # That protocol's word for every fault in a request is 400.
        return json_reply({"error": problem["detail"]}, 400 if status == 422 else status, headers)
    return Response(dump_json(problem), status, headers, PROBLEM)


def accepted_type(accept: str | None) -> str:
    """JSON, unless CSV or Arrow is preferred to it."""
    if accept is None or (CSV not in accept.lower() and ARROW not in accept.lower()):
        return JSON
    qualities = {}
    for entry in accept.lower().replace(" ", "").split(","):
        media_type, quality = entry.partition(";")[0], entry.partition(";q=")[2]
        with suppress(ValueError):
            if media_type in (JSON, CSV, ARROW) and float(quality or 1) > 0:
                qualities[media_type] = float(quality or 1)
    return max(qualities, key=qualities.__getitem__, default=JSON)


def table_reply(
    table: pl.DataFrame, media_type: str, escape_formulas: bool, headers: Mapping[str, str]
) -> Response:
    content = write_arrow(table) if media_type == ARROW else write_csv(table, escape_formulas)
    return Response(content, 200, {**headers, "Vary": "Accept"}, media_type)
