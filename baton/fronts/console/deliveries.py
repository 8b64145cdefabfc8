"""Deliveries that need a person, those on their way, and those lately finished. A tool's run is one."""

from functools import partial
from typing import Annotated, get_args

from fastapi import Form, Response

from baton.delivery.states import Group, Resolution
from baton.fronts.console import inbox
from baton.fronts.console.pages import CurrentVisit, page_router

LISTED = 25

router = page_router()


@router.get("/deliveries")
def deliveries(
    visit: CurrentVisit, only: Group | None = None, after: str | None = None, done: str | None = None
) -> Response:
    """The first page of every group, or any page of `only` one."""
    desk, user = visit.desk, visit.user
    found = {
        group: desk.deliveries(user, only=group, limit=LISTED + 1, after=only and after)
        for group in ([only] if only else get_args(Group))
    }
    return visit.page(
        "deliveries.html",
        found=found,
        only=only,
        listed=LISTED,
        pause=desk.paused(user),
        draft_of=partial(desk.show, user),
        choices_on=partial(desk.choices, user),
        **inbox.outcome(visit, done),
    )


@router.post("/deliveries/{ref}")
def resolve(
    visit: CurrentVisit,
    ref: str,
    outcome: Annotated[Resolution, Form()],
    attempt: Annotated[int | None, Form()] = None,
) -> Response:
    draft = visit.desk.resolve_delivery(visit.user, ref, outcome, attempt=attempt)
    return visit.redirect("/deliveries", done=draft.ref)


@router.post("/pause/lift")
def lift_pause(visit: CurrentVisit) -> Response:
    visit.desk.lift_pause(visit.user)
    return visit.redirect("/deliveries")
