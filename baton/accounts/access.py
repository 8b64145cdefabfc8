"""Who may do what. Every front reaches these rules through the desk."""

from sqlalchemy.orm import Session

from baton.accounts.users import MCP_AUTH
from baton.errors import NotFound, NotIdentified, NotPermitted
from baton.persistence import drafts, turns
from baton.persistence.tables import ConversationRow, TurnRow, UserRow, VersionRow
from baton.records import Role, User


def has(user: User, *roles: Role) -> bool:
    return "admin" in user.roles or any(role in user.roles for role in roles)


def require_role(user: User, *roles: Role) -> None:
    if not has(user, *roles):
        raise NotPermitted(f"This needs the role {' or '.join(roles)}, which {user.name} does not have.")


def require_person(user: User) -> None:
    """Raise if a model acts for the user, over MCP. It may only look, and ask for research and drafts.

    `require` applies this to all that an operator may not do, and `version` to every change of a draft.
    Whatever else an operator may change asks for it with `in_person`.
    """
    if user.auth == MCP_AUTH:
        raise NotPermitted(f"An assistant cannot do this over MCP. {user.name} must do it in person.")


def require(session: Session, user: User, *roles: Role, in_person: bool = False) -> None:
    """Raise unless the user has one of the roles, or admin, and has not been disabled meanwhile."""
    row = session.get(UserRow, user.id)
    if row is None or row.name != user.name:
        # A restore brings the backup's users, under their own ids.
        raise NotIdentified(f"The store has changed since {user.name} was identified. Sign in again.")
    if row.disabled_at:
        raise NotIdentified(f"{user.name} is disabled. Ask an admin.")
    require_role(user, *roles)
    if in_person or "operator" not in roles:
        require_person(user)


def author_filter(user: User) -> int | None:
    """The author whose drafts this user may see, or None for everyone's."""
    return None if has(user, "reviewer") else user.id


def contacts_filter(session: Session, user: User) -> int | None:
    """Whose contacts and threads this user may read: those of the drafts that they may see."""
    require(session, user, "operator", "reviewer")
    return author_filter(user)


def usage_filter(user: User) -> int | None:
    """Admins see everyone's usage; others, their own."""
    return None if has(user, "admin") else user.id


def may_see(user: User, version: VersionRow) -> bool:
    return author_filter(user) in (None, version.draft.author_id)


def version(session: Session, user: User, ref: str, *, lock: bool = False) -> VersionRow:
    """The version, if allowed. `lock` is for changing it."""
    require(session, user, "operator", "reviewer", in_person=lock)
    found = drafts.find(session, ref, lock=lock)
    if not may_see(user, found):
        raise NotFound(f"There is no draft {found.draft_id} among {user.name}'s.")
    return found


def conversation(session: Session, user: User, wanted: str, *, speak: bool = False) -> ConversationRow:
    """The conversation, if allowed. Only its owner speaks; a reviewer may read one that has a draft."""
    require(session, user, "operator", "reviewer")
    found = turns.find_conversation(session, wanted)
    if found.owner_id == user.id:
        return found
    if not (has(user, "admin") or (has(user, "reviewer") and drafts.in_conversation(session, wanted, 1))):
        raise NotFound(f"There is no conversation {wanted} among {user.name}'s.")
    if speak:
        raise NotPermitted(f"Conversation {wanted} is someone else's. Start one of your own.")
    return found


def turn(session: Session, user: User, wanted: str) -> TurnRow:
    found = turns.find(session, wanted)
    conversation(session, user, found.conversation_id)
    return found
