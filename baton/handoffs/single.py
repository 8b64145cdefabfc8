"""Single control: one agent with one prompt and one history. Nothing is handed off.

It plays each role in turn and has that role's tools. A transfer is an ordinary tool, whose result is the
next role's brief.
"""

from agents import Agent, FunctionTool, Tool
from pydantic import BaseModel

from baton.agents import mcp, sdk
from baton.agents.prompts import instructions
from baton.agents.tools import tool_for
from baton.handoffs.routes import Transfer
from baton.handoffs.team import Team
from baton.turn.context import TurnContext
from baton.turn.metering import MeteredModel
from baton.turn.outcome import Outcome


async def run(team: Team, turn: TurnContext) -> Outcome | str:
    first, single = await team.start(turn), Single(team)
    turn.journal.begin("single", "Working on the request")
    single.agent.model = MeteredModel(turn, "single")
    result: Outcome | str = await sdk.run(single.agent, await single.play(turn, first), turn)
    return result


class Single:
    def __init__(self, team: Team) -> None:
        self._team = team
        self.agent: Agent[TurnContext] = Agent(
            name="single", instructions=instructions, tool_use_behavior=sdk.stop_at_result
        )

    async def play(self, turn: TurnContext, role: str) -> str:
        """Take up a role. Returns its brief."""
        await self._team.enter(turn, role)
        brief = await self._team.roles[role].brief(turn)
        self.agent.tools = [*mcp.tools(turn), *self.tools_of(role)]
        return brief

    def tools_of(self, role: str) -> list[Tool]:
        return [
            *map(self._transfer_tool, self._team.transfers(role)),
            *self._team.roles[role].build([]).tools,
        ]

    def _transfer_tool(self, route: Transfer) -> FunctionTool:
        async def go_on(turn: TurnContext, given: BaseModel) -> str:
            await route.accept(turn, given)
            turn.journal.log("tool_call", data={"tool": route.tool})
            return await self.play(turn, await self._team.skip(turn, self._team.detour(turn, route.target)))

        return tool_for(route.tool, route.description, route.input_type, go_on, route.when)
