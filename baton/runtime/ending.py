"""The end of a turn: its version, review and reply, committed together and only once."""

from sqlalchemy.orm import Session

from baton import replies
from baton.agents import mentions
from baton.agents.job import Job
from baton.agents.single import SINGLE
from baton.agents.writer import WRITER
from baton.errors import Refused
from baton.persistence import drafts, events, past, turns
from baton.persistence.tables import ConversationRow, TurnRow, VersionRow
from baton.persistence.turns import Ending
from baton.records import Assignment, Draft, Failure, draft_id
from baton.review import reviews, senders, versions, warnings
from baton.review.wording import Wording

REMINDED_DRAFTS = 3


def finish(session: Session, job: Job, failure: Failure | None) -> None:
    opening = job.opening
    replaced = None if job.request.fork else job.parent
    parent = drafts.find(session, replaced.ref, lock=True) if replaced else None
    if parent:
        events.lock_conversations(session, opening.conversation, parent.draft.conversation_id)
    job.save(session)
    turn = session.get_one(TurnRow, opening.turn)
    _note_circumstances(session, turn, job)
    if job.request.fork:
        turn.model = job.settings.model_for()
        # From here on nothing ties it to the original's draft or recipient.
        job.assign(to=None, parent=None)
    if job.submission:
        ending = _open_review(session, job, job.submission, parent, failure)
    elif failure:
        kept = (
            ['The research is kept: say "now write" to try again.'] if job.research and not job.parent else []
        )
        if parent:
            kept.append(replies.after_failed_revision(drafts.record(parent)))
        reply = "\n".join([failure.message, replies.NOTHING_DONE, *kept])
        ending = Ending(reply=reply, gist=f"Failed: {failure.code}.", error=failure)
    else:
        ending = _in_words(session, job)
    conversation = session.get_one(ConversationRow, opening.conversation)
    if _is_an_aside(job, conversation):
        ending = ending.model_copy(update={"gist": None})
    else:
        conversation.assignment = job.assignment.model_dump(exclude_defaults=True)
        conversation.question = job.said.question.model_dump() if job.said and job.said.question else None
    turns.end(session, turn, ending.model_copy(update={"reply": "\n".join([ending.reply, *_notices(job)])}))


def _note_circumstances(session: Session, turn: TurnRow, job: Job) -> None:
    """So that the turn can be forked when its workflow is gone and its conversation has moved on."""
    opening, worked = job.opening, job.assignment if job.research else None
    found = past.Circumstances(in_hand=opening.assignment, question=opening.question, worked=worked)
    past.note(session, turn, found)


def _open_review(
    session: Session, job: Job, words: Wording, parent: VersionRow | None, failure: Failure | None
) -> Ending:
    opening, writer = job.opening, SINGLE if job.playing else WRITER
    model = job.failover.latest.get(writer.name) or job.settings.model_for(writer.name)
    words = words.model_copy(update={"model": model, "prompt_hash": writer.prompt_hash(job)})
    if not job.gate_passed:
        why = failure.message if failure else "The writer stopped after it was sent back."
        words = words.flagged("unchecked", f"The approval agent did not pass this text. {why}")
    draft = (
        parent.draft
        if parent
        else versions.start_draft(session, opening.user, opening.conversation, job.assignment)
    )
    try:
        _require_still_wanted(job, parent)
        version = versions.add(
            session, job.settings, opening.user, draft, job.assignment, words, opening.turn
        )
    except Refused as refusal:
        offer = f"The writer's text was not saved. It was:\n\n{words.subject}\n\n{words.text}"
        error = Failure(code=refusal.code, message=str(refusal))
        return Ending(reply=f"{refusal}\n{offer}", gist="The draft changed meanwhile.", error=error)
    job.assign(parent=version.ref, feedback="")
    written = drafts.record(version)
    lines = [replies.state(written)]
    if parent and parent.recipient not in (None, version.recipient):
        lines.append(replies.readdressed(written, parent.recipient))
    elif not parent and (other := _left_waiting(job)):
        lines.append(replies.beside(other))
    if parent and parent.hash == version.hash:
        lines.append(
            f"The writer changed nothing. For another recipient or your own words: baton edit {version.ref}"
        )
    if job.request.fork:
        lines.append(f"A fork has no recipient. To give it one: baton edit {version.ref} --to ADDRESS")
    elif job.in_chat:
        lines.append(replies.how_to_decide(version.ref))
    return Ending(reply="\n".join(lines), gist=f"Wrote {version.ref}.", refs=[version.ref])


def _left_waiting(job: Job) -> Draft | None:
    """The draft that was in hand, if the operator could take the new one for its replacement."""
    before = job.opening.assignment
    waiting = (draft for draft in job.opening.drafts if draft.status == "pending" and draft.to)
    other = next((draft for draft in waiting if draft.id == draft_id(before.parent or "")), None)
    alike = before.source == job.assignment.source or mentions.wish(job).intent == "instead"
    return other if alike and job.in_chat and not job.request.fork else None


def _require_still_wanted(job: Job, parent: VersionRow | None) -> None:
    if parent and job.parent and job.parent.status != parent.review.status in ("rejected", "withdrawn"):
        raise reviews.refusal(parent)


def _is_an_aside(job: Job, conversation: ConversationRow) -> bool:
    """A reviewer's note on some other draft must not change what the operator has in hand."""
    in_hand = Assignment.model_validate(conversation.assignment).parent or ""
    revised = None if job.request.fork else job.request.revise
    return revised is not None and draft_id(revised) != draft_id(in_hand)


def _in_words(session: Session, job: Job) -> Ending:
    assert job.said
    lines = [job.said.text]
    if not job.said.from_store:
        recent = drafts.in_conversation(session, job.opening.conversation, REMINDED_DRAFTS)
        # No list of words catches every false report, in every language, so code has the last word.
        if not replies.only_asks(job.said.text):
            lines.append(replies.NOTHING_DONE)
        for draft in warnings.records(session, [drafts.find(session, one.ref) for one in recent]):
            lines.append(replies.state(draft))
            if draft.status == "pending":
                lines.append(replies.how_to_decide(draft.ref))
    return Ending(reply="\n".join(filter(None, lines)), gist=job.said.gist)


def _notices(job: Job) -> list[str]:
    notices = list(dict.fromkeys([*job.notices, *job.failover.notices, *job.gaps]))
    started_anew = job.assignment.told[-1:] == [job.request.text] and job.parent is None
    if job.in_chat and started_anew and (others := mentions.other_sites(job)):
        notices.append(f"Not done: {', '.join(others)}. I take one company at a time, so ask for it next.")
    if job.submission and not job.settings.senders:
        notices.append(senders.how_to_set(job.settings))
    return notices
