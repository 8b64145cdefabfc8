"""The list of a person's conversations: beside a chat or a timeline, and as a page to search."""

from typing import Annotated

from fastapi import Query, Response

from baton.fronts.console.pages import CurrentVisit, Visit, page_router

CONVERSATIONS_A_PAGE = 30

Skip = Annotated[int, Query(ge=0, le=1_000_000)]

router = page_router()


@router.get("/conversations")
def conversations(visit: CurrentVisit, search: str = "", skip: Skip = 0, timelines: bool = False) -> Response:
    return visit.page("past.html", search=search, timelines=timelines, **listing(visit, skip, search))


def listing(visit: Visit, skip: int, search: str = "") -> dict[str, object]:
    found = visit.desk.conversations(visit.user, search=search, limit=CONVERSATIONS_A_PAGE + 1, offset=skip)
    older = skip + CONVERSATIONS_A_PAGE if len(found) > CONVERSATIONS_A_PAGE else None
    return {"past": found[:CONVERSATIONS_A_PAGE], "skip": skip, "older": older}
