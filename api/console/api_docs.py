"""Swagger UI, from files that this service holds."""

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html

router = APIRouter()

ASSETS = ("fastapi_offline", "static")  # a package, and its folder


@router.get("/docs")
def api_docs(request: Request) -> Response:
    return get_swagger_ui_html(
        openapi_url=request.app.openapi_url,
        title="API · ADEPT",
        swagger_js_url="/console/static/swagger-ui-bundle.js",
        swagger_css_url="/console/static/swagger-ui.css",
        swagger_favicon_url="data:,",
    )
