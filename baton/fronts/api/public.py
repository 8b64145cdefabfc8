"""The routes that need no token: the health check, unsubscribe links (RFC 8058) and `/docs`."""

import secrets
from collections.abc import Awaitable

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from baton.errors import NotFound
from baton.fronts.api.schemas import Health
from baton.fronts.web import TheDesk, link

router = APIRouter(tags=["Without a token"])


_templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)


@router.get("/healthz")
@router.head("/healthz", include_in_schema=False)
async def health() -> Health:
    """Answers while the server is up. It does not touch the database."""
    return Health(status="ok")


@router.get("/unsubscribe/{token}", response_class=HTMLResponse)
async def confirm_unsubscribe(token: str, desk: TheDesk) -> HTMLResponse:
    """Only asks, because mail scanners open every link."""
    return await _unsubscribe_page(desk.check_unsubscribe(token), done=False)


@router.post("/unsubscribe/{token}", response_class=HTMLResponse)
async def unsubscribe(token: str, desk: TheDesk) -> HTMLResponse:
    """Puts the recipient on the suppression list. A mail program's one-click button posts here."""
    return await _unsubscribe_page(desk.unsubscribe(token), done=True)


async def _unsubscribe_page(step: Awaitable[None], *, done: bool) -> HTMLResponse:
    try:
        await step
    except NotFound as error:
        return _page("unsubscribe.html", 404, problem=str(error))
    return _page("unsubscribe.html", problem=None, done=done)


@router.get("/docs", include_in_schema=False)
def reference(request: Request) -> HTMLResponse:
    """The OpenAPI document as a page. FastAPI's own viewers load their scripts from a CDN."""
    return _page("reference.html", spec=request.app.openapi(), base=link(request, ""))


def _page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    """One HTML document, with no script and nothing to fetch."""
    nonce = secrets.token_urlsafe(16)
    policy = f"default-src 'none'; style-src 'nonce-{nonce}'; form-action 'self'; frame-ancestors 'none'"
    return HTMLResponse(
        _templates.get_template(template).render(nonce=nonce, **values),
        status,
        {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"},
    )
