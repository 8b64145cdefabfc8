"""Handoff control: one run of the SDK, in which the model picks each next agent."""

from dataclasses import replace
from typing import Any

from agents import Agent, Handoff, HandoffInputData, Runner, handoff

from baton.agents.job import Job, Mistake
from baton.agents.roles import RUN_CONFIG, schema_of
from baton.handoffs import routes
from baton.handoffs.routes import Route
from baton.handoffs.team import Team


async def run(job: Job) -> str:
    """Returns whatever prose the last agent ended on."""
    team, first = Team(job.settings), await routes.first_agent(job)
    brief = await team.roles[first].take_over(job)
    result = await Runner.run(agents_of(team, job)[first], brief, run_config=RUN_CONFIG, max_turns=None)
    return str(result.final_output)


def agents_of(team: Team, job: Job) -> dict[str, Agent[None]]:
    agents = {name: role.agent(job, stop=lambda: job.done) for name, role in team.roles.items()}
    for name, agent in agents.items():
        agent.handoffs = [_handoff(team, job, route, agents) for route in team.routes_from(name)]
    return agents


def _handoff(team: Team, job: Job, route: Route, agents: dict[str, Agent[None]]) -> Handoff[None, Any]:
    action = route.action()
    brief = ""

    async def on_invoke(_: object, arguments: str) -> Agent[None]:
        nonlocal brief
        target = str(await action.invoke(job, arguments))
        brief = await team.roles[target].take_over(job)
        return agents[target]

    def only_the_brief(data: HandoffInputData) -> HandoffInputData:
        # Anything kept from before would carry page text past the researcher.
        return data.clone(input_history=brief, pre_handoff_items=(), input_items=())

    declared = handoff(
        agents[route.target],
        tool_name_override=action.name,
        tool_description_override=action.description,
        input_filter=only_the_brief,
        is_enabled=lambda *_: route.when(job),
        failure_error_function=_tell_or_end,
    )
    # The SDK's own validation does not name the wrong field, so a model could not mend it.
    return replace(declared, input_json_schema=schema_of(route.brief), on_invoke_handoff=on_invoke)


def _tell_or_end(_: object, error: Exception) -> str:
    if isinstance(error, Mistake):
        return str(error)
    raise error
