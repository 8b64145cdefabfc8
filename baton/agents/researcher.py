"""The researcher is the only agent that sees pages. It passes on facts, each citing numbered passages."""

from agents import Agent, Handoff

from baton.agents import findings, mcp, reading
from baton.agents.findings import Facts, Findings
from baton.agents.prompts import instructions, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import ask_operator, tool
from baton.records import Line
from baton.turn.context import TurnContext
from baton.turn.outcome import Replied


def build(handoffs: list[Handoff[TurnContext]]) -> Agent[TurnContext]:
    return Agent(
        name="researcher",
        instructions=instructions,
        tools=[report_facts, read_links, ask_operator],
        handoffs=[*handoffs],
        tool_use_behavior=stop_at_result,
    )


def doing(turn: TurnContext) -> str:
    return f"Reading {turn.work.assignment.source}"


async def brief(turn: TurnContext) -> str:
    """Code reads the first page, which saves a model call."""
    evidence, assignment = await reading.first_page(turn), turn.work.assignment
    await mcp.connect(turn, "researcher")
    return (
        section("goal", assignment.goal, assignment.feedback) + section("offer", turn.sender.offer) + evidence
    )


@tool(is_enabled=lambda turn: not turn.work.assignment.write)
async def report_facts(turn: TurnContext, company: Line, facts: Facts) -> Replied:
    """Give the facts found."""
    await findings.save(turn, Findings(company=company, facts=facts))
    return findings.listed(turn)


@tool(is_enabled=reading.has_links)
async def read_links(turn: TurnContext, links: list[int]) -> str:
    """Read more pages, by link number."""
    return await reading.linked_pages(turn, links)
