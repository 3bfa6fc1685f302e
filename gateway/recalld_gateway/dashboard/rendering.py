"""Turn a template into a response that runs and loads nothing but the dashboard's own files."""

from typing import Any

from jinja2 import Environment, PackageLoader
from starlette.responses import HTMLResponse

from recalld_gateway.dashboard.display import FILTERS

templates = Environment(
    loader=PackageLoader("recalld_gateway.dashboard"),
    autoescape=True,
    finalize=lambda value: "" if value is None else value,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(FILTERS)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; frame-ancestors 'none'"
)


def render(template: str, context: dict[str, Any], status: int = 200, *, form_action: str = "'self'") -> HTMLResponse:
    """Browsers also hold the redirect that answers a form to `form_action`."""
    headers = {
        "Content-Security-Policy": f"{_POLICY}; form-action {form_action}",
        "Cache-Control": "no-store",
        # With `no-referrer`, browsers would send `Origin: null` on the dashboard's own forms.
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return HTMLResponse(templates.get_template(template).render(context), status, headers)
