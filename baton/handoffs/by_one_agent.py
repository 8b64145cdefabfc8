"""Single control: one agent with all the tools and one history. Nothing is handed off.

It plays each role in turn. A route is an ordinary tool whose result is the next role's brief, and a
tool of another role than the one being played is a mistake, so the same rules hold as for a team.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from agents import Agent, Runner
from pydantic import BaseModel

from baton.agents import gate
from baton.agents.job import Job, Mistake
from baton.agents.roles import RUN_CONFIG, Action, Role
from baton.agents.single import SINGLE
from baton.agents.writer import WRITER
from baton.handoffs import routes
from baton.handoffs.routes import Route
from baton.handoffs.team import Team


async def run(job: Job) -> str:
    """Returns whatever prose the agent ended on."""
    team, first = Team(job.settings), await routes.first_agent(job)
    await job.pass_to(SINGLE.name, SINGLE.doing(job))
    brief = await _play(job, team.roles[first])
    result = await Runner.run(agent(team, job), brief, run_config=RUN_CONFIG, max_turns=None)
    return str(result.final_output)


def agent(team: Team, job: Job) -> Agent[None]:
    owned = [(route.source, _as_tool(team, route)) for route in team.routes]
    owned += [(role.name, action) for role in team.roles.values() for action in role.actions]
    owned.append((WRITER.name, gate.submitting(job)))
    by_name = defaultdict(list)
    for role, action in owned:
        by_name[action.name].append((role, action))
    tools = [_merged(uses, owned) for uses in by_name.values()]
    return SINGLE.agent(job, stop=lambda: job.done, extra=tools)


async def _play(job: Job, role: Role) -> str:
    await role.require_reachable(job)
    job.playing = role.name
    return await role.brief(job)


def _as_tool(team: Team, route: Route) -> Action:
    async def cross(job: Job, brief: BaseModel) -> str:
        await route.accept(job, brief)
        await job.log("tool_call", data={"tool": route.tool})
        return await _play(job, team.roles[await routes.next_agent(job, route.target)])

    return replace(route.action(), name=route.tool, run=cross)


def _merged(uses: list[tuple[str, Action]], owned: list[tuple[str, Action]]) -> Action:
    """One tool for all the actions of one name, on offer while any of them would be."""
    actions = [action for _, action in uses]
    name = actions[0].name
    return replace(
        actions[0], run=partial(_in_turn, name, owned), when=lambda job: any(a.when(job) for a in actions)
    )


async def _in_turn(name: str, owned: list[tuple[str, Action]], job: Job, arguments: BaseModel) -> str | None:
    possible = {action.name: action for role, action in owned if role == job.playing and action.when(job)}
    if name not in possible:
        raise Mistake(f"It is not the time for {name}. Call one of: {', '.join(possible)}.")
    return await possible[name].run(job, arguments)
