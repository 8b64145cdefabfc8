"""Named values that all processes share."""

import hmac
import secrets

from sqlalchemy.orm import Session

from baton.persistence import upserts
from baton.persistence.tables import Json, StateRow


def get(session: Session, name: str) -> Json:
    row = session.get(StateRow, name)
    return row.value if row else {}


def lock(session: Session, name: str, first: Json | None = None) -> StateRow:
    """The row, made with the `first` value if it is new, and locked until the transaction ends."""
    if session.get(StateRow, name) is None:
        new = upserts.insert(session, StateRow).values(name=name, value=first or {})
        session.execute(new.on_conflict_do_nothing())
    return session.get_one(StateRow, name, with_for_update=True, populate_existing=True)


def make_secret(session: Session) -> None:
    lock(session, "secret", {"hex": secrets.token_hex(32)})


def secret(session: Session, purpose: str) -> bytes:
    """A key for one purpose, derived from the secret that was made with the store."""
    # Kept no longer than the session, as a restore replaces the secret under running processes.
    known = session.info
    known["secret"] = known.get("secret") or bytes.fromhex(get(session, "secret")["hex"])
    return hmac.digest(known["secret"], purpose.encode(), "sha256")


def store_id(session: Session) -> str:
    """The same for a store and for those restored from it."""
    return secret(session, "store id").hex()[:16]
