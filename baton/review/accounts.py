"""Registering users. A row is never deleted, so a past decision always keeps its name."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton.errors import InvalidInput, NotFound
from baton.persistence.tables import UserRow
from baton.records import Account, Role, now
from baton.review.users import token_hash
from baton.text import address, one_line

MAX_NAME_CHARS = 64
MAX_TOKEN_DAYS = 36_500


def add(
    session: Session,
    name: str,
    roles: Sequence[Role],
    email: str | None,
    slack_id: str | None,
    days: float | None,
) -> Account:
    """An operating-system user of the same name becomes this user, so that four eyes knows them as one."""
    if not 0 < len(name := one_line(name)) <= MAX_NAME_CHARS:
        raise InvalidInput(f"A name has 1 to {MAX_NAME_CHARS} characters.")
    row = _named(session, name) or UserRow(name=name)
    if row.roles:
        raise InvalidInput(f"{row.name} is already a user. For a new token: baton users rotate {row.name}")
    _describe(session, row, roles, email, slack_id)
    if not row.roles:
        raise InvalidInput(f"Give at least one role: {', '.join(get_args(Role))}.")
    session.add(row)
    return _with_new_token(row, days)


def change(
    session: Session, name: str, roles: Sequence[Role], email: str | None, slack_id: str | None
) -> Account:
    _describe(session, row := _find(session, name), roles, email, slack_id)
    return _record(row)


def rotate(session: Session, name: str, days: float | None) -> Account:
    """The old token stops working, and a disabled user is let back in."""
    return _with_new_token(_find(session, name), days)


def disable(session: Session, name: str) -> Account:
    row = _find(session, name)
    row.disabled_at, row.token_hash = row.disabled_at or now(), None
    return _record(row)


def listing(session: Session) -> list[Account]:
    return [_record(row) for row in session.scalars(select(UserRow).order_by(UserRow.name)) if row.roles]


def _describe(
    session: Session, row: UserRow, roles: Sequence[Role], email: str | None, slack_id: str | None
) -> None:
    if not set(roles) <= set(get_args(Role)):
        raise InvalidInput(f"The roles are: {', '.join(get_args(Role))}.")
    if "front" in roles and len(set(roles)) > 1:
        raise InvalidInput("A front only forwards other people, so it can have no other role.")
    row.roles = [*dict.fromkeys(roles)] or row.roles
    for column, value in (("email", email and address(email)), ("slack_id", one_line(slack_id or ""))):
        if not value:
            continue
        holder = session.scalar(select(UserRow).filter_by(**{column: value}))
        if holder and holder is not row:
            raise InvalidInput(f"{value} already belongs to {holder.name}.")
        setattr(row, column, value)


def _with_new_token(row: UserRow, days: float | None) -> Account:
    if days is not None and not 0 < days <= MAX_TOKEN_DAYS:
        raise InvalidInput(f"A token lasts more than 0 and at most {MAX_TOKEN_DAYS:,} days.")
    token = f"baton_{secrets.token_urlsafe(32)}"
    row.token_hash, row.disabled_at = token_hash(token), None
    row.token_expires_at = now() + timedelta(days=days) if days else None
    return _record(row, token)


def _named(session: Session, name: str) -> UserRow | None:
    return session.scalar(select(UserRow).where(func.lower(UserRow.name) == func.lower(one_line(name))))


def _find(session: Session, name: str) -> UserRow:
    if (row := _named(session, name)) and row.roles:
        return row
    raise NotFound(f"There is no user {one_line(name)[:MAX_NAME_CHARS]!r}. See: baton users list")


def _record(row: UserRow, token: str | None = None) -> Account:
    return Account(
        name=row.name,
        roles=row.roles,
        email=row.email,
        slack_id=row.slack_id,
        expires_at=row.token_expires_at,
        disabled=row.disabled_at is not None,
        token=token,
    )
