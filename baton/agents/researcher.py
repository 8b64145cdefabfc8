"""The researcher is the only agent that sees pages. It passes on facts, each citing numbered passages."""

from dataclasses import replace

from agents import Agent, Handoff

from baton.agents import approved, findings, mcp, reading
from baton.agents.findings import Findings
from baton.agents.prompts import calls, instructions, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import ask_operator, talks, tool, tool_for
from baton.persistence import research
from baton.records import Research, now
from baton.turn.context import TurnContext
from baton.turn.outcome import Replied

HOW_TO_ANSWER = (
    "Give a direct `answer`, with the facts behind it first, or say that the pages do not tell. "
    "Silence is not a no.\n"
)


def build(handoffs: list[Handoff[TurnContext]]) -> Agent[TurnContext]:
    return Agent(
        name="researcher",
        instructions=instructions,
        tools=[report_facts, read_links, _ask_operator],
        handoffs=[*handoffs],
        tool_use_behavior=stop_at_result,
    )


def doing(turn: TurnContext) -> str:
    return f"Reading {turn.work.assignment.source}"


async def brief(turn: TurnContext) -> str:
    work, assignment, small = turn.work, turn.work.assignment, turn.is_small("researcher")
    if wanted := assignment.research:
        work.research = await turn.store.aread(lambda session: research.get(session, wanted))
    evidence = await reading.site(turn)
    await mcp.connect(turn, "researcher")
    return (
        section("today", None if small else f"{now():%Y-%m-%d}")
        + section("offer", *findings.offer(turn))
        + section("goal", assignment.goal, assignment.feedback)
        + (_known(work.research) if work.research else "")
        + evidence
        + section("question", assignment.question, then="" if small else HOW_TO_ANSWER)
        + calls(turn)
        + await approved.result_to_cite(turn)
        + section("request", turn.request.text if turn.opening.call else None)
        + approved.what_next(turn)
    )


def answers_triage(turn: TurnContext) -> bool:
    """Whether the work goes back to triage, which has asked a question and wants no draft yet."""
    return talks(turn) and bool(turn.work.assignment.question) and not turn.work.assignment.write


def _known(found: Research) -> str:
    struck = (f"Struck by the operator: {fact.text}" for fact in found.struck)
    return section("known", *(f"- {fact.text}" for fact in found.facts), *struck)


async def _report(turn: TurnContext, found: Findings) -> Replied:
    await findings.save(turn, found)
    return findings.listed(turn)


report_facts = tool_for(
    "report_facts",
    "Give the facts found.",
    Findings,
    _report,
    lambda turn: not turn.work.assignment.write and not answers_triage(turn),
)
# A writer that is waiting for an answer can ask the operator itself.
_ask_operator = replace(
    ask_operator,
    is_enabled=lambda context, _: context.context.in_chat and not context.context.work.writer_asked,
)


@tool(is_enabled=reading.has_links)
async def read_links(turn: TurnContext, links: list[int]) -> str:
    """Read more pages, by link number, and only for what you lack."""
    return await reading.linked_pages(turn, links)
