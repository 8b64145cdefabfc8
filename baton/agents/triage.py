"""Triage reads the operator's message and picks who works on it. It never sees a page."""

import re
from functools import partial
from typing import Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from baton import replies
from baton.agents.job import Job, Said
from baton.agents.roles import Action, Role, section
from baton.persistence import drafts, research
from baton.review import access
from baton.text import one_line

EARLIER_CHARS = 400


class Show(BaseModel):
    what: Literal["facts", "waiting"]


class Reply(BaseModel):
    text: str


async def brief(job: Job) -> str:
    senders = job.settings.senders
    return (
        so_far(job)
        + section("senders", ", ".join(senders) if len(senders) > 1 and job.in_chat else None)
        + section("request", job.request.text)
    )


def so_far(job: Job) -> str:
    """The conversation, with none of a page's words in it."""
    window, made = job.opening.window, job.opening.drafts
    earlier = (f"operator: {one_line(past.text)[:EARLIER_CHARS]}\ndesk: {past.gist}" for past in window)
    return (
        section("earlier", *earlier)
        + section("research_on_file", job.assignment.source if job.assignment.research else None)
        + section("drafts", *(f"{draft.ref} {draft.status}, to {draft.to or 'nobody'}" for draft in made))
    )


async def show(job: Job, shown: Show) -> None:
    query = _waiting if shown.what == "waiting" else _facts
    text = await job.read_once("show", str, partial(query, job))
    await job.log("tool_call", data={"tool": "show", "what": shown.what})
    job.said = Said(text=text, gist=f"Showed: {shown.what}.", from_store=True)


def _waiting(job: Job, session: Session) -> str:
    pending = drafts.page(
        session, "pending", access.author_filter(job.opening.user), replies.LISTED_DRAFTS + 1
    )
    settled = [replies.state(draft) for draft in job.opening.drafts if draft.status != "pending"]
    return "\n".join([*settled, replies.waiting(pending)])


def _facts(job: Job, session: Session) -> str:
    """Those in hand, unless the operator names the company of an earlier draft."""
    known = [research.get(session, job.assignment.research)] if job.assignment.research else []
    known += [research.record(drafts.find(session, draft.ref).draft.research) for draft in job.opening.drafts]
    if not known:
        return "Nothing has been researched in this conversation yet. Give me a company's site."
    words = set(re.findall(r"\w{4,}", job.request.text.casefold()))
    return replies.facts(max(known, key=lambda found: len(words & set(found.company.casefold().split()))))


async def reply(job: Job, words: Reply) -> None:
    text = replies.sayable(words.text)
    job.said = Said(text=text, gist=one_line(text) or replies.NOTHING_DONE)


TRIAGE = Role(
    "triage",
    doing=lambda job: "Reading the request",
    brief=brief,
    actions=[
        Action("show", "Show the facts found, or the drafts waiting.", Show, show, lambda job: job.in_chat),
        Action("reply", "Ask or answer the operator.", Reply, reply, lambda job: job.in_chat),
    ],
)
