"""Reading drafts, editing them and deciding on them."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BeforeValidator

from baton.fronts.api.headers import Locate
from baton.fronts.api.paging import Page, Paging
from baton.fronts.api.schemas import Edit, Ruling
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Draft, DraftStatus

router = APIRouter(tags=["Drafts"])
released = APIRouter(tags=["Drafts"])


class DraftPage(Page[Draft]):
    """A page of drafts, under the name that generated clients know it by."""


@released.get("/drafts")
async def list_drafts(
    desk: TheDesk,
    user: Caller,
    status: Annotated[
        Literal[DraftStatus, "all"], BeforeValidator(lambda text: text or "pending")
    ] = "pending",
    cursor: Annotated[str | None, Query(description="`next` from the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    search: Annotated[
        str, Query(description="Words of the company, person, ref, kind, subject or text.")
    ] = "",
    company: Annotated[str, Query(description="Words of the company's name or site.")] = "",
    person: Annotated[str, Query(description="Words of the recipient's address or name.")] = "",
    batch: Annotated[str | None, Query(description="A batch's id.")] = None,
    sender: Annotated[str | None, Query(description="A sender's name in the settings.")] = None,
    flagged: Annotated[bool, Query(description="Only those with a flag or a warning.")] = False,
    needs_me: Annotated[bool, Query(description="Only those that the caller may approve.")] = False,
) -> DraftPage:
    """Newest first. Reviewers see every draft, and operators their own."""
    wanted = Paging[str](cursor=cursor, limit=limit)
    words = partial(desk.inbox, search=search, company=company, person=person)
    listing = partial(words, batch=batch, sender=sender, flagged=flagged, needs_me=needs_me)
    return await DraftPage.read(listing, user, None if status == "all" else status, wanted=wanted, by="ref")


@released.get("/drafts/{ref}")
async def get_draft(ref: str, desk: TheDesk, user: Caller) -> Draft:
    """One version, such as `7k2m@2`. A bare id gives the newest."""
    return await desk.show(user, ref)


@released.post("/drafts/{ref}/edits", status_code=201)
async def edit_draft(ref: str, edit: Edit, desk: TheDesk, user: Caller, locate: Locate) -> Draft:
    """Makes a new version, which needs a decision of its own."""
    draft = await desk.edit(user, ref, **dict(edit))
    locate(f"drafts/{draft.ref}")
    return draft


@released.post("/drafts/{ref}/decision")
async def decide(ref: str, ruling: Ruling, desk: TheDesk, user: Caller, locate: Locate) -> Draft:
    """Decides exactly this version. Repeating a decision returns the stored one.

    `approve` tries the delivery before it returns. `revise` starts a turn, which `Location` names.
    After a tool call is decided, `Location` names the turn in which the agent goes on.
    """
    if ruling.verdict == "revise":
        turn = await desk.revise(
            user, ref, ruling.note or "", keep=ruling.keep, control=ruling.control, wait=False
        )
        locate(f"turns/{turn.id}")
        return await desk.show(user, ref)
    if ruling.verdict == "approve":
        draft = await desk.approve(user, ref, ruling.note, keep=ruling.keep, seen=ruling.seen)
    else:
        draft = await desk.reject(user, ref, ruling.note, keep=ruling.keep)
    if draft.call and (after := await desk.turn_after(user, draft.ref, wait=False)):
        locate(f"turns/{after.id}")
    return draft


@released.post("/drafts/{ref}/withdraw")
async def withdraw_draft(ref: str, desk: TheDesk, user: Caller) -> Draft:
    """Closes the review, and stops the message if it has not left."""
    return await desk.withdraw(user, ref)


@router.post("/drafts/{ref}/reopen", status_code=201)
async def reopen_draft(ref: str, desk: TheDesk, user: Caller, locate: Locate) -> Draft:
    """The same text as a new version, after its review expired or was closed without approval."""
    draft = await desk.reopen(user, ref)
    locate(f"drafts/{draft.ref}")
    return draft
