"""The start of a turn: the conversation as it then stands."""

from sqlalchemy.orm import Session

from baton.accounts import users
from baton.batches import progress
from baton.batches.progress import RowsLeft
from baton.persistence import drafts, research, turn_history, turns
from baton.persistence.tables import ConversationRow, TurnRow, UserRow
from baton.records import (
    Assignment,
    Control,
    Draft,
    PublishedAddress,
    Question,
    Record,
    Request,
    Topic,
    User,
    draft_id,
)
from baton.review import links
from baton.turn import references
from baton.turn.references import References
from baton.turn.request import Chat, resolve

WINDOW_TURNS = 12
WINDOW_DRAFTS = 8
WINDOW_COMMANDS = 8


class Exchange(Record):
    """An earlier turn. `asked` is the topic of the question that it ended on, if any."""

    text: str
    gist: str
    asked: Topic | None
    failed: bool = False
    refs: list[str] = []
    seq: int = 0
    relayed: bool = False


class Opening(Record):
    """The conversation as the turn found it. A replay starts from this and not from the store.

    `has_older` says whether it goes back beyond the `window`. `published` are the addresses on the
    site in hand. `commands` are the slash commands in between. `has_sent` is true in a chat whose
    operator has a thread to continue.
    """

    turn: str
    run: int = 1
    conversation: str
    control: Control
    batch: str | None = None
    user: User
    request: Request
    window: list[Exchange]
    commands: list[Exchange] = []
    has_older: bool = False
    drafts: list[Draft]
    assignment: Assignment
    question: Question | None
    references: References = References()
    rows: RowsLeft | None = None
    published: list[PublishedAddress] = []
    has_sent: bool = False

    @property
    def texts(self) -> list[Draft]:
        """The drafts that are no tool's calls, and so are the writer's to change."""
        return [draft for draft in self.drafts if draft.action != "tool"]

    @property
    def call(self) -> Draft | None:
        """The tool's call that this turn goes on from, or is asked to change."""
        ref = self.request.resumes or self.request.revise or ""
        return next((draft for draft in self.drafts if draft.id == draft_id(ref) and draft.call), None)


def take(session: Session, turn: TurnRow, executor: str | None) -> Opening | None:
    """Mark the turn as running here, and read its opening. None if it has ended meanwhile."""
    if not turns.lock_open(session, turn.id, turn.conversation_id):
        return None
    turn.status, turn.executor, turn.run = "running", executor, turn.run + 1
    return _read(session, turn)


def _read(session: Session, turn: TurnRow) -> Opening:
    """A fork finds the conversation as its original did."""
    original = turn_history.root(session, turn)
    earlier = turns.before(session, original, WINDOW_TURNS + 1) if original.seq > 1 else []
    window = list(map(_exchange, earlier[-WINDOW_TURNS:]))
    since = window[0].seq if len(earlier) > WINDOW_TURNS else 0
    commands = turns.commands_before(session, original, since, WINDOW_COMMANDS) if original.seq > 1 else []
    if turn.forked_from_id:
        then = turn_history.circumstances(session, original)
        seen, named = turn_history.drafts_seen(session, original, WINDOW_DRAFTS), References()
    else:
        conversation = session.get_one(ConversationRow, turn.conversation_id)
        then = turn_history.Circumstances(in_hand=conversation.assignment, question=conversation.question)
        seen = drafts.in_conversation(session, conversation.id, WINDOW_DRAFTS) if turn.seq > 1 else []
        listed = window[-1].refs if window else []
        named = (
            references.find(session, conversation.id, _naming(turn, window), listed) if seen else References()
        )
        older = {*named.picked[:WINDOW_DRAFTS], *named.mentioned[:WINDOW_DRAFTS]} - {one.id for one in seen}
        seen += [drafts.record(drafts.find(session, draft)) for draft in sorted(older)]
    about = turn.request.get("resumes") or turn.request.get("revise")
    if about and draft_id(about) not in (one.id for one in seen):
        seen += [call for call in [drafts.record(drafts.find(session, about))] if call.call]
    return Opening(
        turn=turn.id,
        run=turn.run,
        conversation=turn.conversation_id,
        control=turn.control,
        batch=turn.batch_id,
        user=users.record(session.get_one(UserRow, turn.user_id), turn.request.get("auth", "os")),
        request=turn.request,
        window=window,
        commands=list(map(_exchange, commands)),
        has_older=len(earlier) > WINDOW_TURNS,
        drafts=seen,
        assignment=then.in_hand,
        question=None if turn.request.get("resumes") else then.question,
        references=named,
        rows=progress.left_in(session, turn.conversation_id) if turn.seq > 1 else None,
        published=research.get(session, known).addresses if (known := then.in_hand.research) else [],
        has_sent=isinstance(resolve(Request.model_validate(turn.request)), Chat)
        and links.has_sent(session, turn.user_id),
    )


def _exchange(turn: TurnRow) -> Exchange:
    return Exchange(
        text=said_in(turn),
        gist=turn.gist,
        asked=turn.asked,
        failed=bool(turn.error),
        refs=turn.refs,
        seq=turn.seq,
        relayed=turn.request.get("relayed", False),
    )


def _naming(turn: TurnRow, window: list[Exchange]) -> str:
    """The words that say which draft is meant. An address that was asked for is for the one named before."""
    before = [exchange.text for exchange in window[-1:] if exchange.asked == "address"]
    return "\n".join([*before, turn.request["text"]])


def said_in(turn: TurnRow) -> str:
    """Of a slash command only its name: pasted text is evidence, and names no site or recipient."""
    if turn.forked_from_id:
        # Its text names the original's recipient, whom no model may then give to the fork.
        return "Run an earlier turn again."
    text: str = turn.request["text"]
    return text.split()[0] if text.startswith("/") else text
