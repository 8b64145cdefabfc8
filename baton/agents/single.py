"""The baseline: one agent that does the work of triage, the researcher and the writer, from their prompts."""

from baton.agents import remote, triage
from baton.agents.job import Job
from baton.agents.researcher import RESEARCHER
from baton.agents.roles import Role
from baton.agents.specialist import role
from baton.agents.writer import WRITER


class Generalist(Role):
    def prompt_for(self, job: Job) -> str:
        parts = {"Researching": RESEARCHER, "Writing": WRITER}
        parts |= {f"As the {name}": role(name, one) for name, one in job.settings.specialists.items()}
        borrowed = (f"# {title}\n{part.prompt_for(job)}" for title, part in parts.items())
        return "\n\n".join([super().prompt_for(job), *borrowed])


SINGLE = Generalist(
    "single", doing=lambda job: "Working on the request", brief=triage.brief, remote=remote.actions
)
