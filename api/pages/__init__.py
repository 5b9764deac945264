"""HTML for the console and the report. Templates escape everything; no inline code runs."""

from datetime import datetime
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from adept.schemas.scores import Verdict, named

STATIC = Path(__file__).with_name("static")

_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_BIAS = {
    "better": "The model shows less bias than its base",
    "worse": "The model shows more bias than its base",
    "inconclusive": "These tests do not show that the model has less bias than its base",
}
_QUALITY = {
    "held": "Its quality held.",
    "dropped": "Its quality dropped by more than is allowed.",
    "inconclusive": "They cannot tell whether its quality held.",
}


def _plain(verdict: Verdict) -> str:
    quality = _QUALITY[verdict.quality]
    if verdict.bias != "inconclusive":
        quality = quality.replace("They", "These tests")
    return f"{_BIAS[verdict.bias]}. {quality}"


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} h"


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "plain": _plain,
    "named": named,
    "duration": _duration,
    "when": _when,
    "figure": "{:.4g}".format,
    "thousands": "{:,}".format,
}
_templates.globals["stylesheet"] = Markup((STATIC / "adept.css").read_text("utf-8"))


def page(name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return html_response(_templates.get_template(f"{name}.html").render(values), status)


def html_response(html: str, status: int = 200) -> HTMLResponse:
    # A message may quote half a surrogate pair, which UTF-8 cannot hold.
    content = html.encode(errors="replace")
    headers = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
    return HTMLResponse(content, status, headers | {"Cache-Control": "no-store"})
