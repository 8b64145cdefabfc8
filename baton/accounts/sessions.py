"""Console sessions and MCP tokens. Only hashes are stored, so a copy of the database signs nobody in."""

import re
import secrets
from datetime import timedelta
from typing import Literal

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access, users
from baton.errors import InvalidInput, NotIdentified
from baton.persistence import state
from baton.persistence.tables import Json, UserRow
from baton.records import Account, User, now

Kind = Literal["code", "session", "mcp"]

LIFETIMES: dict[Kind, timedelta] = {
    "code": timedelta(minutes=15),
    "session": timedelta(days=14),
    "mcp": timedelta(days=users.MAX_TOKEN_DAYS),
}
KEPT_PER_USER = 20

_KEY = re.compile(r"([0-9]{1,9})\.[\w-]{43}", re.ASCII)
_ENDED = {
    "code": f"That link has been used or has run out. {next_steps.NEW_LINK()}",
    "session": "You are not signed in, or your session has ended. Sign in again.",
    "mcp": f"That is no MCP token, or it has ended. {next_steps.MCP_TOKEN()}",
}


def issue(session: Session, kind: Kind, user: User) -> str:
    """Make a key for this user. It gives an admin's rights only to one who has them through this machine."""
    if kind != "mcp":
        access.require_person(user)
    key = f"{user.id}.{secrets.token_urlsafe(32)}"
    grant = {
        "auth": "link" if user.auth in users.LOCAL_AUTH else user.auth,
        "token_hash": session.get_one(UserRow, user.id).token_hash,
        "until": (now() + LIFETIMES[kind]).timestamp(),
    }
    row = state.lock(session, _name(kind, key))
    row.value = dict([*row.value.items(), (users.token_hash(key), grant)][-KEPT_PER_USER:])
    return key


def start(session: Session, user: User) -> str:
    access.require(session, user, "operator", "reviewer")
    return issue(session, "session", user)


def issue_mcp_token(session: Session, user: User, name: str) -> Account:
    """Make a token for that user's assistant. Only an admin may for someone else."""
    access.require_person(user)
    if name.lower() == user.name.lower():
        access.require(session, user, "operator", "reviewer")
    else:
        access.require(session, user, "admin")
    owner = users.identified(row := users.find(session, name), users.MCP_AUTH)
    if not access.has(owner, "operator", "reviewer"):
        raise InvalidInput(f"An MCP token needs the role operator or reviewer, and {row.name} has neither.")
    # With no dot it has the shape of any other token, which logs and traces redact.
    return users.account(row, f"baton_mcp_{issue(session, 'mcp', owner).replace('.', '_')}")


def by_mcp_token(session: Session, token: str) -> User:
    parts = users.MCP_TOKEN.fullmatch(token)
    return holder(session, "mcp", ".".join(parts.groups()) if parts else "")


def holder(session: Session, kind: Kind, key: str) -> User:
    """Whose key this is. It ends with the token that they had when it was issued."""
    grant = _grant(session, kind, key)
    row = session.get_one(UserRow, _user_id(key)) if grant else None
    if row is None or grant["until"] <= now().timestamp() or grant["token_hash"] != row.token_hash:
        raise NotIdentified(_ENDED[kind])
    return users.identified(row, grant["auth"])


def revoke(session: Session, kind: Kind, key: str) -> None:
    if _grant(session, kind, key):
        row = state.lock(session, _name(kind, key))
        row.value = {known: grant for known, grant in row.value.items() if known != users.token_hash(key)}


def redeem(session: Session, code: str) -> User:
    # Read again under the lock, so that of two browsers with one link only the first gets in.
    holder(session, "code", code)
    state.lock(session, _name("code", code))
    user = holder(session, "code", code)
    revoke(session, "code", code)
    return user


def _grant(session: Session, kind: Kind, key: str) -> Json:
    grants = state.get(session, _name(kind, key)) if _KEY.fullmatch(key) else {}
    return dict(grants.get(users.token_hash(key), {}))


def _name(kind: Kind, key: str) -> str:
    return f"{kind}s:{_user_id(key)}"


def _user_id(key: str) -> int:
    return int(key.partition(".")[0])
