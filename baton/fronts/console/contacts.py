"""The contacts, and one contact's thread with what can be done about it."""

from typing import Annotated, Literal

from fastapi import Form, Response

from baton.delivery.contacts import ContactStatus
from baton.desk.inbound import Finding
from baton.fronts.console.pages import CurrentVisit, page_router

CONTACTS_A_PAGE = 50

router = page_router()


@router.get("/contacts")
def contacts(
    visit: CurrentVisit, status: ContactStatus | None = None, search: str = "", after: str | None = None
) -> Response:
    found = visit.desk.contacts(
        visit.user, status=status, search=search, limit=CONTACTS_A_PAGE + 1, after=after
    )
    return visit.page(
        "contacts.html",
        listed=found[:CONTACTS_A_PAGE],
        has_more=len(found) > CONTACTS_A_PAGE,
        status=status,
        search=search,
        after=after,
    )


@router.get("/contacts/{address:path}")
def thread(visit: CurrentVisit, address: str) -> Response:
    return visit.page("thread.html", thread=visit.desk.thread(visit.user, address))


@router.post("/contacts/{address:path}")
def write(
    visit: CurrentVisit,
    address: str,
    kind: Annotated[Literal["follow_up", "reply"], Form()],
    note: Annotated[str, Form()] = "",
) -> Response:
    """Start a follow-up or an answer, and go to the chat in which it is written."""
    start = visit.desk.answer if kind == "reply" else visit.desk.follow_up
    return visit.redirect(f"/chat/{start(visit.user, address, note=note, wait=False).conversation}")


@router.post("/received/{id}")
def resolve(visit: CurrentVisit, id: int, finding: Annotated[Finding, Form()]) -> Response:
    return visit.redirect(f"/contacts/{visit.desk.resolve_received(visit.user, id, finding).contact or ''}")
