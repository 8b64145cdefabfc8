"""Named values that all processes share."""

import hmac
import secrets

from sqlalchemy.orm import Session

from baton.persistence.store_session import StoreSession, upsert
from baton.persistence.tables import Json, StateRow


def get(session: Session, name: str) -> Json:
    row = session.get(StateRow, name)
    return row.value if row else {}


def lock(session: Session, name: str, first: Json | None = None) -> StateRow:
    """The row, made with the `first` value if it is new, and locked until the transaction ends."""
    if session.get(StateRow, name) is None:
        new = upsert(session, StateRow).values(name=name, value=first or {})
        session.execute(new.on_conflict_do_nothing())
    return session.get_one(StateRow, name, with_for_update=True, populate_existing=True)


def make_secret(session: Session) -> None:
    lock(session, "secret", {"hex": secrets.token_hex(32)})


def secret(session: Session, purpose: str) -> bytes:
    """A key for one purpose, derived from the secret that was made with the store."""
    own = StoreSession.of(session)
    own.secret = own.secret or _stored_secret(session)
    return hmac.digest(own.secret, purpose.encode(), "sha256")


def store_id(session: Session) -> str:
    """An id that a store shares only with those restored from it."""
    return hmac.digest(_stored_secret(session), b"store id", "sha256").hex()[:16]


def _stored_secret(session: Session) -> bytes:
    return bytes.fromhex(get(session, "secret")["hex"])
