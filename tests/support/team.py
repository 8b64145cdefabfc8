"""People with tokens, and the passing of time."""

from datetime import timedelta

from sqlalchemy import select

from baton.persistence.tables import VersionRow


def hire(desk, name, *roles, **details):
    return desk.authenticate(desk.add_user(desk.identify(), name, roles, **details).token)


def age(desk, hours):
    """Make every version and its review that much older."""
    with desk._store.write() as session:
        for version in session.scalars(select(VersionRow)):
            version.created_at -= timedelta(hours=hours)
            if version.review.expires_at:
                version.review.expires_at -= timedelta(hours=hours)
