"""The approver screens a text: back to the writer, or on to a person. It has no way to approve."""

from pydantic import BaseModel

from baton.agents.job import Job, Screening
from baton.agents.roles import Action, Line, Role, section
from baton.review import senders

MAX_NOTE_CHARS = 500


class SendBack(BaseModel):
    reasons: Line


class Forward(BaseModel):
    risk: Line


async def brief(job: Job) -> str:
    words, contact = job.submission, job.assignment.contact
    assert words
    ours = [source for claim in words.sender_claims for source in claim.sources if source.url != "baton.toml"]
    # A lead list tells of the recipient, so it is evidence and not the sender's word.
    listed = [source for source in ours if source.url == "operator:lead-list"]
    theirs = [source for claim in words.claims for source in claim.sources]
    quotes = dict.fromkeys(source.quote for source in theirs + listed)
    told = (source.quote for source in ours if source not in listed)
    return (
        section(
            "sender",
            *senders.profile(senders.choose(job.settings, job.assignment.sender)),
            *dict.fromkeys(told),
        )
        + section("recipient", *((contact.name, contact.title, contact.company) if contact else ()))
        + section("evidence", *quotes)
        + section("draft", f"Subject: {words.subject}\n\n{words.text}")
        + section("flags", *(flag.text for flag in words.flags))
    )


async def send_back(job: Job, objection: SendBack) -> None:
    job.screening = Screening(passed=False, note=objection.reasons[:MAX_NOTE_CHARS])


async def forward(job: Job, forwarding: Forward) -> None:
    job.screening = Screening(passed=True, note=forwarding.risk[:MAX_NOTE_CHARS])


APPROVER = Role(
    "approver",
    doing=lambda job: "Checking the text against its sources",
    brief=brief,
    actions=[
        Action("forward", "Pass it to a person.", Forward, forward),
        Action("send_back", "Return it to the writer.", SendBack, send_back),
    ],
    # Prose from the approver costs the writer nothing: the review opens, marked unchecked.
    nudge=False,
)
