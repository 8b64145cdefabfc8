"""Tell from the tools on offer which agent is asking, and answer as that agent."""

from baton.models.calls import Call
from baton.models.extractive import approver, researcher, single, specialist, triage, writer
from baton.models.extractive.brief import Brief
from baton.models.in_process import Choice, InProcessModel


class ExtractiveModel(InProcessModel):
    async def choose(self, call: Call) -> Choice:
        brief = Brief.of(call)
        if brief.latest()["specialist"]:
            return specialist.choose(brief.latest())
        if "read_site" in brief.tools:
            return single.choose(brief)
        if "transfer_to_researcher" in brief.tools:
            return triage.choose(brief)
        if "submit_draft" in brief.tools:
            return writer.choose(brief)
        if "forward" in brief.tools:
            return approver.choose(brief)
        return researcher.choose(brief)
