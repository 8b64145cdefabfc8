"""Versions of a tool's call. Its exact arguments are what is hashed, reviewed and run."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.delivery import arguments, calls
from baton.errors import InvalidInput
from baton.persistence import drafts, research
from baton.persistence.tables import DraftRow, VersionRow
from baton.records import TOOL, Assignment, Draft, Flag, ProposedCall, User
from baton.review import senders, versions
from baton.settings import Settings


def start_draft(session: Session, author: User, conversation: str, assignment: Assignment) -> DraftRow:
    """A call rests on no research, though a draft must name some."""
    nothing = assignment.model_copy(update={"research": research.save_own(session, []).id})
    return versions.start_draft(session, author, conversation, nothing)


def add(
    session: Session,
    settings: Settings,
    user: User,
    draft: DraftRow,
    assignment: Assignment,
    call: ProposedCall,
    *,
    turn: str | None = None,
    model: str | None = None,
    flags: Sequence[Flag] = (),
) -> VersionRow:
    """Open a review on a call whose arguments have been checked."""
    parent = versions.retire(session, user, assignment.parent) if assignment.parent else None
    version = VersionRow(
        turn_id=turn,
        action=calls.action_of(call.tool, call.parameters),
        sender_name=senders.UNSET.name,
        sender_address=senders.UNSET.address,
        subject=call.tool,
        body=arguments.written(call.arguments),
        footer="",
        claims=[],
        sender_claims=[],
        flags=[flag.model_dump() for flag in flags],
        model=model,
    )
    assignment = assignment.model_copy(update={"call": call.model_copy(update={"arguments": {}})})
    return versions.open_review(session, settings, user, draft, assignment, version, parent)


def edit(
    session: Session,
    settings: Settings,
    user: User,
    parent: VersionRow,
    body: str | None,
    changes: Mapping[str, object],
    flags: Sequence[Flag] = (),
) -> VersionRow:
    """A person's change: all the arguments as JSON in `body`, or some of them in `changes`."""
    calls.require_unchanged(settings, parent.action)
    call, tool = drafts.call_of(parent), calls.tool_of(settings, parent.action)
    if call is None or tool is None:
        raise InvalidInput(f"These settings have no tool {parent.subject}, so its call cannot be checked.")
    if body is not None:
        call = call.model_copy(update={"arguments": arguments.read(body)})
    checked = arguments.checked(arguments.changed(call, changes), call.parameters, tool.function)
    call, assignment = call.model_copy(update={"arguments": checked}), versions.assignment_of(parent)
    version = add(session, settings, user, parent.draft, assignment, call, flags=flags)
    return versions.require_changed(version, parent)


def made_before(session: Session, conversation: str, call: ProposedCall) -> Draft | None:
    """The newest version of the conversation's draft that is, or once was, this very call."""
    query = select(VersionRow).join(DraftRow).filter_by(conversation_id=conversation, kind=TOOL)
    query = query.where(VersionRow.action == calls.action_of(call.tool, call.parameters))
    for version in session.scalars(query.order_by(VersionRow.id.desc())):
        if (made := drafts.call_of(version)) and made.arguments == call.arguments:
            return drafts.record(drafts.find(session, version.draft_id))
    return None
