"""The console's session cookie, and its CSRF token."""

import hmac
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import FormData

from baton.accounts.sessions import LIFETIMES
from baton.desk import Desk
from baton.errors import NotIdentified, NotPermitted
from baton.fronts.web.limits import MAX_UPLOAD_BODY_BYTES
from baton.records import User

NAME = "baton_session"
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


async def caller(request: Request) -> User:
    """Whoever is signed in. A request that changes anything must carry its page's CSRF token."""
    if not (key := session_key(request)):
        raise NotIdentified("Send a token as `Authorization: Bearer TOKEN`, or sign in to the console.")
    user = await _desk(request).signed_in(key)
    if request.method not in ("GET", "HEAD"):
        await require_csrf(request)
    return user


def session_key(request: Request) -> str:
    return request.cookies.get(NAME, "")


def csrf_token(key: str) -> str:
    return hmac.new(key.encode(errors="replace"), b"csrf", "sha256").hexdigest()


async def require_csrf(request: Request) -> None:
    key, given = session_key(request), request.headers.get("x-csrf-token", "")
    if request.headers.get("content-type", "").startswith(FORM_TYPES):
        given = str((await form(request)).get("csrf", given))
    if not (key and hmac.compare_digest(given.encode(errors="replace"), csrf_token(key).encode())):
        raise NotPermitted("That did not come from an open page of the console. Reload it and try again.")


async def form(request: Request) -> FormData:
    """The request's form, parsed once for all who ask, with room for a whole upload in one field."""
    return await request.form(max_files=1, max_part_size=MAX_UPLOAD_BODY_BYTES)


def prefix(request: Request) -> str:
    """What stands before every path of Baton's in the browser's address bar."""
    public = _desk(request).settings.public_url
    return urlsplit(public).path if public else str(request.scope.get("root_path", "")).rstrip("/")


def set_session(request: Request, response: Response, key: str) -> None:
    """Set the session cookie, or remove it if `key` is empty."""
    response.set_cookie(
        NAME,
        key,
        max_age=int(LIFETIMES["session"].total_seconds()) if key else 0,
        path=prefix(request) or "/",
        secure=(_desk(request).settings.public_url or str(request.url)).startswith("https:"),
        httponly=True,
        # Lax, so that a link to a review from Slack or a chat front arrives signed in.
        samesite="lax",
    )


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk
