"""Reading drafts, editing them and deciding on them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BeforeValidator

from baton.fronts.api.schemas import DraftPage, Edit, Ruling
from baton.fronts.web import TheDesk, link
from baton.fronts.web.auth import Caller
from baton.records import Draft, DraftStatus

router = APIRouter(tags=["Drafts"])


@router.get("/drafts")
async def list_drafts(
    desk: TheDesk,
    user: Caller,
    status: Annotated[
        Literal[DraftStatus, "all"], BeforeValidator(lambda text: text or "pending")
    ] = "pending",
    cursor: Annotated[str | None, Query(description="`next` from the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> DraftPage:
    """Newest first. Reviewers see every draft, and operators their own."""
    found = await desk.inbox(user, None if status == "all" else status, limit=limit + 1, after=cursor)
    return DraftPage(items=found[:limit], next=found[limit - 1].ref if len(found) > limit else None)


@router.get("/drafts/{ref}")
async def get_draft(ref: str, desk: TheDesk, user: Caller) -> Draft:
    """One version, such as `7k2m@2`. A bare id gives the newest."""
    return await desk.show(user, ref)


@router.post("/drafts/{ref}/edits", status_code=201)
async def edit_draft(
    ref: str, edit: Edit, request: Request, response: Response, desk: TheDesk, user: Caller
) -> Draft:
    """Makes a new version, which needs a decision of its own."""
    draft = await desk.edit(user, ref, to=edit.to, subject=edit.subject, body=edit.body)
    response.headers["Location"] = link(request, f"/api/drafts/{draft.ref}")
    return draft


@router.post("/drafts/{ref}/decision")
async def decide(
    ref: str, ruling: Ruling, request: Request, response: Response, desk: TheDesk, user: Caller
) -> Draft:
    """Decides exactly this version. Repeating a decision returns the stored one.

    `approve` tries the delivery before it returns. `revise` starts a turn, which `Location` names.
    """
    if ruling.verdict == "approve":
        return await desk.approve(user, ref, ruling.note, keep=ruling.keep, seen=ruling.seen)
    if ruling.verdict == "reject":
        return await desk.reject(user, ref, ruling.note, keep=ruling.keep)
    turn = await desk.revise(
        user, ref, ruling.note or "", keep=ruling.keep, control=ruling.control, wait=False
    )
    response.headers["Location"] = link(request, f"/api/turns/{turn.id}")
    return await desk.show(user, ref)


@router.post("/drafts/{ref}/withdraw")
async def withdraw_draft(ref: str, desk: TheDesk, user: Caller) -> Draft:
    """Closes the review, and stops the message if it has not left."""
    return await desk.withdraw(user, ref)
