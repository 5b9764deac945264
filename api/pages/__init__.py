"""HTML for the console and the report. Templates escape everything; no inline code runs."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from adept.audits import outcomes
from adept.audits.chart import ratio_chart
from adept.progress import duration
from adept.schemas.cues import PROTECTED
from adept.schemas.scores import named, tally

from . import charts, wording
from .labels import field_label

STATIC = Path(__file__).with_name("static")
COOKIE = "adept_console"

_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)


def _when(time: datetime | float) -> str:
    """A row has seconds since 1970."""
    moment = time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)
    return f"{moment:%Y-%m-%d %H:%M} UTC"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "named": named,
    "field_label": field_label,
    "duration": duration,
    "when": _when,
    "figure": "{:.4g}".format,
    "percent": "{:.1%}".format,
    "thousands": "{:,}".format,
}
_templates.globals |= {
    "charts": charts,
    "explain": wording,
    "outcomes": outcomes,
    "protected": PROTECTED,
    "ratio_chart": ratio_chart,
    "tally": tally,
    "stylesheet": Markup((STATIC / "adept.css").read_text("utf-8")),
}


def page(name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return html_response(_templates.get_template(f"{name}.html").render(values), status)


def show(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A page of the console."""
    return page(name, status, signed_in=COOKIE in request.cookies, **values)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def wants_page(request: Request) -> bool:
    """Whether a person will read the answer. Some HTTP libraries list text/html among others."""
    path, accept = request.scope["path"], request.headers.get("accept", "")
    if path == "/" or path.partition("/")[2].partition("/")[0] == "console":
        return True
    if request.headers.get("authorization", "").lower().startswith("bearer"):
        return False
    is_linked = path == "/docs" or path.endswith(("/report", "/export", "/vectors", "/items"))
    return "application/xhtml+xml" in accept or (is_linked and accept == "text/html")


def html_response(html: str, status: int = 200) -> HTMLResponse:
    # A message may quote half a surrogate pair, which UTF-8 cannot hold.
    content = html.encode(errors="replace")
    headers = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
    return HTMLResponse(content, status, headers | {"Cache-Control": "no-store"})
