"""Who is acting."""

import os
import sys

from sqlalchemy import select

from baton.persistence.store import Store
from baton.persistence.tables import UserRow
from baton.records import User


def system_user(store: Store) -> User:
    query = select(UserRow.id).filter_by(name=(name := _login_name()))
    with store.read() as session:
        known = session.scalar(query)
    if known is None:
        with store.write_alone() as session:
            if session.scalar(query) is None:
                session.add(UserRow(name=name))
            known = session.scalars(query).one()
    return User(id=known, name=name, auth="os")


def _login_name() -> str:
    """From the kernel, never from $USER, which anyone can set."""
    if sys.platform == "win32":
        return os.getlogin()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"
