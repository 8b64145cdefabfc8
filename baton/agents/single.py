"""The baseline: one agent that does the work of triage, the researcher and the writer, from their prompts."""

from baton.agents import triage
from baton.agents.job import Job
from baton.agents.researcher import RESEARCHER
from baton.agents.roles import Role
from baton.agents.writer import WRITER


class Generalist(Role):
    def prompt_for(self, job: Job) -> str:
        own, researching, writing = (
            super().prompt_for(job),
            RESEARCHER.prompt_for(job),
            WRITER.prompt_for(job),
        )
        return f"{own}\n\n# Researching\n{researching}\n\n# Writing\n{writing}"


SINGLE = Generalist("single", doing=lambda job: "Working on the request", brief=triage.brief)
