"""The inbox: its page, the list beside a draft, and the reader's place in both."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, cast

from fastapi import Depends, Response

from baton.errors import InvalidInput, NotFound
from baton.fronts.console.chat import continuation
from baton.fronts.console.formats import STATUSES
from baton.fronts.console.pages import CurrentVisit, Visit, page_router
from baton.records import Draft, DraftStatus
from baton.review.preferences import Keep

DRAFTS_A_PAGE = 25
DRAFTS_ABOVE = 3
LISTED_REPLIES = 10
LISTED_BATCHES = 200
FILTERS = ("search", "company", "person", "batch", "sender", "flagged", "needs_me")

router = page_router()


@dataclass(frozen=True)
class InboxPosition:
    """The reader's filters, and where in the list they are.

    `after` starts a page of the inbox. `at` is the version whose place they keep while they read another.
    They have just decided `done`, and perhaps `kept` their note.
    """

    status: str = ""
    search: str = ""
    company: str = ""
    person: str = ""
    batch: str = ""
    sender: str = ""
    flagged: bool = False
    needs_me: bool = False
    after: str | None = None
    at: str | None = None
    done: str | None = None
    kept: Keep | None = None

    @property
    def filters(self) -> dict[str, Any]:
        """Those that are set, other than the status, as `Desk.inbox` takes them."""
        return {name: value for name in FILTERS if (value := getattr(self, name))}

    @property
    def query(self) -> dict[str, Any]:
        """What a link carries to stay in this list."""
        return {"status": self.status, **self.filters}

    @property
    def shown(self) -> str:
        """The status that is listed. Until one is chosen, words are looked for in drafts of any."""
        return self.status or ("all" if self.search or self.company or self.person else "pending")


Position = Annotated[InboxPosition, Depends()]


@router.get("/review")
def inbox(visit: CurrentVisit, place: Position) -> Response:
    try:
        found, problem = _find(visit, place, DRAFTS_A_PAGE + 1, after=place.after), None
    except (InvalidInput, NotFound) as error:
        found, problem = [], error
    return visit.page(
        "inbox.html",
        problem,
        senders=list(visit.desk.settings.senders),
        batches=visit.desk.batch_names(visit.user, limit=LISTED_BATCHES),
        **_page(visit, place, found, is_top=not (place.after or problem)),
    )


def beside(visit: Visit, place: InboxPosition, draft: Draft) -> dict[str, object]:
    """The part of the list around a draft, which need not be in it, and the drafts above and below it."""
    at = place.at or draft.ref
    newer = _find(visit, place, DRAFTS_ABOVE + 1, before=at)
    rest = _find(visit, place, DRAFTS_A_PAGE + 1, after=newer[-1].ref if newer else None)
    is_top = len(newer) <= DRAFTS_ABOVE
    return _page(visit, place, newer[-DRAFTS_ABOVE:] + rest, is_top) | {
        "above": next((one for one in reversed(newer) if one.ref != draft.ref), None),
        "below": next((one for one in rest if one.ref not in (at, draft.ref)), None),
    }


def _find(
    visit: Visit, place: InboxPosition, limit: int, after: str | None = None, before: str | None = None
) -> list[Draft]:
    if place.shown not in (*STATUSES, "all"):
        raise InvalidInput(f"There is no status {place.shown[:40]!r}. Choose one of the inbox's tabs.")
    status = None if place.shown == "all" else cast(DraftStatus, place.shown)
    return visit.desk.inbox(visit.user, status, limit=limit, after=after, before=before, **place.filters)


def _page(visit: Visit, place: InboxPosition, found: list[Draft], is_top: bool) -> dict[str, object]:
    lists_replies = is_top and place.shown == "pending" and not place.filters
    return {
        "came_in": visit.desk.needs_attention(visit.user, limit=LISTED_REPLIES + 1) if lists_replies else [],
        "most_listed": LISTED_REPLIES,
        "place": place,
        "listed": found[:DRAFTS_A_PAGE],
        "is_top": is_top,
        "has_older": len(found) > DRAFTS_A_PAGE,
        **outcome(visit, place.done, place.kept),
    }


def outcome(visit: Visit, ref: str | None, kept: Keep | None = None) -> dict[str, object]:
    """What a page's first lines say of the draft that the reader has just dealt with."""
    done = visit.desk.show(visit.user, ref) if ref else None
    return {"done": done, "done_continuation": done and continuation(visit, done), "kept_for": kept}


def next_to_decide(visit: Visit, place: InboxPosition, ref: str) -> Draft | None:
    """The next draft in the reader's list that they may approve: further down, or else from its top."""
    mine = replace(place, status="pending", needs_me=True)
    found = _find(visit, mine, 1, after=place.at or ref) or _find(visit, mine, 1)
    return found[0] if found else None
