"""The API's few HTML pages. Each is one document, with no script and nothing to fetch."""

import secrets

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    nonce = secrets.token_urlsafe(16)
    policy = f"default-src 'none'; style-src 'nonce-{nonce}'; form-action 'self'; frame-ancestors 'none'"
    return HTMLResponse(
        _templates.get_template(template).render(nonce=nonce, **values),
        status,
        {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"},
    )
