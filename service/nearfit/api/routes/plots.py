"""Pictures of models and of theory."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic import Field

from nearfit.api.call import Call
from nearfit.api.parameters import ModelReference, examples
from nearfit.api.replies import BYTES_SCHEMA
from nearfit.api.routing import router
from nearfit.operations.plot import catalogue, populations
from nearfit.schemas.common import LARGEST_WHOLE
from nearfit.schemas.plots import BoundaryPlotRequest, PictureFormat, PlotName, PlotQuery

routes = router("plots", prefix="/v1")

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG opened by itself is a page, and this one must run and fetch nothing.
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
_PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), BYTES_SCHEMA)}},
}

Suffix = Annotated[PictureFormat, Path(openapi_examples=examples(svg="svg"))]
Dimensions = Annotated[
    list[Annotated[int, Field(ge=1, le=LARGEST_WHOLE)]],
    Query(max_length=12, description="A curve for each number of features."),
]


@routes.get("/models/{model}/plots/{plot}.{suffix}", **_PICTURE)
async def plot_model(
    call: Call,
    model: ModelReference,
    plot: Annotated[PlotName, Path(openapi_examples=examples(fit="fit"))],
    suffix: Suffix,
    query: Annotated[PlotQuery, Query()],
) -> Response:
    """The signature lists the plots that a model has. Features off the axes are held typical."""
    served = await call.served(model)
    draw = partial(catalogue.plot_model, call.services, served, plot, query, suffix)
    return await _picture_reply(call, draw, suffix)


@routes.get("/theory/plots/edge-length.{suffix}", **_PICTURE)
async def plot_edge_length(call: Call, suffix: Suffix, p: Dimensions = [1, 2, 3, 10]) -> Response:  # noqa: B006
    """The curse of dimensionality: r^(1/p) against r."""
    draw = partial(populations.plot_edge_length, p, suffix)
    return await _picture_reply(call, draw, suffix)


@routes.post("/theory/plots/boundary.{suffix}", **_PICTURE)
async def plot_bayes_boundary(call: Call, suffix: Suffix, request: BoundaryPlotRequest) -> Response:
    """The regions of the Bayes classifier, or its boundary over those of a model."""
    draw = partial(populations.plot_bayes_boundary, call.services, request, suffix)
    return await _picture_reply(call, draw, suffix)


async def _picture_reply(call: Call, draw: Callable[[], bytes], suffix: str) -> Response:
    return Response(
        await call.run(call.services.analyses, draw), 200, _HEADERS, MEDIA_TYPES[suffix]
    )
