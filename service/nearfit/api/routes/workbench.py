"""/: the workbench, a page of static files that uses only the public API."""

from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from nearfit.api.routing import router

FILES = Path(__file__).parents[2] / "workbench"
# Plots are fetched with the key in a header, so they reach the page as blobs.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# A browser must ask each time, or after an upgrade it would mix old modules with new ones.
REVALIDATE = {"Cache-Control": "no-cache"}

routes = router("workbench", access="open")


class Modules(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(REVALIDATE)
        return response


@routes.get("/", include_in_schema=False)
async def get_workbench() -> FileResponse:
    headers = {"Content-Security-Policy": POLICY, **REVALIDATE}
    return FileResponse(FILES / "index.html", headers=headers)


routes.routes.append(Mount("/workbench", Modules(directory=FILES)))
