"""/v1/tables"""

from typing import Annotated

from fastapi import Query, Response

from nearfit.api.call import Call
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.api.uploads import receive_upload, table_body
from nearfit.schemas.datasets import TableQuery
from nearfit.schemas.tables import TableHeader
from nearfit.tables.header import read_header

routes = router("datasets", prefix="/v1/tables")


@routes.post("/header", response_model=TableHeader, openapi_extra=table_body("area,age\n90,15\n"))
async def read_table_header(call: Call, query: Annotated[TableQuery, Query()]) -> Response:
    """The names of a table's columns, such as a prediction can `keep`. Nothing is stored."""
    upload = await receive_upload(call, query)

    def read() -> TableHeader:
        with call.services.memory.reservation() as reserve:
            return TableHeader(**read_header(*upload.open(reserve))._asdict())

    return json_reply(await call.run(call.services.tables, read))
