"""Who is calling: a token's holder, a user whom a front forwards, or someone signed in to the console."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from baton.desk import Desk
from baton.errors import NotIdentified
from baton.fronts.web import forwarding
from baton.fronts.web.hosting import TheDesk
from baton.fronts.web.limits import Rate
from baton.records import User
from baton.review.users import token_hash
from baton.settings.sections import Server

Identify = Callable[[], Awaitable[User]]

_bearer = HTTPBearer(auto_error=False, description="A token from `baton users add`.")


class Door:
    """What one app remembers of its callers."""

    def __init__(self, settings: Server) -> None:
        self.requests = Rate(settings.requests_per_minute, "Too many requests (server.requests_per_minute).")
        self.failures = Rate(settings.failed_sign_ins_per_minute, "Too many failed sign-ins from here.")
        self.proven: set[str] = set()


@contextmanager
def sign_in_attempt(request: Request, secret: str) -> Iterator[None]:
    """Counts a `NotIdentified` against the client, and refuses a client that has had too many.

    A secret that has worked before is no guess, so a neighbour's failures lock nobody out.
    """
    door: Door = request.app.state.door
    client, digest = request.client and request.client.host, token_hash(secret)
    if digest not in door.proven:
        door.failures.require(client)
    try:
        yield
    except NotIdentified:
        door.proven.discard(digest)
        door.failures.spend(client)
        raise
    door.proven.add(digest)


async def _caller(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    user, again = await (_by_token(request, desk, bearer.credentials) if bearer else _by_cookie(request))
    return _admitted(request, user, again)


async def _holder(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    """The token's own holder, whoever is forwarded. Only for what is the same for every user."""
    if not bearer:
        return _admitted(request, *await _by_cookie(request))
    identify = partial(desk.authenticate, bearer.credentials)
    with sign_in_attempt(request, bearer.credentials):
        holder = await identify()
    return _admitted(request, holder, identify)


def _admitted(request: Request, user: User, again: Identify) -> User:
    door: Door = request.app.state.door
    door.requests.require(user.id)
    door.requests.spend(user.id)

    async def unchanged() -> bool:
        return await again() == user

    request.state.caller_unchanged = unchanged
    return user


async def _by_token(request: Request, desk: Desk, token: str) -> tuple[User, Identify]:
    with sign_in_attempt(request, token):
        holder = await desk.authenticate(token)
    email = forwarding.email(request.headers, holder, desk.settings.server)
    identify = partial(desk.authenticate, token, on_behalf_of=email)
    return await identify() if email else holder, identify


async def _by_cookie(request: Request) -> tuple[User, Identify]:
    # Imported late: the console is built on this package.
    from baton.fronts.console import cookies

    identify = partial(cookies.caller, request)
    return await identify(), identify


Caller = Annotated[User, Depends(_caller)]
TokenHolder = Annotated[User, Depends(_holder)]
