"""/: the workbench, a page of static files that uses only the public API."""

from pathlib import Path

from fastapi.responses import FileResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from nearfit.api.routing import router

FILES = Path(__file__).parents[2] / "workbench"
# Plots are fetched with the key in a header, so they reach the page as blobs.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

routes = router("workbench", access="open")


@routes.get("/", include_in_schema=False)
async def get_workbench() -> FileResponse:
    return FileResponse(FILES / "index.html", headers={"Content-Security-Policy": POLICY})


routes.routes.append(Mount("/workbench", StaticFiles(directory=FILES)))
