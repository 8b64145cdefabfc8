"""Checking a request and storing it as a turn. Nothing here starts or waits for one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import recipients
from baton.accounts import access
from baton.accounts.users import MCP_AUTH
from baton.batches import intake, sweeps
from baton.batches.progress import Sweep
from baton.delivery import suppression
from baton.errors import AlreadyDecided, InvalidInput, Refused
from baton.evidence.sources import locate
from baton.persistence import drafts, events, turns
from baton.persistence.store import Store
from baton.persistence.tables import TurnRow
from baton.records import Control, Request, User
from baton.requests import (
    checked_control,
    checked_kind,
    checked_language,
    checked_message,
    draft_text,
    private_key,
    require_reachable,
)
from baton.review import decisions, preferences, revisions, senders, warnings
from baton.review.preferences import Keep
from baton.settings import Settings
from baton.text import address, addresses_in, one_line, plain
from baton.turn.request import own_words


def draft_request(
    settings: Settings,
    user: User,
    source: str | None,
    to: str | None,
    sender: str | None,
    goal: str | None,
    language: str | None,
    fresh: bool,
    kind: str | None,
    files: bool,
) -> Request:
    kind, to, goal = checked_kind(settings, kind), to and address(to), one_line(goal or "")
    if source is None and settings.kind(kind).research:
        raise InvalidInput(f"A draft of the kind {kind} needs research. Name the company's site.")
    if source is None and not goal:
        raise InvalidInput("With no site to read, say in a goal what the text is to be about.")
    source = "" if source is None else locate(source, files=files and user.auth != MCP_AUTH)
    senders.require_usable(settings, sender or senders.default_key(settings), user)
    return Request(
        text=checked_message(draft_text(source, to, goal, kind)),
        kind=kind,
        source=source,
        to=to or None,
        sender=sender,
        goal=goal,
        language=checked_language(language),
        fresh=fresh,
    )


def require_same(turn: TurnRow, request: Request) -> None:
    """A key that comes again with another request is a mistake, which the first result would hide."""
    first = Request.model_validate(turn.request)
    if first.model_copy(update={"key": request.key, "relayed": request.relayed}) != request:
        raise InvalidInput("That idempotency key was used for another request. Give each its own.")


def require_allowed(store: Store, user: User, conversation: str | None, request: Request) -> None:
    """Raise unless this user may ask for a turn here, and may write to someone whom it names.

    Among several, whoever is suppressed is skipped later. A forgotten address must not even be stored.
    """
    with store.read() as session:
        access.require(session, user, "operator")
        if conversation is not None:
            access.conversation(session, user, conversation, speak=True)
        named = addresses_in(request.text)
        has_others = request.source is None and set(named) - suppression.among(session, named)
        require_reachable(session, *(sorted(intake.forgotten(session, named)) if has_others else named))


def add_turn(
    session: Session,
    settings: Settings,
    user: User,
    conversation: str | None,
    request: Request,
    control: Control | None,
    executor: str | None,
    *,
    batch: str | None = None,
    place: int = 0,
) -> TurnRow:
    """Store a turn, in a new conversation if none is given. With no `executor` it waits in the queue."""
    control = checked_control(settings, control)
    model = (request.fork and request.fork.model) or settings.model_for()
    if user.auth == MCP_AUTH:
        request = request.model_copy(update={"relayed": True})
    if conversation is None:
        conversation = turns.start_conversation(session, user)
    return turns.add(session, user, conversation, request, control, model, executor, batch=batch, place=place)


def revise(
    store: Store,
    settings: Settings,
    user: User,
    ref: str,
    note: str,
    keep: Keep | None,
    conversation: str | None,
    control: Control | None,
    key: str | None,
    executor: str | None,
) -> TurnRow:
    """Store the decision to revise, its turn and a kept note, in one transaction."""
    with store.write_alone() if keep else store.write() as session:
        version = drafts.find(session, ref, lock=True)
        home = version.draft.conversation_id
        conversation = (
            access.conversation(session, user, conversation, speak=True).id if conversation else home
        )
        events.lock_conversations(session, home, conversation)
        request = Request(text=plain(note), revise=ref.strip().lower(), key=private_key(user, key))
        turn = _send_back(session, settings, user, conversation, request, control, executor)
        if keep:
            preferences.keep_note(session, settings, user, version, note, keep)
    return turn


def revise_batch(
    store: Store,
    settings: Settings,
    user: User,
    batch: str,
    note: str,
    control: Control | None,
    scope: sweeps.Scope,
) -> Sweep:
    """Queue a revision of each draft of the batch."""

    def revise(session: Session, ref: str, number: int) -> None:
        version, request = drafts.find(session, ref, lock=True), Request(text=plain(note), revise=ref)
        require_reachable(session, version.recipient)
        if version.turn and version.turn.request["text"] == request.text:
            raise Refused(f"{ref} was written for this very note. For another try, word it differently.")
        home = version.draft.conversation_id
        _send_back(session, settings, user, home, request, control, None, batch=batch, place=number)

    return sweeps.for_each_draft(store, settings, user, batch, scope, revise)


def _send_back(
    session: Session,
    settings: Settings,
    user: User,
    conversation: str,
    request: Request,
    control: Control | None,
    executor: str | None,
    *,
    batch: str | None = None,
    place: int = 0,
) -> TurnRow:
    """Store the decision to revise, and its turn. The caller holds the draft's lock."""
    # Whoever asks again after a failure has seen this very text, though under its earlier ref.
    returned = revisions.returned_as(session, request.revise or "")
    for ref in dict.fromkeys([request.revise, returned]):
        request = request.model_copy(update={"revise": ref})
        if same := _same_revision(session, conversation, request):
            return same
    is_under_way = warnings.sent_back(session, [drafts.find(session, request.revise or "")])
    version = decisions.decide(session, settings, user, request.revise or "", "revise", request.text)
    if is_under_way:
        raise AlreadyDecided(
            f"{version.ref} was already sent back by {version.decisions[-1].reviewer.name}, "
            "and is being revised. Your note was not recorded: give it on the new version."
        )
    has_recipient = version.does in ("email", "transport")
    if has_recipient and (to := recipients.named_in_note(own_words(request.text), [version.recipient])):
        if batch:
            raise InvalidInput("A note on a whole batch cannot name a recipient. Change that one draft.")
        require_reachable(session, to)
        request = request.model_copy(update={"to": to})
    control = control or turns.latest_control(session, version.draft.conversation_id)
    return add_turn(
        session, settings, user, conversation, request, control, executor, batch=batch, place=place
    )


def _same_revision(session: Session, conversation: str, request: Request) -> TurnRow | None:
    """The earlier turn that was asked for this very change, unless it failed or was cancelled."""
    query = (
        select(TurnRow)
        .filter_by(conversation_id=conversation)
        .where(TurnRow.status.in_((*turns.OPEN, "done")))
    )
    same = (
        TurnRow.request["revise"].as_string() == request.revise,
        TurnRow.request["text"].as_string() == request.text,
    )
    return session.scalar(query.where(*same))
