"""One version beside its evidence. Each form names its version, so a stale page is refused."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Form, Response

from baton import differences, replies
from baton.errors import AlreadyDecided, BatonError, InvalidInput, NotFound, Refused
from baton.fronts.console import arguments, cards, inbox
from baton.fronts.console.chat import continuation, owner_of
from baton.fronts.console.inbox import InboxPosition, Position
from baton.fronts.console.pages import CurrentVisit, Visit, page_router
from baton.records import Draft, Verdict
from baton.review.preferences import Keep

Text = Annotated[str, Form()]

router = page_router()


@dataclass(frozen=True)
class EditForm:
    to: str
    subject: str
    body: str
    arguments: dict[str, str] = field(default_factory=dict)


@router.get("/review/{ref}")
def review(visit: CurrentVisit, ref: str, place: Position, since: int | None = None) -> Response:
    draft = visit.desk.show(visit.user, ref)
    if ref != draft.ref:
        return visit.redirect(f"/review/{draft.ref}", **place.query)
    if not since:
        return _review(visit, draft, place)
    earlier = visit.desk.show(visit.user, f"{draft.id}@{since}")
    return _review(visit, draft, place, earlier=earlier, changes=differences.between(earlier, draft))


@router.post("/review/{ref}/decision")
def decide(
    visit: CurrentVisit,
    ref: str,
    place: Position,
    verdict: Annotated[Verdict, Form()],
    note: Text = "",
    keep: Annotated[Keep | None, Form()] = None,
    chat: Text = "",
    seen: Annotated[list[str] | None, Form()] = None,
) -> Response:
    """Record a decision, then go back to `chat` if it came from there, or else to the next draft."""
    try:
        if verdict == "revise":
            visit.desk.revise(
                visit.user, ref, note, keep=keep, conversation=_own_conversation(visit, chat), wait=False
            )
        else:
            decided = (
                visit.desk.approve(visit.user, ref, note, keep=keep, seen=seen)
                if verdict == "approve"
                else visit.desk.reject(visit.user, ref, note, keep=keep)
            )
            if not keep and replies.loses_note(decided, note):
                raise AlreadyDecided(f"{replies.state(decided)}\n{replies.NOTE_NOT_KEPT}")
    except (InvalidInput, Refused) as error:
        return _review(visit, visit.desk.show(visit.user, ref), place, error, note=note, keep=keep)
    if chat:
        return visit.redirect(f"/chat/{chat}")
    following = inbox.next_to_decide(visit, place, ref)
    path = f"/review/{following.ref}" if following else "/review"
    return visit.redirect(path, done=ref, kept=keep, **place.query)


@router.get("/review/{ref}/edit")
def editor(visit: CurrentVisit, ref: str, place: Position) -> Response:
    draft = visit.desk.show(visit.user, ref)
    return _review(visit, draft, place, typed=EditForm(draft.to or "", draft.subject, draft.text))


@router.post("/review/{ref}/edit")
def edit(
    visit: CurrentVisit,
    ref: str,
    place: Position,
    given: Annotated[dict[str, str], Depends(arguments.posted)],
    to: Text = "",
    subject: Text = "",
    body: Text = "",
) -> Response:
    desk, user = visit.desk, visit.user
    draft = desk.show(user, ref)
    try:
        if draft.action == "tool":
            edited = desk.edit(user, ref, arguments=given)
        else:
            edited = desk.edit(user, ref, to=to if to or draft.to else None, subject=subject, body=body)
    except (InvalidInput, Refused) as error:
        return _review(visit, draft, place, error, typed=EditForm(to, subject, body, given))
    return visit.redirect(f"/review/{edited.ref}", at=place.at or draft.ref, **place.query)


@router.post("/review/{ref}/withdraw")
def withdraw(visit: CurrentVisit, ref: str, place: Position) -> Response:
    return visit.redirect(f"/review/{visit.desk.withdraw(visit.user, ref).ref}", at=place.at, **place.query)


@router.post("/review/{ref}/reopen")
def reopen(visit: CurrentVisit, ref: str, place: Position) -> Response:
    reopened = visit.desk.reopen(visit.user, ref)
    return visit.redirect(f"/review/{reopened.ref}", at=place.at or ref, **place.query)


def _review(
    visit: Visit, draft: Draft, place: InboxPosition, problem: BatonError | None = None, **view: object
) -> Response:
    desk, user = visit.desk, visit.user
    context = {
        "draft": draft,
        "card": cards.card(visit, draft),
        "newest": desk.show(user, draft.id),
        "original": _original(visit, draft),
        "continuation": continuation(visit, draft),
        "thread": [one for one in desk.thread_of(user, draft.ref) if one.received or one.ref != draft.ref],
        "earlier": None,
        "typed": None,
        "note": "",
        "keep": None,
    }
    return visit.page("review.html", problem, **(context | view | inbox.beside(visit, place, draft)))


def _original(visit: Visit, fork: Draft) -> Draft | None:
    try:
        return visit.desk.original_of(visit.user, fork.ref)
    except NotFound:  # It is someone else's.
        return None


def _own_conversation(visit: Visit, conversation: str) -> str | None:
    """The conversation if it is the reviewer's own, so that a revision shows in the chat that asked."""
    events = visit.desk.timeline(visit.user, conversation) if conversation else []
    return conversation if owner_of(events) == visit.user.name else None
