"""The end of a turn: its outcome becomes a version, a review and a reply, committed together and once."""

import re
from collections.abc import Iterator

from sqlalchemy.orm import Session

from baton import next_steps, replies
from baton.accounts import users
from baton.delivery import arguments, message
from baton.errors import Refused
from baton.persistence import batches, drafts, events, turn_history, turns
from baton.persistence.tables import ConversationRow, TurnRow, VersionRow
from baton.persistence.turns import Ending
from baton.records import TOOL, Assignment, Draft, Failure, draft_id
from baton.review import calls, links, reviews, revisions, senders, versions
from baton.review.wording import Wording
from baton.turn import corrections, mentions, picks
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, Called, Drafted, Failed, Outcome, Replied
from baton.turn.request import Resumption, Revision, own_words

MAX_GIST_CHARS = 2_000
REMINDED_DRAFTS = 3


def commit(turn: TurnContext, outcome: Outcome, session: Session) -> None:
    opening, work, fork = turn.opening, turn.work, turn.request.fork
    parent = None if fork else _lock(session, turn, outcome)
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
        work.assign(to=None, parent=None, link=None)

    match outcome:
        case Drafted(wording):
            ending = _open_review(session, turn, wording, parent)
        case Called():
            ending = _open_call(session, turn, outcome, parent)
        case Failed(failure):
            ending = _explain(turn, failure)
        case Replied() | Asked():
            ending = _reply(session, turn, outcome)

    if parent and (reason := _why_unrevised(turn, outcome, ending)):
        standing = revisions.put_back(session, row, parent, reason)
        ending = ending.model_copy(update={"reply": f"{ending.reply}\n{standing}"})

    conversation = session.get_one(ConversationRow, opening.conversation)
    if _is_about_another_draft(turn, conversation):
        ending = ending.model_copy(update={"gist": None})
    else:
        resume = outcome.resume if isinstance(outcome, Asked) else None
        conversation.assignment = work.assignment.model_dump(exclude_defaults=True)
        conversation.question = resume.model_dump() if resume else None
    remarks = "\n".join(work.remarks)
    lines = [remarks, *_checked(session, turn, remarks, outcome), "", *_of_call(turn, outcome), ending.reply]
    lines += _notices(turn, outcome)
    addresses, how_to_pick = _published(turn, outcome)
    lines += [*([] if "\n".join(addresses) in ending.reply else addresses), how_to_pick]
    told = {"reply": "\n".join(lines).strip(), "suggestions": work.suggestions}
    if ending.gist is not None:
        listed = [] if turn.is_small("triage") else addresses
        told["gist"] = " ".join([*work.remarks, ending.gist, *listed])[:MAX_GIST_CHARS]
    turns.end(session, row, ending.model_copy(update=told))


def _lock(session: Session, turn: TurnContext, outcome: Outcome) -> VersionRow | None:
    """Take the locks that the ending needs. Returns the version that the turn worked on, or was asked to."""
    work, ref = turn.work, turn.work.parent.ref if turn.work.parent else None
    links.lock_open(session, work.assignment.link, draft_id(ref) if ref else None)
    if isinstance(turn.request, Revision) and not isinstance(outcome, Drafted):
        ref = turn.request.ref
    if ref is None:
        return None
    parent = drafts.in_place_of(session, drafts.find(session, ref, lock=True))
    events.lock_conversations(session, turn.opening.conversation, parent.draft.conversation_id)
    if work.assignment.parent == ref:
        work.assign(parent=parent.ref)
    return parent


def _why_unrevised(turn: TurnContext, outcome: Outcome, ending: Ending) -> str | None:
    """None if a new version was made or may yet be, or if an agent chose not to make its call again."""
    if ending.error:
        return ending.error.message
    if not isinstance(turn.request, Revision) or turn.opening.call or isinstance(outcome, Drafted | Called):
        return None
    return f"The answer was: {ending.reply}"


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
    batch = batches.find(session, opening.batch) if opening.batch else None
    if (chat := batch.conversation_id if batch else opening.conversation) not in (
        None,
        draft.conversation_id,
    ):
        drafts.adopt(session, str(chat), [version.ref])
    written = drafts.record(version)
    lines = [replies.state(written)]
    if parent and parent.recipient not in (None, version.recipient):
        lines.append(replies.readdressed(written, parent.recipient))
    elif assignment.to and not written.to:
        lines.append(f"It is a text to copy, so it does not go to {assignment.to}.")
        work.assign(to=None)
    elif not (parent or assignment.link) and written.action == "email" and (other := _left_waiting(turn)):
        lines.append(replies.beside(other))
    lines += _on_answer(turn, written) if written.kind == "reply" else []
    if parent and message.is_same(parent, version):
        lines.append(f"The writer changed nothing. {next_steps.EDIT(ref=version.ref)}")
    if turn.request.fork:
        how = f"A fork has no recipient. {next_steps.ADDRESS_FORK(ref=version.ref)}"
        lines += [how] if turn.kind.transport else []
    elif turn.in_chat:
        lines.append(replies.how_to_decide(version.ref))
    return Ending(reply="\n".join(lines), gist=f"Wrote {version.ref}.", refs=[version.ref])


def _open_call(session: Session, turn: TurnContext, called: Called, locked: VersionRow | None) -> Ending:
    """A call of the same tool, made for a reviewer's note, is the next version. Any other is a new draft."""
    opening, user, call = turn.opening, turn.opening.user, called.call
    if turn.request.fork:
        would = (
            f"The {call.agent} agent would call {call.tool}. A fork runs nothing, so no review was opened."
        )
        return Ending(reply=f"{would}\n{arguments.written(call.arguments)}", gist=would)
    redone = locked if locked and locked.does == "tool" else None
    if redone and redone.subject == call.tool:
        draft, assignment = redone.draft, versions.assignment_of(redone)
    else:
        in_hand = turn.work.assignment
        assignment = Assignment(kind=TOOL, source=in_hand.source, paused_at=turn.pause(""))
        author = users.record(redone.draft.author, user.auth) if redone else user
        draft = calls.start_draft(session, author, opening.conversation, assignment)
    try:
        if redone and redone.review.status != "changes_requested" and not drafts.is_put_back(redone):
            raise reviews.refusal(redone)
        version = calls.add(
            session, turn.settings, user, draft, assignment, call, turn=opening.turn, model=called.model
        )
    except Refused as refusal:
        error = Failure(code=refusal.code, message=str(refusal))
        return Ending(reply=f"{refusal}\nThe new call was not saved.", gist="The call changed.", error=error)
    made = drafts.record(version)
    waiting = (one for one in opening.drafts if one.status == "pending" and one.call and one.id != made.id)
    lines = [replies.called(made), replies.state(made)]
    lines += [replies.beside(one) for one in waiting if one.subject == made.subject][:1]
    lines += [replies.how_to_decide(made.ref)] if turn.in_chat else []
    gist = f"The {call.agent} called {call.tool}, which waits for review as {made.ref}."
    return Ending(reply="\n".join(lines), gist=gist, refs=[made.ref])


def _of_call(turn: TurnContext, outcome: Outcome) -> list[str]:
    """What became of the call that the turn is about. Code says so, whatever its agent goes on to say."""
    if not (call := turn.opening.call):
        return []
    if isinstance(turn.request, Resumption):
        is_said = isinstance(outcome, Replied) and not outcome.by_model and call.ref in outcome.refs
        return [] if is_said else [replies.state(call)]
    return [] if isinstance(outcome, Called | Failed) else [replies.after_failed_revision(call)]


def _on_answer(turn: TurnContext, answer: Draft) -> Iterator[str]:
    if any(flag.kind == "placeholder" for flag in answer.flags):
        how = "Tell me here" if turn.in_chat else next_steps.FILL_IN(to=answer.to)
        yield f"It has a placeholder for what only you know. {how}"
    writer = next((one.from_address for one in reversed(turn.work.thread.replies)), None)
    if answer.version == 1 and writer not in (None, answer.to):
        yield f"The reply came from {writer}. {next_steps.READDRESS(ref=answer.ref, to=writer)}"


def _explain(turn: TurnContext, failure: Failure) -> Ending:
    lines = [failure.message, *([] if isinstance(turn.request, Resumption) else [replies.NOTHING_DONE])]
    if (
        turn.work.research
        and turn.work.assignment.source
        and not (turn.work.parent or turn.work.assignment.link)
    ):
        lines.append('The research is kept: say "now write" to try again.')
    return Ending(reply="\n".join(lines), gist=f"Failed: {failure.message}", error=failure)


def _reply(session: Session, turn: TurnContext, said: Replied | Asked) -> Ending:
    lines = [said.text or replies.NOTHING_CHANGED]
    if said.by_model:
        lines += _checked(session, turn, said.text, said)
        words = own_words(turn.request.text)
        # In another language, any short order may be a verdict.
        may_be_verdict = not corrections.is_english(said.text) and "?" not in words and len(words.split()) < 8
        if (may_be_verdict or mentions.gives_verdict(words)) and not turn.opening.call:
            recent = drafts.in_conversation(session, turn.opening.conversation, REMINDED_DRAFTS)
            waiting = (draft.ref for draft in recent if draft.status == "pending")
            lines += [replies.how_to_decide(ref) for ref in waiting if f"/approve {ref}" not in said.text]
        found = turn.work.research
        if (
            isinstance(said, Replied)
            and found
            and found.source
            and found.id != turn.opening.assignment.research
        ):
            lines.append(f"The research on {found.company} is kept. /facts lists it.")
    if isinstance(said, Asked):
        return Ending(reply="\n".join(lines), gist=said.gist, asked=said.topic)
    return Ending(reply="\n".join(lines), gist=said.gist, refs=list(said.refs))


def _checked(session: Session, turn: TurnContext, words: str, outcome: Outcome) -> list[str]:
    """What goes below a model's words: any corrections, and the passages that they cite."""
    if not words:
        return []
    call = turn.opening.call
    has_run = bool(call and call.delivery and call.delivery.state == "sent")
    lines = corrections.of(session, turn, words, drafted=has_run or isinstance(outcome, Drafted | Called))
    passages = dict(enumerate(turn.evidence.cited, 1))
    marks = " ".join(re.findall(r"\[[\d, ]{1,30}\]", words))
    numbers = sorted(set(map(int, re.findall(r"\d+", marks))))
    if unknown := [f"[{number}]" for number in numbers if number not in passages]:
        lines.append(f"There is no source for {', '.join(unknown)}.")
    if cited := {number: passages[number] for number in numbers if number in passages}:
        lines.append(replies.sources(cited))
    elif urls := dict.fromkeys(source.url for source in passages.values() if source.origin == "page"):
        lines.append(f"Looked at: {', '.join(urls)}")
    return ["", *lines] if lines else []


def _published(turn: TurnContext, outcome: Outcome) -> tuple[list[str], str]:
    """The site's addresses and how to pick one, below new research or a draft that has no recipient."""
    found, assignment = turn.work.research, turn.work.assignment
    if not found or not found.addresses or assignment.to or turn.request.fork or isinstance(outcome, Failed):
        return [], ""
    if isinstance(outcome, Called) or not turn.kind.is_mail:
        return [], ""
    can_pick = turn.in_chat and not turn.is_small("triage")
    if isinstance(outcome, Drafted):
        if can_pick and (person := picks.greeted(outcome.wording.text, found.addresses)):
            return [replies.shall_it_go_to(person)], ""
    elif found.addresses == turn.opening.published or replies.poor_fit(found, assignment.sender):
        return [], ""
    if assignment.parent and not turn.in_chat:
        return replies.published(found), next_steps.USE_ADDRESS(ref=assignment.parent)
    pick = '"use the first", or give the name' if can_pick else '"write to ADDRESS"'
    return replies.published(found), f"None is used until you pick it: say {pick}."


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


def _notices(turn: TurnContext, outcome: Outcome) -> list[str]:
    work = turn.work
    notices = list(dict.fromkeys([*work.notices, *turn.failover.notices, *turn.evidence.gaps]))
    answer = outcome.text if isinstance(outcome, Replied | Asked) else ""
    notices += mentions.impossible(own_words(turn.request.text), " ".join([*work.remarks, answer]))
    started_anew = work.assignment.told[-1:] == [turn.request.text] and work.parent is None
    if turn.in_chat and started_anew and work.assignment.source and not work.assignment.link:
        notices += mentions.not_done(turn, [(work.assignment.source or "", work.assignment.to)])
    if work.submitted and turn.kind.is_mail and not turn.settings.senders:
        notices.append(senders.how_to_set(turn.settings))
    return notices
