"""Tell from the tools on offer which agent is asking, and answer as that agent."""

from dataclasses import replace

from baton.models.calls import Call
from baton.models.extractive import plan, profile, researcher, triage, writer
from baton.models.extractive.brief import Brief, use
from baton.models.extractive.note import Note
from baton.models.extractive.prose import language_of
from baton.models.in_process import Choice, InProcessModel, offers

_SINGLE_AGENT_TOOLS = {
    "transfer_to_researcher": "read_site",
    "transfer_to_writer": "open_draft",
    "transfer_to_writer_in_thread": "open_thread",
    "transfer_to_triage": "start_over",
}


class ExtractiveModel(InProcessModel):
    async def choose(self, call: Call) -> Choice:
        brief = Brief.of(call).latest()
        if "plan" in brief.tools:
            (offer,) = offers(call)
            return _as_planner(brief, offer.schema["properties"]["step"]["enum"])
        handoffs = {handoff: own for handoff, own in _SINGLE_AGENT_TOOLS.items() if own in brief.tools}
        choice = _as_agent(replace(brief, tools=brief.tools.union(handoffs)))
        return use(handoffs.get(choice.tool, choice.tool), **choice.arguments)


def _as_planner(brief: Brief, steps: list[str]) -> Choice:
    """After an agent's question, whatever is no new work is the answer."""
    planned = plan.of(triage.choose(replace(brief, tools=plan.tools_for(steps))))
    is_new = planned.arguments["step"] not in ("reply", "write") or triage.names_other_work(brief)
    return use("plan", step="resume") if "resume" in steps and not is_new else planned


def _as_agent(brief: Brief) -> Choice:
    if brief["specialist"]:
        return _as_specialist(brief)
    if "propose_sender" in brief.tools:
        return profile.choose(brief)
    if "submit_draft" in brief.tools:
        return writer.choose(brief)
    if "transfer_to_researcher" in brief.tools:
        return triage.choose(brief)
    return _as_approver(brief) if "forward" in brief.tools else researcher.choose(brief)


def _as_specialist(brief: Brief) -> Choice:
    """Let every job go on, since rules cannot follow a team's own prompt."""
    onward = brief.value("specialist", "Next")
    tools = (tool for tool in (f"transfer_to_{onward}", f"go_to_{onward}") if tool in brief.tools)
    return use(tool) if (tool := next(tools, None)) else use("finish", text="")


def _as_approver(brief: Brief) -> Choice:
    """Send back what the code flagged, and otherwise say what a reviewer should look at."""
    if brief["flags"]:
        return use("send_back", reasons="The flagged words need a source.")
    return use("forward", risk=_risk(brief))


def _risk(brief: Brief) -> str:
    note = Note.read(brief["draft"])
    if not (offer := brief.value("sender", "Offer")):
        return "It makes no offer."
    borrowed = {"offer": offer, "quote": " ".join(note.quotes)}
    foreign = [
        name for name, text in borrowed.items() if text and language_of(text) not in (None, note.language)
    ]
    return f"Not translated: the {' and the '.join(foreign)}." if foreign else ""
