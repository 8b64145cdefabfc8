"""The job as a CrewAI crew in a flow, paused by `human_feedback` and kept by the flow's persistence."""

import job
from crewai import LLM, Agent, Crew, Task
from crewai.flow import Flow, HumanFeedbackPending, PendingFeedbackContext, human_feedback, listen, start
from crewai.flow.human_feedback import HumanFeedbackResult
from crewai.flow.persistence import SQLiteFlowPersistence
from crewai.tools import tool
from pydantic import BaseModel

persistence = SQLiteFlowPersistence(str(job.HOME / "flows.sqlite"))


def crew() -> Crew:
    # For a model that it does not know, CrewAI assumes a window too small for the page.
    llm = LLM(model=job.MODEL, provider="openai", context_window_size=128_000)
    researcher = Agent(
        role="Researcher", goal="Find facts", backstory=job.RESEARCH, tools=[tool(job.fetch_page)], llm=llm
    )
    writer = Agent(role="Writer", goal="Write the email", backstory=job.WRITE, llm=llm)
    research = Task(description="Research {site}", expected_output="A list of facts", agent=researcher)
    write = Task(description="Write to {to}", expected_output="An email", agent=writer, context=[research])
    return Crew(agents=[researcher, writer], tasks=[research, write])


class Later:
    """A feedback provider that pauses the flow, where the default would wait at the terminal."""

    def request_feedback(self, context: PendingFeedbackContext, flow: Flow) -> str:
        raise HumanFeedbackPending(context=context)


class State(BaseModel):
    site: str = ""
    to: str = ""


class Outreach(Flow[State]):
    # With `emit`, a model call would interpret the feedback. A plain yes or no needs none.
    @start()
    @human_feedback(message="Send this email?", provider=Later())
    def write(self) -> str:
        return crew().kickoff(inputs={"site": self.state.site, "to": self.state.to}).raw

    @listen(write)
    def send(self, review: HumanFeedbackResult) -> str:
        if review.feedback != "yes":
            return "Rejected."
        return job.send_email(self.state.to, *job.subject_and_body(review.output))


def draft(site: str, to: str) -> str:
    pending = Outreach(persistence=persistence).kickoff(inputs={"site": site, "to": to})
    return pending.context.flow_id


def decide(flow: str, approved: bool) -> str:
    return Outreach.from_pending(flow, persistence).resume("yes" if approved else "no")


if __name__ == "__main__":
    job.main(draft, decide)
