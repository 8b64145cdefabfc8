"""Who is acting, and how that is known."""

import hashlib
import os
import sys

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from baton.errors import NotIdentified, NotPermitted
from baton.persistence.store import Store
from baton.persistence.tables import UserRow
from baton.records import User, now
from baton.text import one_line

# Ways in that show only that someone can run commands on this machine.
LOCAL_AUTH = ("os", "link")


def system_user(store: Store) -> User:
    """They can write to the database, and whoever can do that is its administrator."""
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
    if row is None:
        raise NotIdentified("That token is not known. An admin makes one with `baton users add` or `rotate`.")
    return identified(row, "token")


def forwarded(session: Session, front: User, email: str) -> User:
    """The registered user whom a chat front says it is acting for."""
    if "front" not in front.roles:
        raise NotPermitted(f"Only a token with the role front may act for others, and {front.name} has none.")
    return _vouched_for(session, UserRow.email == one_line(email).lower(), f"front:{front.name}", "--email")


def by_slack_id(session: Session, slack_id: str) -> User:
    return _vouched_for(session, UserRow.slack_id == one_line(slack_id), "slack", "--slack-id")


def identified(row: UserRow, auth: str) -> User:
    if row.disabled_at:
        raise NotIdentified(f"{row.name} is disabled. Ask an admin.")
    if auth == "token" and row.token_expires_at and row.token_expires_at <= now():
        raise NotIdentified(f"That token has expired. Ask an admin to run: baton users rotate {row.name}")
    return record(row, auth)


def record(row: UserRow, auth: str) -> User:
    return User(id=row.id, name=row.name, auth=auth, roles=["admin"] if auth in LOCAL_AUTH else row.roles)


def token_hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _vouched_for(session: Session, match: ColumnElement[bool], auth: str, option: str) -> User:
    if (row := session.scalar(select(UserRow).where(match))) is None:
        raise NotPermitted(
            f"You are not registered with Baton. An admin can: baton users add NAME {option} …"
        )
    return identified(row, auth)


def _login_name() -> str:
    """From the kernel, never from $USER, which anyone can set."""
    if sys.platform == "win32":
        return os.getlogin()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"
