"""What the writer has been told to remember, and a way to delete each."""

from functools import partial
from typing import Annotated

from fastapi import Query, Response

from baton.fronts.console.pages import CurrentVisit, page_router
from baton.review.preferences import caveats, may_delete

PREFERENCES_A_PAGE = 50

router = page_router()


@router.get("/preferences")
def preferences(
    visit: CurrentVisit, skip: Annotated[int, Query(ge=0, le=1_000_000)] = 0, deleted: bool = False
) -> Response:
    found = visit.desk.preferences(visit.user, limit=PREFERENCES_A_PAGE + 1, offset=skip)
    return visit.page(
        "preferences.html",
        listed=found[:PREFERENCES_A_PAGE],
        skip=skip,
        older=skip + PREFERENCES_A_PAGE if found[PREFERENCES_A_PAGE:] else None,
        may_delete=partial(may_delete, visit.user),
        caveats=caveats(visit.desk.settings),
        outcome="Deleted. Drafts that were written with it stay as they are." if deleted else None,
    )


@router.post("/preferences/{preference}/delete")
def delete(visit: CurrentVisit, preference: str) -> Response:
    visit.desk.delete_preference(visit.user, preference)
    return visit.redirect("/preferences", deleted=1)
