"""Triage talks with the operator: it answers from look-ups, and hands work to the other agents."""

from functools import partial
from typing import Annotated, Literal

from agents import Agent, Handoff
from pydantic import Field
from sqlalchemy.orm import Session

from baton.agents import answers, lookups, several
from baton.agents.prompts import calls, conversation, earlier, instructions, kinds, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import in_chat, talks, tool
from baton.persistence import drafts
from baton.records import Line, now
from baton.review.senders import profile
from baton.turn.arguments import IN_CHAT
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, Replied


def build(handoffs: list[Handoff[TurnContext]]) -> Agent[TurnContext]:
    return Agent(
        name="triage",
        instructions=instructions,
        tools=[*lookups.TOOLS, *several.TOOLS, show, reply],
        handoffs=[*handoffs],
        tool_use_behavior=stop_at_result,
    )


def doing(turn: TurnContext) -> str:
    return "Weighing what was found" if turn.work.research or turn.work.reports else "Reading the request"


async def brief(turn: TurnContext) -> str:
    keys, work = list(turn.settings.senders), turn.work
    senders = section("senders", ", ".join(keys) if keys[1:] and turn.in_chat else None)
    if not talks(turn):
        own_kinds = section("kinds", " ".join(turn.settings.kinds) if turn.in_chat else None)
        return conversation(turn) + senders + own_kinds + section("request", turn.request.text)
    user, assignment = turn.opening.user, work.assignment
    in_hand = {
        "Site": assignment.source,
        "To": assignment.to,
        "Goal": assignment.goal,
        "Draft": assignment.parent,
    }
    in_hand["Research"] = assignment.source and ("on file" if assignment.research else "none")
    handed_back = lookups.shown(turn, lookups.describe(turn, work.research, [])) if work.research else ""
    handed_back += section("evidence", *work.reports)
    handed_back += handed_back and section("sender", *profile(turn.sender))
    return (
        section(
            "desk", f"Today: {now():%A %Y-%m-%d} (UTC)", f"Operator: {user.name} ({', '.join(user.roles)})"
        )
        + senders
        + kinds(turn)
        + earlier(turn)
        + section("drafts", *await turn.store.aread(partial(_drafts, turn)))
        + calls(turn)
        + several.rows_left(turn)
        + section("in_hand", *(f"{label}: {value}" for label, value in in_hand.items() if value))
        + section("request", turn.request.text)
        + (handed_back and f"You passed this request on, and it is back with the following.\n{handed_back}")
    )


@tool(is_enabled=in_chat)
async def show(turn: TurnContext, what: Literal["facts", "waiting", "sent"]) -> Replied:
    """End with the plain list of facts found, drafts waiting or mail sent, if that is all they want."""
    return await answers.listing(turn, what)


@tool(is_enabled=in_chat)
async def reply(
    turn: TurnContext,
    text: str,
    suggestions: Annotated[
        list[Line] | None, Field(description="Slash commands", json_schema_extra=IN_CHAT)
    ] = None,
    show: Annotated[list[Line] | None, Field(description="Refs of drafts", json_schema_extra=IN_CHAT)] = None,
) -> Replied | Asked:
    """Ask or answer the operator."""
    return await answers.reply(turn, text, suggestions or [], show or [])


def _drafts(turn: TurnContext, session: Session) -> list[str]:
    return [lookups.line_for(drafts.find(session, draft.ref), draft) for draft in turn.opening.drafts]
