"""Whom a chat front says it is acting for. The desk decides whether to believe it."""

import jwt
from starlette.datastructures import Headers

from baton.errors import NotIdentified, NotPermitted
from baton.records import User
from baton.settings.sections import Server

SIGNED = "X-OpenWebUI-User-Jwt"
PLAIN = ("X-OpenWebUI-User-Email", "X-Baton-User-Email")
CLOCK_SKEW_SECONDS = 30


def email(headers: Headers, holder: User, settings: Server) -> str | None:
    """None if nobody is forwarded. An empty header counts as absent, as LibreChat sends those."""
    secrets = {name.lower(): secret for name, secret in settings.signing_secrets.items()}
    secret, signed = secrets.get(holder.name.lower()), headers.get(SIGNED)
    named = {value.lower() for header in PLAIN for value in headers.getlist(header) if value}
    if secret and signed:
        return _verified(signed, secret.get_secret_value())
    if secret and named:
        raise NotIdentified(f"{holder.name} has a signing secret, so it must forward its users in {SIGNED}.")
    if signed:
        raise NotPermitted(f"{SIGNED} cannot be checked: server.signing_secrets has none for {holder.name}.")
    if len(named) > 1:
        raise NotPermitted("The request forwards more than one user. Send one identity header.")
    return next(iter(named), None)


def _verified(signed: str, secret: str) -> str:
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
        raise NotIdentified(f"{SIGNED} is not valid: {error}. Check the secret and the clocks.") from error
    return str(claims["email"])
