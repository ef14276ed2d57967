"""/health and /metrics"""

from fastapi import Response

from nearfit.api.call import Call
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.runtime import telemetry
from nearfit.schemas.health import Liveness, Readiness

routes = router("health", access="open", prefix="/health")
metrics_routes = router("health", access="predict")


@routes.get("/live", response_model=Liveness)
async def get_liveness() -> Response:
    return json_reply({"live": True})


@routes.get("/ready", response_model=Readiness)
async def get_readiness(call: Call) -> Response:
    """503 until the live models are loaded. They go on predicting without the catalogue."""
    call.services.check_ready()
    return json_reply({"ready": True, "catalogue": call.services.maintenance.is_catalogue_well})


@metrics_routes.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
async def get_metrics(call: Call) -> Response:
    """In Prometheus's text format."""
    return Response(call.services.telemetry.text(), media_type=telemetry.CONTENT_TYPE)
