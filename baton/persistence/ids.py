"""Random ids that are easy to read out and type."""

import secrets

from sqlalchemy.orm import Session

from baton.persistence.tables import Row

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"


def random_id(length: int = 12) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


def short_id(session: Session, table: type[Row], length: int) -> str:
    """An unused id, which gets longer as the table fills."""
    while session.get(table, candidate := random_id(length)):
        length += 1
    return candidate
