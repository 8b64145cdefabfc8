"""The approver screens a text: back to the writer, or on to a person. It has no way to approve."""

from dataclasses import dataclass

from agents import Agent

from baton.agents.prompts import instructions, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import tool
from baton.records import Line
from baton.review import senders
from baton.review.wording import Wording
from baton.turn.context import TurnContext

MAX_NOTE_CHARS = 500


@dataclass(frozen=True)
class Screening:
    """The approver's view of a text."""

    passed: bool
    note: str


def build() -> Agent[TurnContext]:
    return Agent(
        name="approver",
        instructions=instructions,
        tools=[forward, send_back],
        tool_use_behavior=stop_at_result,
    )


def brief(turn: TurnContext, words: Wording) -> str:
    contact = turn.work.assignment.contact
    ours = [source for claim in words.sender_claims for source in claim.sources if source.url != "baton.toml"]
    # A lead list tells of the recipient, so it is evidence and not the sender's word.
    listed = [source for source in ours if source.url == "operator:lead-list"]
    theirs = [source for claim in words.claims for source in claim.sources]
    told = (source.quote for source in ours if source not in listed)
    return (
        section("sender", *senders.profile(turn.sender), *dict.fromkeys(told))
        + section("recipient", *((contact.name, contact.title, contact.company) if contact else ()))
        + section("evidence", *dict.fromkeys(source.quote for source in theirs + listed))
        + section("draft", f"Subject: {words.subject}\n\n{words.text}")
        + section("flags", *(flag.text for flag in words.flags))
    )


@tool()
async def forward(turn: TurnContext, risk: Line) -> Screening:
    """Pass it to a person."""
    return Screening(passed=True, note=risk[:MAX_NOTE_CHARS])


@tool()
async def send_back(turn: TurnContext, reasons: Line) -> Screening:
    """Return it to the writer."""
    return Screening(passed=False, note=reasons[:MAX_NOTE_CHARS])
