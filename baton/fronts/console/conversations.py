"""The list of a person's conversations."""

from typing import Annotated

from fastapi import Query

from baton.fronts.console.pages import Visit

CONVERSATIONS_A_PAGE = 30

Skip = Annotated[int, Query(ge=0, le=1_000_000)]


def listing(visit: Visit, skip: int) -> dict[str, object]:
    found = visit.desk.conversations(visit.user, limit=CONVERSATIONS_A_PAGE + 1, offset=skip)
    older = skip + CONVERSATIONS_A_PAGE if len(found) > CONVERSATIONS_A_PAGE else None
    return {"past": found[:CONVERSATIONS_A_PAGE], "skip": skip, "older": older}
