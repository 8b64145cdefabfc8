"""Reading contacts and their threads."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from baton.delivery.contacts import ContactStatus, ContactSummary
from baton.delivery.threads import Thread
from baton.fronts.api.paging import Page, Paging, Search
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller

router = APIRouter(tags=["Contacts"])


class ContactFilters(Paging[str]):
    status: ContactStatus | None = None
    search: Search = Field("", description="Words of the address, the name or the company.")


@router.get("/contacts")
async def list_contacts(
    desk: TheDesk, user: Caller, wanted: Annotated[ContactFilters, Query()]
) -> Page[ContactSummary]:
    """The one with the newest draft first. Reviewers see all, and operators those of their own drafts."""
    return await Page[ContactSummary].read(desk.contacts, user, wanted=wanted)


@router.get("/contacts/{address:path}/thread")
async def get_thread(address: str, desk: TheDesk, user: Caller) -> Thread:
    """All that went out and came in, oldest first. Of someone else's contact, only status and date."""
    return await desk.thread(user, address)
