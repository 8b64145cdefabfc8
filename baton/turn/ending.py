"""The end of a turn: its outcome becomes a version, a review and a reply, committed together and once."""

from sqlalchemy.orm import Session

from baton import replies
from baton.errors import Refused
from baton.persistence import drafts, events, turn_history, turns
from baton.persistence.tables import ConversationRow, TurnRow, VersionRow
from baton.persistence.turns import Ending
from baton.records import Assignment, Draft, Failure, draft_id
from baton.review import reviews, senders, versions, warnings
from baton.review.wording import Wording
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, Drafted, Failed, Outcome, Replied
from baton.turn.request import Revision

REMINDED_DRAFTS = 3


def commit(turn: TurnContext, outcome: Outcome, session: Session) -> None:
    opening, work, fork = turn.opening, turn.work, turn.request.fork
    parent = drafts.find(session, work.parent.ref, lock=True) if work.parent and not fork else None
    if parent:
        events.lock_conversations(session, opening.conversation, parent.draft.conversation_id)
    turn.journal.save(session)
    row = session.get_one(TurnRow, opening.turn)
    # So that the turn can be forked when its workflow is gone and its conversation has moved on.
    worked = work.assignment if work.research else None
    turn_history.save_circumstances(
        session,
        row,
        turn_history.Circumstances(in_hand=opening.assignment, question=opening.question, worked=worked),
    )
    if fork:
        row.model = turn.settings.model_for()
        work.assign(to=None, parent=None)

    match outcome:
        case Drafted(wording):
            ending = _open_review(session, turn, wording, parent)
        case Failed(failure):
            ending = _explain(turn, failure, parent)
        case Replied() | Asked():
            ending = _reply(session, turn, outcome)

    conversation = session.get_one(ConversationRow, opening.conversation)
    if _is_about_another_draft(turn, conversation):
        ending = ending.model_copy(update={"gist": None})
    else:
        resume = outcome.resume if isinstance(outcome, Asked) else None
        conversation.assignment = work.assignment.model_dump(exclude_defaults=True)
        conversation.question = resume.model_dump() if resume else None
    turns.end(session, row, ending.model_copy(update={"reply": "\n".join([ending.reply, *_notices(turn)])}))


def _open_review(session: Session, turn: TurnContext, words: Wording, parent: VersionRow | None) -> Ending:
    opening, work = turn.opening, turn.work
    user, assignment = opening.user, work.assignment
    draft = parent.draft if parent else versions.start_draft(session, user, opening.conversation, assignment)
    try:
        if parent and work.parent and work.parent.status != parent.review.status in ("rejected", "withdrawn"):
            raise reviews.refusal(parent)
        version = versions.add(session, turn.settings, user, draft, assignment, words, opening.turn)
    except Refused as refusal:
        offer = f"The writer's text was not saved. It was:\n\n{words.subject}\n\n{words.text}"
        error = Failure(code=refusal.code, message=str(refusal))
        return Ending(reply=f"{refusal}\n{offer}", gist="The draft changed meanwhile.", error=error)
    work.assign(parent=version.ref, feedback="")
    written = drafts.record(version)
    lines = [replies.state(written)]
    if parent and parent.recipient not in (None, version.recipient):
        lines.append(replies.readdressed(written, parent.recipient))
    elif not parent and (other := _left_waiting(turn)):
        lines.append(replies.beside(other))
    if parent and parent.hash == version.hash:
        lines.append(
            f"The writer changed nothing. For another recipient or your own words: baton edit {version.ref}"
        )
    if turn.request.fork:
        lines.append(f"A fork has no recipient. To give it one: baton edit {version.ref} --to ADDRESS")
    elif turn.in_chat:
        lines.append(replies.how_to_decide(version.ref))
    return Ending(reply="\n".join(lines), gist=f"Wrote {version.ref}.", refs=[version.ref])


def _explain(turn: TurnContext, failure: Failure, parent: VersionRow | None) -> Ending:
    lines = [failure.message, replies.NOTHING_DONE]
    if turn.work.research and not turn.work.parent:
        lines.append('The research is kept: say "now write" to try again.')
    if parent:
        lines.append(replies.after_failed_revision(drafts.record(parent)))
    return Ending(reply="\n".join(lines), gist=f"Failed: {failure.code}.", error=failure)


def _reply(session: Session, turn: TurnContext, said: Replied | Asked) -> Ending:
    lines = [said.text]
    if said.by_model:
        recent = drafts.in_conversation(session, turn.opening.conversation, REMINDED_DRAFTS)
        # No list of words catches every false report, in every language, so code has the last word.
        if not replies.only_asks(said.text):
            lines.append(replies.NOTHING_DONE)
        for draft in warnings.records(session, [drafts.find(session, one.ref) for one in recent]):
            lines.append(replies.state(draft))
            if draft.status == "pending":
                lines.append(replies.how_to_decide(draft.ref))
    asked = said.topic if isinstance(said, Asked) else None
    return Ending(reply="\n".join(filter(None, lines)), gist=said.gist, asked=asked)


def _left_waiting(turn: TurnContext) -> Draft | None:
    """The draft that was in hand, if the operator could take the new one for its replacement."""
    before = turn.opening.assignment
    waiting = (draft for draft in turn.opening.drafts if draft.status == "pending" and draft.to)
    other = next((draft for draft in waiting if draft.id == draft_id(before.parent or "")), None)
    alike = before.source == turn.work.assignment.source or mentions.wish(turn).intent == "instead"
    return other if alike and turn.in_chat and not turn.request.fork else None


def _is_about_another_draft(turn: TurnContext, conversation: ConversationRow) -> bool:
    """A reviewer's note on some other draft must not change what the operator has in hand."""
    request, in_hand = turn.request, Assignment.model_validate(conversation.assignment).parent or ""
    return isinstance(request, Revision) and not request.fork and draft_id(request.ref) != draft_id(in_hand)


def _notices(turn: TurnContext) -> list[str]:
    work = turn.work
    notices = list(dict.fromkeys([*work.notices, *turn.failover.notices, *turn.evidence.gaps]))
    started_anew = work.assignment.told[-1:] == [turn.request.text] and work.parent is None
    if turn.in_chat and started_anew and (others := mentions.other_sites(turn)):
        notices.append(f"Not done: {', '.join(others)}. I take one company at a time, so ask for it next.")
    if work.submitted and not turn.settings.senders:
        notices.append(senders.how_to_set(turn.settings))
    return notices
