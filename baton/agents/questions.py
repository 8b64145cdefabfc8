"""A specialist's one way to speak to the operator."""

from pydantic import BaseModel

from baton import replies
from baton.agents.job import Job, Mistake, Said
from baton.agents.roles import Action, Line
from baton.records import Question


class Asking(BaseModel):
    question: Line


async def ask_operator(job: Job, asking: Asking) -> None:
    if not (text := replies.sayable(asking.question)).endswith(("?", "？")):
        raise Mistake("That is not one short question.")
    assert job.role
    passed = list(filter(job.has_passed, job.settings.specialists))
    question = Question(agent=job.role, text=text, passed=passed, bound_for=job.bound_for)
    # The wording may come from a page, which triage never sees.
    job.said = Said(text=text, gist=f"Did the {job.role} get an answer?", question=question)


ASK = Action(
    "ask_operator",
    "Only if you cannot go on without an answer.",
    Asking,
    ask_operator,
    when=lambda job: job.in_chat and job.submission is None,
)
