"""The two ways for a program to get a draft: have it written, or submit its own text."""

from fastapi import APIRouter
from pydantic import Field

from baton.fronts.api.headers import Key, Locate
from baton.fronts.api.schemas import Body, Instructions
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Draft, Turn

router = APIRouter(tags=["Jobs"])

KIND = "`email`, which is the default, `text`, or a kind of the team's own."


class NewJob(Instructions):
    source: str | None = Field(
        None, description="A URL or a domain, never a file. Only a kind with no research can do without."
    )
    to: str | None = None
    kind: str | None = Field(None, description=KIND)


class NewDraft(Body):
    subject: str = Field("", description="A kind that is not mail needs none.")
    body: str
    to: str | None = None
    sender: str | None = None
    kind: str | None = Field(None, description=KIND)
    evidence: list[str] = Field([], description="Texts that back its claims. Nothing in them is fetched.")


@router.post("/jobs", status_code=202)
async def start_job(job: NewJob, desk: TheDesk, user: Caller, key: Key, locate: Locate) -> Turn:
    """Researches a site and writes a draft. Follow the turn in its events, or poll its `Location`."""
    turn = await desk.draft(user, **dict(job), key=key, files=False, wait=False)
    locate(f"turns/{turn.id}")
    return turn


@router.post("/drafts", status_code=201)
async def submit_draft(text: NewDraft, desk: TheDesk, user: Caller, key: Key, locate: Locate) -> Draft:
    """Checks a text of your own, and puts it up for review. The decision is in its conversation's events."""
    draft = await desk.submit(user, **dict(text), key=key)
    locate(f"drafts/{draft.ref}")
    return draft
