"""Reading contacts and their threads."""

from typing import Annotated

from fastapi import APIRouter, Query

from baton.delivery.threads import Thread
from baton.fronts.api.schemas import ContactFilters, ContactPage, NoFilters
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller

router = APIRouter(tags=["Contacts"])


@router.get("/contacts")
async def list_contacts(
    desk: TheDesk, user: Caller, wanted: Annotated[ContactFilters, Query()]
) -> ContactPage:
    """The one with the newest draft first. Reviewers see all, and operators those of their own drafts."""
    limit = wanted.limit
    found = await desk.contacts(
        user, status=wanted.status, search=wanted.search, limit=limit + 1, after=wanted.cursor
    )
    return ContactPage(items=found[:limit], next=found[limit - 1].address if len(found) > limit else None)


@router.get("/contacts/{address:path}/thread")
async def get_thread(address: str, desk: TheDesk, user: Caller, _: Annotated[NoFilters, Query()]) -> Thread:
    """All that went out and came in, oldest first. Of someone else's contact, only status and date."""
    return await desk.thread(user, address)
