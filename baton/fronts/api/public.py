"""The routes that need no token: the health check, and unsubscribe links (RFC 8058)."""

from collections.abc import Awaitable

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from baton.errors import NotFound
from baton.fronts.api.bodies import Health
from baton.fronts.api.pages import page
from baton.fronts.web import TheDesk

router = APIRouter(tags=["Without a token"])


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
        return page("unsubscribe.html", 404, problem=str(error))
    return page("unsubscribe.html", problem=None, done=done)
