"""/docs: the OpenAPI page, from local files and with relative links, so that it works anywhere."""

from fastapi import Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from nearfit.api.routing import router

routes = router("docs", access="open")


@routes.get("/docs", include_in_schema=False)
async def get_docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="nearfit API",
        swagger_js_url="docs/static/swagger-ui-bundle.js",
        swagger_css_url="docs/static/swagger-ui.css",
        swagger_favicon_url="docs/static/favicon.png",
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
        },
    )


routes.routes.append(Mount("/docs/static", StaticFiles(packages=[("fastapi_offline", "static")])))
