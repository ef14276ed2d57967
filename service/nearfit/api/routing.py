"""Routers whose routes check the key first, then the query, and only then read the body."""

from collections.abc import Callable, Coroutine
from typing import Any, ClassVar, Literal

from fastapi import APIRouter, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from nearfit.api import keys
from nearfit.api.call import Call, JsonCall
from nearfit.registry.memory_budget import begin_request
from nearfit.schemas.common import unknown_name
from nearfit_core.base.errors import InvalidInput

Access = Literal["open", "predict", "admin"]
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Route(APIRoute):
    access: ClassVar[Access]
    # The endpoint takes only the call and parses for itself; its dependencies only document it.
    is_direct: ClassVar[bool]

    def get_route_handler(self) -> Handler:
        handle = self.endpoint if self.is_direct else super().get_route_handler()
        loads_json = self.body_field is not None and not self.is_direct
        fields = get_flat_params(self.dependant)
        known = [field.alias for field in fields if _is_query(field.field_info)]
        # A misspelt option must not be ignored. Other protocols' clients may add what they like.
        checks_query = self.path.startswith("/v1/")

        async def checked(request: Request) -> Response:
            call = (JsonCall if loads_json else Call)(request.scope, request.receive)
            services = call.services = request.app.state.services
            if self.access != "open":
                call.is_admin = keys.is_admin(services.settings, call.headers.get("authorization"))
                if self.access == "admin" and not call.is_admin:
                    raise keys.needs_admin("call this route")
            if checks_query and call.scope["query_string"]:
                _refuse_unknown_parameters(call, known)
            begin_request()
            memory = services.memory
            with (
                memory.reservation(spares_live=True) as call.reserve_body,
                memory.reservation() as call.reserve,
            ):
                if isinstance(call, JsonCall):
                    await call.load()
                return await handle(call)

        return checked


def router(tag: str, access: Access = "admin", direct: bool = False, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=type("Route", (Route,), {"access": access, "is_direct": direct}),
        generate_unique_id_function=lambda route: route.name,
    )


def _is_query(parameter: object) -> bool:
    # The fields of a query model say nothing of where they are from.
    return not isinstance(parameter, params.Path | params.Header)


def _refuse_unknown_parameters(call: Call, known: list[str]) -> None:
    if detail := unknown_name(call.query_params, known, "query parameter"):
        raise InvalidInput("unknown_field", detail)
