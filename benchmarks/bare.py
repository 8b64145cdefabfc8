"""Baton's four agents on the bare SDK: the same prompts, briefs, reading and checks, and no store."""

from agents import (
    Agent,
    HandoffInputData,
    OpenAIChatCompletionsModel,
    RunConfig,
    RunContextWrapper,
    Runner,
    function_tool,
    handoff,
)
from openai import AsyncOpenAI

from baton import Settings
from baton.agents.findings import Findings
from baton.agents.prompts import built_in
from baton.evidence.checks import check_claim
from baton.evidence.pages import read_page
from baton.evidence.ranking import select
from baton.records import Assignment, Fact, Research, Source, now
from baton.review import wording
from baton.turn.intake import ResearchBrief

State = dict[str, object]


def agents(settings: Settings) -> tuple[Agent[State], RunConfig]:
    """The first agent, and how to run it. A job's state is a dictionary of its own."""
    sender = settings.senders["default"]
    client = AsyncOpenAI(base_url=settings.openai_base_url, api_key="none")
    config = RunConfig(model=OpenAIChatCompletionsModel(settings.model_for(), client), tracing_disabled=True)

    async def read(run: RunContextWrapper[State], brief: ResearchBrief) -> None:
        page = await read_page(brief.site, settings)
        passages = [passage.text for _, passage in select([page], sender.offer, settings.pages.budget_tokens)]
        run.context.update(site=brief.site, to=brief.to, passages=passages, brief=_numbered(passages))

    async def report(run: RunContextWrapper[State], findings: Findings) -> None:
        state, facts = run.context, []
        for finding in findings.facts:
            quote = state["passages"][finding.passages[0] - 1]
            text = quote if check_claim(finding.text, quote) else finding.text
            facts.append(Fact(text=text, sources=[Source(url=state["site"], quote=quote)]))
        research = Research(
            id=1, source=state["site"], company=findings.company, facts=facts, created_at=now()
        )
        state.update(research=research, brief=f"{sender.offer}\n{_numbered([fact.text for fact in facts])}")

    def only_the_brief(data: HandoffInputData) -> HandoffInputData:
        brief = data.run_context.context["brief"]
        return data.clone(input_history=brief, pre_handoff_items=(), input_items=())

    @function_tool
    async def forward(risk: str) -> str:
        """Pass it to a person."""
        return "Forwarded."

    @function_tool
    async def submit_draft(run: RunContextWrapper[State], subject: str, body: str) -> str:
        """Submit the email for review."""
        words = wording.check(
            subject, body, Assignment(to=run.context["to"]), run.context["research"], sender
        )
        screened = await Runner.run(approver, f"{run.context['brief']}\n{words.text}", run_config=config)
        return screened.final_output

    stopping = {"tool_use_behavior": "stop_on_first_tool"}
    approver = Agent("approver", instructions=built_in("approver"), tools=[forward], **stopping)
    writer = Agent("writer", instructions=built_in("writer"), tools=[submit_draft], **stopping)
    to_writer = handoff(writer, on_handoff=report, input_type=Findings, input_filter=only_the_brief)
    researcher = Agent("researcher", instructions=built_in("researcher"), handoffs=[to_writer])
    to_researcher = handoff(
        researcher, on_handoff=read, input_type=ResearchBrief, input_filter=only_the_brief
    )
    return Agent("triage", instructions=built_in("triage"), handoffs=[to_researcher]), config


def _numbered(texts: list[str]) -> str:
    return "\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))
