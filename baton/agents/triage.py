"""Triage reads the operator's message and picks who works on it. It never sees a page."""

import re
from functools import partial
from typing import Literal

from agents import Agent, Handoff
from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.agents.prompts import conversation, instructions, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import in_chat, tool
from baton.persistence import drafts, research
from baton.text import one_line
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, Replied


def build(handoffs: list[Handoff[TurnContext]]) -> Agent[TurnContext]:
    return Agent(
        name="triage",
        instructions=instructions,
        tools=[show, reply],
        handoffs=[*handoffs],
        tool_use_behavior=stop_at_result,
    )


def doing(turn: TurnContext) -> str:
    return "Reading the request"


async def brief(turn: TurnContext) -> str:
    senders = turn.settings.senders
    return (
        conversation(turn)
        + section("senders", ", ".join(senders) if len(senders) > 1 and turn.in_chat else None)
        + section("request", turn.request.text)
    )


@tool(is_enabled=in_chat)
async def show(turn: TurnContext, what: Literal["facts", "waiting"]) -> Replied:
    """Show the facts found, or the drafts waiting."""
    text = await turn.journal.read_step("show", str, partial(_waiting if what == "waiting" else _facts, turn))
    turn.journal.log("tool_call", data={"tool": "show", "what": what})
    return Replied(text, gist=f"Showed: {what}.")


@tool(is_enabled=in_chat)
async def reply(turn: TurnContext, text: str) -> Replied | Asked:
    """Ask or answer the operator."""
    return outcome_of(text)


def outcome_of(words: str) -> Replied | Asked:
    """Triage's own words as the end of the turn."""
    text = replies.sayable(words)
    kind = Asked if text.endswith("?") else Replied
    return kind(text, gist=one_line(text) or replies.NOTHING_DONE, by_model=True)


def _waiting(turn: TurnContext, session: Session) -> str:
    author = access.author_filter(turn.opening.user)
    pending = drafts.page(session, "pending", author, replies.LISTED_DRAFTS + 1)
    settled = [replies.state(draft) for draft in turn.opening.drafts if draft.status != "pending"]
    return "\n".join([*settled, replies.waiting(pending)])


def _facts(turn: TurnContext, session: Session) -> str:
    """The facts in hand, unless the operator names the company of an earlier draft."""
    in_hand = turn.work.assignment.research
    known = [research.get(session, in_hand)] if in_hand else []
    known += [
        research.record(drafts.find(session, draft.ref).draft.research) for draft in turn.opening.drafts
    ]
    if not known:
        return "Nothing has been researched in this conversation yet. Give me a company's site."
    words = set(re.findall(r"\w{4,}", turn.request.text.casefold()))
    return replies.facts(max(known, key=lambda found: len(words & set(found.company.casefold().split()))))
