"""The job as plain Agents SDK handoffs, paused by `needs_approval` and kept as a saved `RunState`."""

import asyncio
import uuid

import job
from agents import Agent, Runner, RunState, function_tool, set_default_openai_api

set_default_openai_api("chat_completions")

approver = Agent(
    name="Approver",
    instructions="You screen an outreach draft. If it states what the facts and sender do not support, "
    "or is misleading or rude, say why. Otherwise call send_email, which a person must approve.",
    tools=[function_tool(job.send_email, needs_approval=True)],
    model=job.MODEL,
)
writer = Agent(
    name="Writer",
    instructions=f"{job.WRITE}\nThen call request_approval with the recipient, the email and its facts.",
    tools=[approver.as_tool("request_approval", "Have an email screened, approved and sent.")],
    model=job.MODEL,
)
researcher = Agent(
    name="Researcher",
    instructions=f"{job.RESEARCH}\nFetch the page, list the facts, then hand off to the writer.",
    tools=[function_tool(job.fetch_page)],
    handoffs=[writer],
    model=job.MODEL,
)
triage = Agent(
    name="Triage",
    instructions="You route requests at an outreach desk. If one names a company's site, hand off to the "
    "researcher. Otherwise reply briefly, and ask for the site. You never write emails.",
    handoffs=[researcher],
    model=job.MODEL,
)


async def draft(site: str, to: str) -> str:
    result = await Runner.run(triage, f"Research {site} and write to {to}")
    run = str(uuid.uuid4())
    (job.HOME / f"{run}.json").write_text(result.to_state().to_string())
    return run


async def decide(run: str, approved: bool) -> str:
    state = await RunState.from_string(triage, (job.HOME / f"{run}.json").read_text())
    for call in state.get_interruptions():
        if approved:
            state.approve(call)
        else:
            state.reject(call)
    return (await Runner.run(triage, state)).final_output


if __name__ == "__main__":
    with asyncio.Runner() as loop:
        job.main(lambda *lead: loop.run(draft(*lead)), lambda *decision: loop.run(decide(*decision)))
