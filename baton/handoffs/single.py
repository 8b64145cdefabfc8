"""Single control: one agent with all the tools and one history. Nothing is handed off.

It plays each role in turn. A transfer is an ordinary tool whose result is the next role's brief, and a
tool of another role than the one being played is refused, so the same rules hold as for a team.
"""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from agents import Agent, FunctionTool
from agents.tool_context import ToolContext
from pydantic import BaseModel

from baton.agents import mcp, sdk
from baton.agents.prompts import instructions
from baton.agents.tools import Context, log_invalid, tool_for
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
        self._owned = [(route.source, self._transfer_tool(route)) for route in team.transfers()]
        for name, role in team.roles.items():
            self._owned += [(name, cast(FunctionTool, tool)) for tool in role.build([]).tools]
        first_of_each_name: dict[str, FunctionTool] = {}
        for _, tool in self._owned:
            first_of_each_name.setdefault(tool.name, tool)
        self._tools = list(map(self._for_any_role, first_of_each_name.values()))
        self.agent: Agent[TurnContext] = Agent(
            name="single",
            instructions=instructions,
            tools=[*self._tools],
            tool_use_behavior=sdk.stop_at_result,
        )

    async def play(self, turn: TurnContext, role: str) -> str:
        """Take up a role. Returns its brief."""
        await self._team.enter(turn, role)
        brief = await self._team.roles[role].brief(turn)
        self.agent.tools = [*mcp.tools(turn), *self._tools]
        return brief

    def _transfer_tool(self, route: Transfer) -> FunctionTool:
        async def go_on(turn: TurnContext, given: BaseModel) -> str:
            await route.accept(turn, given)
            turn.journal.log("tool_call", data={"tool": route.tool})
            return await self.play(turn, await self._team.skip(turn, self._team.detour(turn, route.target)))

        return tool_for(route.tool, route.description, route.input_type, go_on, route.when)

    def _for_any_role(self, tool: FunctionTool) -> FunctionTool:
        """One tool for all those of one name, on offer while any of them would be."""

        def is_enabled(context: Context, _: object) -> bool:
            return any(one.name == tool.name and self._is_enabled(one, context) for _, one in self._owned)

        return replace(tool, on_invoke_tool=partial(self._invoke, tool.name), is_enabled=is_enabled)

    async def _invoke(self, name: str, context: ToolContext[TurnContext], sent: str) -> Any:
        turn = context.context
        own = (tool for role, tool in self._owned if role == turn.position.role)
        possible = {tool.name: tool for tool in own if self._is_enabled(tool, context)}
        if name in possible:
            return await possible[name].on_invoke_tool(context, sent)
        refusal = f"It is not the time for {name}. Call one of: {', '.join(possible)}."
        log_invalid(turn, name, sent, refusal)
        return refusal

    def _is_enabled(self, tool: FunctionTool, context: Context) -> bool:
        return bool(tool.is_enabled(context, self.agent) if callable(tool.is_enabled) else tool.is_enabled)
