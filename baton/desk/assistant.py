"""What another program's model does for a user over MCP, where the desk has no method for it.

What such a user may not do is in `access.require_person`.
"""

from typing import TYPE_CHECKING

from sqlalchemy import select

from baton import recipients
from baton.accounts import access, sessions, users
from baton.errors import InvalidInput, NotFound, NotPermitted
from baton.evidence.sources import locate
from baton.persistence import turns
from baton.persistence.tables import ConversationRow, TurnRow, UserRow
from baton.records import Account, Request, Research, Turn, User
from baton.requests import checked_message, require_reachable
from baton.review import facts, reviews, senders
from baton.text import one_line
from baton.turn.request import own_words

if TYPE_CHECKING:
    from baton.desk.facade import BlockingDesk


def issue_token(desk: "BlockingDesk", user: User, name: str) -> Account:
    with desk._store.write() as session:
        return sessions.issue_mcp_token(session, user, name)


def authenticate(desk: "BlockingDesk", token: str) -> User:
    with desk._store.read() as session:
        return sessions.by_mcp_token(session, token)


def identify(desk: "BlockingDesk") -> User:
    """The assistant of the user that this process acts as. `settings.token` may be of either kind."""
    if desk.settings.token and users.MCP_TOKEN.fullmatch(token := desk.settings.token.get_secret_value()):
        return authenticate(desk, token)
    person = desk.identify()
    with desk._store.read() as session:
        user = users.record(session.get_one(UserRow, person.id), users.MCP_AUTH)
        access.require(session, user, "operator", "reviewer")
    return user


def research(
    desk: "BlockingDesk", user: User, site: str, goal: str | None, sender: str | None, fresh: bool
) -> Turn:
    """Start a turn that finds facts and writes nothing."""
    source, goal = locate(site, files=False), one_line(goal or "")
    senders.require_usable(desk.settings, sender or senders.default_key(desk.settings), user)
    text = checked_message(f"Research {source} and write nothing.{goal and f' Goal: {goal}'}")
    request = Request(text=text, source=source, sender=sender, goal=goal, fresh=fresh, write=False)
    return desk._submit(user, None, request, None, wait=False)


def revise(desk: "BlockingDesk", user: User, ref: str, note: str) -> Turn:
    """Start a turn that rewrites one of the user's own drafts. As in a chat, no decision is recorded."""
    if (note := checked_message(note)).startswith("/"):
        raise InvalidInput("An assistant cannot run a slash command. Say in words what should change.")
    with desk._store.read() as session:
        version = access.version(session, user, ref)
        if version.draft.author_id != user.id:
            raise NotPermitted(
                f"{version.ref} is {version.draft.author.name}'s. "
                "A reviewer can ask for a change in person, at its review."
            )
        reviews.require_changeable(version)
        to = recipients.named_in_note(own_words(note), [version.recipient])
        require_reachable(session, to or version.recipient)
        home = turns.find_conversation(session, version.draft.conversation_id)
        conversation = home.id if home.owner_id == user.id else None
        control = turns.latest_control(session, home.id)
        request = Request(text=note, revise=version.ref, to=to)
    return desk._submit(user, conversation, request, control, wait=False)


def collect(desk: "BlockingDesk", user: User, turn: str | None) -> Turn:
    """That turn, or else the last that the user's assistant started. It goes on here if its process died."""
    mine = select(TurnRow.id).filter_by(user_id=user.id)
    mine = mine.where(TurnRow.request["auth"].as_string() == users.MCP_AUTH)
    with desk._store.read() as session:
        if not (turn := turn or session.scalar(mine.order_by(TurnRow.created_at.desc()).limit(1))):
            raise NotFound(f"No turn has been started for {user.name} over MCP.")
        is_own = access.turn(session, user, turn).user_id == user.id
    if is_own:
        desk._adopt(turn)
    return desk.turn(user, turn)


def findings(desk: "BlockingDesk", user: User, turn: str) -> Research | None:
    """The research of a turn that was asked for nothing else, once it is done."""
    with desk._store.read() as session:
        row = access.turn(session, user, turn)
        if row.status != "done" or Request.model_validate(row.request).write:
            return None
        return facts.in_hand(session, session.get_one(ConversationRow, row.conversation_id))
