"""Identifying and registering users. A row is never deleted, so a past decision keeps its name."""

import hashlib
import os
import re
import secrets
import sys
from collections.abc import Sequence
from datetime import timedelta
from typing import get_args

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.errors import InvalidInput, NotFound, NotIdentified, NotPermitted
from baton.persistence.store import Store
from baton.persistence.tables import UserRow
from baton.records import Account, Role, User, now
from baton.text import address, one_line

# Ways in that show only that someone can run commands on this machine.
LOCAL_AUTH = ("os", "link")
# The way in of another program's model, which acts for a user and is not a person.
MCP_AUTH = "mcp"
MCP_TOKEN = re.compile(r"\s*baton_mcp_([0-9]{1,9})_([\w-]{43})\s*", re.ASCII)
MAX_NAME_CHARS = 64
MAX_TOKEN_DAYS = 36_500


def system_user(store: Store) -> User:
    """The operating-system user, as an admin: whoever can write to the database is its administrator."""
    query = select(UserRow).filter_by(name=(name := _login_name()))
    with store.read() as session:
        row = session.scalar(query)
    if row is None:
        with store.write_alone() as session:
            if (row := session.scalar(query)) is None:
                session.add(row := UserRow(name=name))
    return identified(row, "os")


def by_token(session: Session, token: str) -> User:
    row = session.scalar(select(UserRow).filter_by(token_hash=token_hash(token)))
    if row is None and MCP_TOKEN.fullmatch(token):
        raise NotIdentified("That is an MCP token, which works only for MCP clients.")
    if row is None:
        raise NotIdentified(f"That token is not known. {next_steps.NEW_TOKEN()}")
    return identified(row, "token")


def forwarded(session: Session, front: User, email: str) -> User:
    """The registered user whom a chat front says it is acting for."""
    if "front" not in front.roles:
        raise NotPermitted(f"Only a token with the role front may act for others, and {front.name} has none.")
    return _registered(session, UserRow.email == one_line(email).lower(), f"front:{front.name}", "--email")


def refuse_inbound(user: User) -> None:
    if "inbound" in user.roles:
        raise NotPermitted(f"The token of {user.name} is only for POST /api/inbound.")


def by_slack_id(session: Session, slack_id: str) -> User:
    return _registered(session, UserRow.slack_id == one_line(slack_id), "slack", "--slack-id")


def identified(row: UserRow, auth: str) -> User:
    if row.disabled_at:
        raise NotIdentified(f"{row.name} is disabled. Ask an admin.")
    if auth in ("token", MCP_AUTH) and row.token_expires_at and row.token_expires_at <= now():
        raise NotIdentified(f"That token has expired. {next_steps.ROTATE_TOKEN(rest=row.name)}")
    return record(row, auth)


def record(row: UserRow, auth: str) -> User:
    # Only an operating-system user has a row with no roles.
    is_local = auth in LOCAL_AUTH or (auth == MCP_AUTH and not row.roles)
    return User(id=row.id, name=row.name, auth=auth, roles=["admin"] if is_local else row.roles)


def token_hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _registered(session: Session, match: ColumnElement[bool], auth: str, option: str) -> User:
    if (row := session.scalar(select(UserRow).where(match))) is None:
        raise NotPermitted(f"You are not registered with Baton. {next_steps.REGISTER(option=option)}")
    return identified(row, auth)


def _login_name() -> str:
    """This process's user name, from the kernel and never from $USER, which anyone can set."""
    if sys.platform == "win32":
        return os.getlogin()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"


def add(
    session: Session,
    name: str,
    roles: Sequence[Role],
    email: str | None,
    slack_id: str | None,
    days: float | None,
) -> Account:
    """Register a user. An operating-system user of that name becomes them, so four eyes sees one person."""
    if not 0 < len(name := one_line(name)) <= MAX_NAME_CHARS:
        raise InvalidInput(f"A name has 1 to {MAX_NAME_CHARS} characters.")
    row = _named(session, name) or UserRow(name=name)
    if row.roles:
        raise InvalidInput(f"{row.name} is already a user. {next_steps.OTHER_TOKEN(rest=row.name)}")
    _describe(session, row, roles, email, slack_id)
    if not row.roles:
        raise InvalidInput(f"Give at least one role: {', '.join(get_args(Role))}.")
    session.add(row)
    return _with_new_token(row, days)


def change(
    session: Session, name: str, roles: Sequence[Role], email: str | None, slack_id: str | None
) -> Account:
    _describe(session, row := find(session, name), roles, email, slack_id)
    return account(row)


def rotate(session: Session, name: str, days: float | None) -> Account:
    """Make a new token. The old one stops working, and a disabled user is let back in."""
    return _with_new_token(find(session, name), days)


def disable(session: Session, name: str) -> Account:
    row = find(session, name)
    row.disabled_at, row.token_hash = row.disabled_at or now(), None
    return account(row)


def listing(session: Session) -> list[Account]:
    return [account(row) for row in session.scalars(select(UserRow).order_by(UserRow.name)) if row.roles]


def _describe(
    session: Session, row: UserRow, roles: Sequence[Role], email: str | None, slack_id: str | None
) -> None:
    if not set(roles) <= set(get_args(Role)):
        raise InvalidInput(f"The roles are: {', '.join(get_args(Role))}.")
    if "front" in roles and len(set(roles)) > 1:
        raise InvalidInput("A front only forwards other people, so it can have no other role.")
    if "inbound" in roles and len(set(roles)) > 1:
        raise InvalidInput("An inbound token only hands over received mail, so it can have no other role.")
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
    return account(row, token)


def _named(session: Session, name: str) -> UserRow | None:
    return session.scalar(select(UserRow).where(func.lower(UserRow.name) == func.lower(one_line(name))))


def find(session: Session, name: str) -> UserRow:
    if (row := _named(session, name)) and row.roles:
        return row
    raise NotFound(f"There is no user {one_line(name)[:MAX_NAME_CHARS]!r}. {next_steps.USERS()}")


def account(row: UserRow, token: str | None = None) -> Account:
    return Account(
        name=row.name,
        roles=row.roles,
        email=row.email,
        slack_id=row.slack_id,
        expires_at=row.token_expires_at,
        disabled=row.disabled_at is not None,
        token=token,
    )
