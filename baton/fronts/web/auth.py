"""Who is calling: a token's holder, a user whom a front forwards, someone in the console, or a model."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import jwt
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers

from baton.accounts.users import refuse_inbound, token_hash
from baton.desk import Desk, assistant
from baton.errors import NotIdentified, NotPermitted
from baton.fronts.web import TheDesk, cookies
from baton.fronts.web.limits import RateLimiter
from baton.records import User
from baton.settings.sections import Server

Identify = Callable[[], Awaitable[User]]

_bearer = HTTPBearer(auto_error=False, description="A token from `baton users add`.")

JWT_HEADER = "X-OpenWebUI-User-Jwt"
EMAIL_HEADERS = ("X-OpenWebUI-User-Email", "X-Baton-User-Email")
CLOCK_SKEW_SECONDS = 30


class RateLimits:
    """One app's rate limiters, and the hashes of the secrets that have signed in before."""

    def __init__(self, settings: Server) -> None:
        self.requests = RateLimiter(
            settings.requests_per_minute, "Too many requests (server.requests_per_minute)."
        )
        self.failures = RateLimiter(
            settings.failed_sign_ins_per_minute, "Too many failed sign-ins from here."
        )
        self.proven: set[str] = set()


@contextmanager
def sign_in_attempt(request: Request, secret: str) -> Iterator[None]:
    """Counts a `NotIdentified` against the client, and refuses a client that has had too many.

    A secret that has worked before is no guess, so a neighbour's failures lock nobody out.
    """
    limits: RateLimits = request.app.state.rate_limits
    client, digest = request.client and request.client.host, token_hash(secret)
    if digest not in limits.proven:
        limits.failures.require(client)
    try:
        yield
    except NotIdentified:
        limits.proven.discard(digest)
        limits.failures.spend(client)
        raise
    limits.proven.add(digest)


async def _caller(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    user, again = await (_by_token(request, desk, bearer.credentials) if bearer else _by_cookie(request))
    return _admit(request, user, again)


async def _holder(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    """The token's own holder, whoever is forwarded. Only for what is the same for every user."""
    if not bearer:
        return _admit(request, *await _by_cookie(request))
    identify = partial(desk.authenticate, bearer.credentials)
    with sign_in_attempt(request, bearer.credentials):
        holder = await identify()
    return _admit(request, holder, identify)


async def _mail_provider(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    """A token's holder, with no limit on requests: a refusal could lose an opt-out."""
    if not bearer:
        raise NotIdentified("This needs a token. Make one with: baton users add NAME --role inbound")
    with sign_in_attempt(request, bearer.credentials):
        return await desk.authenticate(bearer.credentials)


async def _assistant(
    request: Request, desk: TheDesk, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> User:
    """The user whose MCP token this is. No other token counts, and no cookie or forwarded user."""
    if not bearer:
        raise NotIdentified("This needs an MCP token. Make one with: baton users token NAME --mcp")
    identify = partial(asyncio.to_thread, assistant.authenticate, desk.blocking, bearer.credentials)
    # Counted under another name, so that a token sent to the wrong route stays proven at its own.
    with sign_in_attempt(request, f"mcp {bearer.credentials}"):
        user = await identify()
    return _admit(request, user, identify)


def _admit(request: Request, user: User, again: Identify) -> User:
    refuse_inbound(user)
    limits: RateLimits = request.app.state.rate_limits
    limits.requests.require(user.id)
    limits.requests.spend(user.id)

    async def unchanged() -> bool:
        return await again() == user

    request.state.caller_unchanged = unchanged
    return user


async def _by_token(request: Request, desk: Desk, token: str) -> tuple[User, Identify]:
    with sign_in_attempt(request, token):
        holder = await desk.authenticate(token)
    email = _forwarded_email(request.headers, holder, desk.settings.server)
    identify = partial(desk.authenticate, token, on_behalf_of=email)
    return await identify() if email else holder, identify


async def _by_cookie(request: Request) -> tuple[User, Identify]:
    identify = partial(cookies.caller, request)
    return await identify(), identify


Caller = Annotated[User, Depends(_caller)]
TokenHolder = Annotated[User, Depends(_holder)]
Assistant = Annotated[User, Depends(_assistant)]
MailProvider = Annotated[User, Depends(_mail_provider)]


def _forwarded_email(headers: Headers, holder: User, settings: Server) -> str | None:
    """The user whom a chat front says it acts for, or None. The desk decides whether to believe it.

    An empty header counts as absent, as LibreChat sends those.
    """
    secrets = {name.lower(): secret for name, secret in settings.signing_secrets.items()}
    secret, signed = secrets.get(holder.name.lower()), headers.get(JWT_HEADER)
    named = {value.lower() for header in EMAIL_HEADERS for value in headers.getlist(header) if value}
    if secret and signed:
        return _verified_email(signed, secret.get_secret_value())
    if secret and named:
        raise NotIdentified(
            f"{holder.name} has a signing secret, so it must forward its users in {JWT_HEADER}."
        )
    if signed:
        raise NotPermitted(
            f"{JWT_HEADER} cannot be checked: server.signing_secrets has none for {holder.name}."
        )
    if len(named) > 1:
        raise NotPermitted("The request forwards more than one user. Send one identity header.")
    return next(iter(named), None)


def _verified_email(signed: str, secret: str) -> str:
    try:
        claims = jwt.decode(
            signed,
            secret,
            algorithms=["HS256"],
            issuer="open-webui",
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "email"]},
        )
    except jwt.InvalidTokenError as error:
        raise NotIdentified(
            f"{JWT_HEADER} is not valid: {error}. Check the secret and the clocks."
        ) from error
    return str(claims["email"])
