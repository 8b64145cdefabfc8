"""The inbox: its page, the list beside a draft, and the reader's place in both."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Response

from baton.fronts.console.chat import continuation
from baton.fronts.console.pages import CurrentVisit, Visit, page_router
from baton.records import Draft, DraftStatus
from baton.review.preferences import Keep

DRAFTS_A_PAGE = 25
LISTED_REPLIES = 10

router = page_router()


@dataclass(frozen=True)
class InboxPosition:
    """Where in the inbox the reader is. They have just decided `done`, and perhaps `kept` their note."""

    status: DraftStatus | Literal["all"] = "pending"
    after: str | None = None
    done: str | None = None
    kept: Keep | None = None


Position = Annotated[InboxPosition, Depends()]


@router.get("/review")
def inbox(visit: CurrentVisit, place: Position) -> Response:
    return visit.page("inbox.html", **listing(visit, place))


def listing(visit: Visit, place: InboxPosition) -> dict[str, object]:
    status = None if place.status == "all" else place.status
    found = visit.desk.inbox(visit.user, status, limit=DRAFTS_A_PAGE + 1, after=place.after)
    is_top = status == "pending" and not place.after
    return {
        "came_in": visit.desk.needs_attention(visit.user, limit=LISTED_REPLIES + 1) if is_top else [],
        "most_listed": LISTED_REPLIES,
        "place": place,
        "listed": found[:DRAFTS_A_PAGE],
        "following": found[DRAFTS_A_PAGE] if len(found) > DRAFTS_A_PAGE else None,
        **outcome(visit, place.done, place.kept),
    }


def outcome(visit: Visit, ref: str | None, kept: Keep | None = None) -> dict[str, object]:
    """What a page's first lines say of the draft that the reader has just dealt with."""
    done = visit.desk.show(visit.user, ref) if ref else None
    return {"done": done, "done_continuation": done and continuation(visit, done), "kept_for": kept}


def next_to_decide(visit: Visit, ref: str) -> Draft | None:
    """The next draft that this user may approve: further down the inbox, or else from its top."""
    for after in (ref, None):
        while page := visit.desk.inbox(visit.user, limit=DRAFTS_A_PAGE, after=after):
            for draft in page:
                if visit.desk.choices(visit.user, draft.ref).may_approve:
                    return draft
            after = page[-1].ref
    return None
