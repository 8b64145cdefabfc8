"""As the one agent with all the tools, tell from the latest brief which role is due, and answer as that."""

from dataclasses import replace

from baton.models.extractive import researcher, triage, writer
from baton.models.extractive.brief import Brief, use
from baton.models.in_process import Choice

_OWN_NAMES = {
    "transfer_to_researcher": "read_site",
    "transfer_to_writer": "open_draft",
    "transfer_to_triage": "start_over",
}


def choose(brief: Brief) -> Choice:
    brief = brief.latest()
    if brief["evidence"].startswith("Site:"):
        return researcher.choose(brief)
    role = writer if brief["evidence"] else triage
    handoffs = {handoff for handoff, own in _OWN_NAMES.items() if own in brief.tools}
    choice = role.choose(replace(brief, tools=brief.tools | handoffs))
    return use(_OWN_NAMES.get(choice.tool, choice.tool), **choice.arguments)
