"""Deliveries that need a person, those on their way, and those lately finished. A tool's run is one."""

from functools import partial
from typing import Annotated

from fastapi import Form, Response

from baton.delivery.states import Resolution
from baton.fronts.console import inbox
from baton.fronts.console.pages import CurrentVisit, page_router

LISTED = 25

router = page_router()


@router.get("/deliveries")
def deliveries(visit: CurrentVisit, done: str | None = None) -> Response:
    desk, user = visit.desk, visit.user
    unfinished, recent = desk.deliveries(user), desk.deliveries(user, finished=True, limit=LISTED)
    return visit.page(
        "deliveries.html",
        stuck=[delivery for delivery in unfinished if delivery.needs_person],
        held={delivery.sender: delivery for delivery in unfinished if delivery.account_fault}.values(),
        moving=[delivery for delivery in unfinished if not delivery.needs_person],
        finished=[delivery for delivery in recent if delivery.state in ("sent", "cancelled")],
        pause=desk.paused(user),
        draft_of=partial(desk.show, user),
        listed=LISTED,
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
