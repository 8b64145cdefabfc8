"""The inbox, and one version beside its evidence. Each form names its version, so a stale page is refused."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Form, Response

from baton import differences, replies
from baton.errors import AlreadyDecided, BatonError, InvalidInput, NotFound, Refused
from baton.fronts.console import exchanges
from baton.fronts.console.pages import Visit, Visiting, page_router
from baton.records import Draft, DraftStatus, Verdict
from baton.review.preferences import Keep

DRAFTS_A_PAGE = 25

Text = Annotated[str, Form()]

router = page_router()


@dataclass(frozen=True)
class Place:
    """Where in the inbox the reader is. They have just decided `done`, and perhaps `kept` their note."""

    status: DraftStatus | Literal["all"] = "pending"
    after: str | None = None
    done: str | None = None
    kept: Keep | None = None


@dataclass(frozen=True)
class Typed:
    to: str
    subject: str
    body: str


Placed = Annotated[Place, Depends()]


@router.get("/review")
def inbox(visit: Visiting, place: Placed) -> Response:
    return visit.page("inbox.html", **_listing(visit, place))


@router.get("/review/{ref}")
def review(visit: Visiting, ref: str, place: Placed, since: int | None = None) -> Response:
    draft = visit.desk.show(visit.user, ref)
    if ref != draft.ref:
        return visit.redirect(f"/review/{draft.ref}")
    changes = (
        differences.between(visit.desk.show(visit.user, f"{draft.id}@{since}"), draft) if since else None
    )
    return _review(visit, draft, place, since=since, changes=changes)


@router.post("/review/{ref}/decision")
def decide(
    visit: Visiting,
    ref: str,
    verdict: Annotated[Verdict, Form()],
    note: Text = "",
    keep: Annotated[Keep | None, Form()] = None,
    chat: Text = "",
    seen: Annotated[list[str] | None, Form()] = None,
) -> Response:
    """From a card, `chat` is the conversation to go back to. From the inbox, the next draft follows."""
    try:
        if verdict == "revise":
            visit.desk.revise(visit.user, ref, note, keep=keep, conversation=_own(visit, chat), wait=False)
        else:
            decided = (
                visit.desk.approve(visit.user, ref, note, keep=keep, seen=seen)
                if verdict == "approve"
                else visit.desk.reject(visit.user, ref, note, keep=keep)
            )
            if not keep and replies.loses_note(decided, note):
                raise AlreadyDecided(f"{replies.state(decided)}\n{replies.NOTE_NOT_KEPT}")
    except (InvalidInput, Refused) as error:
        return _review(visit, visit.desk.show(visit.user, ref), Place(), error, note=note, keep=keep)
    if chat:
        return visit.redirect(f"/chat/{chat}")
    following = _next_to_decide(visit, ref)
    return visit.redirect(f"/review/{following.ref}" if following else "/review", done=ref, kept=keep)


@router.get("/review/{ref}/edit")
def editor(visit: Visiting, ref: str, place: Placed) -> Response:
    draft = visit.desk.show(visit.user, ref)
    return _review(visit, draft, place, typed=Typed(draft.to or "", draft.subject, draft.text))


@router.post("/review/{ref}/edit")
def edit(visit: Visiting, ref: str, to: Text = "", subject: Text = "", body: Text = "") -> Response:
    draft = visit.desk.show(visit.user, ref)
    try:
        edited = visit.desk.edit(
            visit.user, ref, to=to if to or draft.to else None, subject=subject, body=body
        )
    except (InvalidInput, Refused) as error:
        return _review(visit, draft, Place(), error, typed=Typed(to, subject, body))
    return visit.redirect(f"/review/{edited.ref}")


@router.post("/review/{ref}/withdraw")
def withdraw(visit: Visiting, ref: str) -> Response:
    return visit.redirect(f"/review/{visit.desk.withdraw(visit.user, ref).ref}")


@router.post("/review/{ref}/reopen")
def reopen(visit: Visiting, ref: str) -> Response:
    return visit.redirect(f"/review/{visit.desk.reopen(visit.user, ref).ref}")


def _review(
    visit: Visit, draft: Draft, place: Place, problem: BatonError | None = None, **view: object
) -> Response:
    desk, user = visit.desk, visit.user
    context = {
        "draft": draft,
        "newest": desk.show(user, draft.id),
        "previous": desk.show(user, draft.previous) if draft.previous else None,
        "original": _original(visit, draft),
        "since": None,
        "typed": None,
        "note": "",
        "keep": None,
    }
    return visit.page("review.html", problem, **(context | view | _listing(visit, place)))


def _original(visit: Visit, fork: Draft) -> Draft | None:
    try:
        return visit.desk.original_of(visit.user, fork.ref)
    except NotFound:  # It is someone else's.
        return None


def _listing(visit: Visit, place: Place) -> dict[str, object]:
    status = None if place.status == "all" else place.status
    found = visit.desk.inbox(visit.user, status, limit=DRAFTS_A_PAGE + 1, after=place.after)
    return {
        "place": place,
        "listed": found[:DRAFTS_A_PAGE],
        "following": found[DRAFTS_A_PAGE] if len(found) > DRAFTS_A_PAGE else None,
        "outcome": _outcome(visit, place.done, place.kept) if place.done else None,
    }


def _outcome(visit: Visit, ref: str, kept: Keep | None) -> str:
    state = replies.state(visit.desk.show(visit.user, ref))
    return f"{state} Your note is kept as a preference for its {kept}." if kept else state


def _next_to_decide(visit: Visit, ref: str) -> Draft | None:
    """Down the inbox and then from its top, past those that only wait for someone else."""
    for after in (ref, None):
        while page := visit.desk.inbox(visit.user, limit=DRAFTS_A_PAGE, after=after):
            for draft in page:
                if visit.desk.choices(visit.user, draft.ref).may_approve:
                    return draft
            after = page[-1].ref
    return None


def _own(visit: Visit, conversation: str) -> str | None:
    """A revision is shown in the chat that asked for it, if that is the reviewer's own."""
    events = visit.desk.timeline(visit.user, conversation) if conversation else []
    return conversation if exchanges.owner_of(events) == visit.user.name else None
