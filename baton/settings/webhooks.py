"""The `[webhooks.NAME]` tables of `baton.toml`."""

import os
import re
from base64 import b64decode
from contextlib import suppress
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

from baton.errors import InvalidInput
from baton.settings.sections import Section, split_commas

_DefaultType = Literal[
    "review.opened",
    "review.expiring",
    "review.decided",
    "review.closed",
    "delivery.sent",
    "delivery.failed",
    "delivery.uncertain",
    "delivery.cancelled",
]
# A receiver that was written before these existed might fail on them, so a webhook must ask for them.
NotificationType = Literal[_DefaultType, "mail.replied", "mail.bounced", "mail.opted_out"]
MIN_KEY_BYTES = 24
_SECRET_FORM = (
    f"should be whsec_ and then {MIN_KEY_BYTES} or more random bytes in base64. "
    "Make one with: echo whsec_$(openssl rand -base64 32)"
)


def _keys(secrets: str) -> list[bytes]:
    """Decode the secrets. Returns none unless every one is well formed."""
    with suppress(ValueError):
        encoded = [secret.removeprefix("whsec_") for secret in secrets.split() if secret.startswith("whsec_")]
        keys = [b64decode(key + "=" * (-len(key) % 4), validate=True) for key in encoded]
        if len(keys) == len(secrets.split()) and all(len(key) >= MIN_KEY_BYTES for key in keys):
            return keys
    return []


def _secret(secret: SecretStr) -> SecretStr:
    if not _keys(secret.get_secret_value()):
        raise ValueError(f"it {_SECRET_FORM}")
    return secret


def _url(url: SecretStr) -> SecretStr:
    with suppress(ValueError):
        parts = urlsplit(text := url.get_secret_value())
        if (
            re.fullmatch(r"https?://[!-~]+", text)
            and parts.hostname
            and parts.port != 0
            and "@" not in parts.netloc
        ):
            return url
    raise ValueError("it should look like https://HOST/PATH, in ASCII and with no user or password")


def _some(types: tuple[NotificationType, ...]) -> tuple[NotificationType, ...]:
    if not types:
        raise ValueError("name one, or leave types out for those of reviews and deliveries")
    return types


class Webhook(Section):
    """Where notifications go. The URL is kept as a secret too, as many hold one."""

    url: Annotated[SecretStr, AfterValidator(_url)]
    secret: Annotated[SecretStr, AfterValidator(_secret)] | None = None
    secret_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    types: Annotated[tuple[NotificationType, ...], BeforeValidator(split_commas), AfterValidator(_some)] = (
        get_args(_DefaultType)
    )
    expiring_hours: Annotated[PositiveFloat, Field(le=100_000)] = 4
    timeout_seconds: Annotated[PositiveFloat, Field(le=300)] = 15
    attempts: Annotated[PositiveInt, Field(le=100)] = 10
    retry_seconds: Annotated[NonNegativeFloat, Field(le=86_400)] = 5

    @model_validator(mode="after")
    def _has_one_secret(self) -> Self:
        if (self.secret is None) == (self.secret_env is None):
            raise ValueError(f"it needs either secret or secret_env. The secret {_SECRET_FORM}")
        return self

    def signing_keys(self) -> list[bytes]:
        """The keys to sign with: two during a rotation. Raises if this process lacks the secret."""
        given = self.secret.get_secret_value() if self.secret else os.environ.get(self.secret_env or "", "")
        if not (keys := _keys(given)):
            raise InvalidInput(f"{self.secret_env} {_SECRET_FORM if given else 'is not set here.'}")
        return keys
