"""One desk's agents and routes, and how work moves along those routes under any control."""

import re
from typing import TypeVar

from agents import Agent, Handoff
from pydantic import BaseModel

from baton.agents import findings, fit, mcp, specialist
from baton.agents.specialist import SpecialistRole
from baton.delivery import arguments, suppression
from baton.errors import InvalidInput
from baton.handoffs import routes
from baton.handoffs.routes import GO_PREFIX, Detour, Role, Skip, Start, Transfer
from baton.settings import Settings
from baton.settings.mcp import PREFIX as MCP_PREFIX
from baton.turn import intake
from baton.turn.context import TurnContext
from baton.turn.metering import HANDOFF_PREFIX, LOOK_UP_PREFIX, MeteredModel
from baton.turn.outcome import EarlyOutcome

_TOOL_NAME = re.compile(rf"(?!{HANDOFF_PREFIX}|{GO_PREFIX}|{MCP_PREFIX})\w{{1,64}}", re.ASCII)

R = TypeVar("R")


class Team:
    """Baton's own agents and the specialists in the settings."""

    def __init__(self, settings: Settings) -> None:
        specialists = settings.specialists
        self.roles: dict[str, Role] = routes.ROLES | {
            name: SpecialistRole(name, one, settings.approved_tools) for name, one in specialists.items()
        }
        added = (route for name in specialists for route in routes.of_specialist(settings, name))
        self._routes = [*routes.ROUTES, *added]

    def transfers(self, source: str | None = None) -> list[Transfer]:
        return [route for route in self._rows(Transfer) if source in (None, route.source)]

    def onward(self, agent: str) -> tuple[str, ...]:
        """Every agent that may come after this one, counting skips and detours."""
        targets = [route.target for route in self.transfers(agent)]
        targets += [skip.to for skip in self._rows(Skip) if skip.target in targets]
        targets += [detour.via for detour in self._rows(Detour) if detour.target in targets]
        return tuple(dict.fromkeys(targets))

    async def start(self, turn: TurnContext) -> str:
        """Take the request in, and name the agent that works first."""
        if not (start := next((one for one in self._rows(Start) if one.when(turn)), None)):
            return "triage"
        await start.accept(turn)
        if not start.reason:
            return start.target
        target = self.detour(turn, start.target)
        turn.journal.log("branch", data={"to": target, "reasons": [start.reason]})
        return await self.skip(turn, target)

    async def transfer(self, route: Transfer, turn: TurnContext, given: BaseModel) -> str:
        """Accept a handoff's input, and name the agent that works next."""
        await route.accept(turn, given)
        target = self.detour(turn, route.target)
        turn.journal.log("handoff", data={"from": route.source, "to": target})
        return await self.skip(turn, target)

    def detour(self, turn: TurnContext, target: str) -> str:
        """The specialist that must see the work before the target does, or else the target."""
        for detour in self._rows(Detour):
            if detour.target == target and detour.when(turn):
                turn.position.bound_for = target
                return detour.via
        return target

    async def skip(self, turn: TurnContext, target: str) -> str:
        """The agent after the target if the target's result is stored, or else the target."""
        for skip in self._rows(Skip):
            if skip.target == target and await skip.reuse(turn):
                reasons, beyond = [f"The {target}'s result is stored."], self.detour(turn, skip.to)
                turn.journal.log("branch", data={"to": turn.agent_for(beyond), "reasons": reasons})
                if not turn.work.assignment.write and not turn.work.parent:
                    raise EarlyOutcome(findings.listed(turn))
                return beyond
        return target

    async def take_over(
        self, turn: TurnContext, name: str, handoffs: list[Handoff[TurnContext]]
    ) -> tuple[Agent[TurnContext], str]:
        """Give an agent the work. Returns it, with its model and MCP tools, and its brief."""
        role = self.roles[name]
        await self.enter(turn, name)
        revising = turn.work.assignment.parent if name == "writer" else None
        turn.journal.begin(name, role.doing(turn), revising=revising)
        brief, agent = await role.brief(turn), role.build(handoffs)
        return agent.clone(model=MeteredModel(turn, name), tools=[*mcp.tools(turn), *agent.tools]), brief

    async def enter(self, turn: TurnContext, name: str) -> None:
        """Make it this role's turn to work. No work is done for a suppressed recipient."""
        if name == "writer":
            await fit.stop_if_poor(turn)
        to = turn.work.assignment.to
        if name != "triage" and to and to != turn.position.allowed_recipient:
            await turn.store.aread(lambda session: suppression.require_allowed(session, to))
            turn.position.allowed_recipient = to
        turn.position.role = name
        intake.note_relayed(turn)

    def _rows(self, kind: type[R]) -> list[R]:
        return [route for route in self._routes if isinstance(route, kind)]


def check_tools(settings: Settings) -> None:
    """Refuse a specialist's tool that cannot work. A name means one tool in the single agent's history."""
    own = {specialist.finish.name, *(route.tool for route in routes.ROUTES if isinstance(route, Transfer))}
    own |= {tool.name for role in routes.ROLES.values() for tool in role.build([]).tools}
    own = {name for name in own if not name.startswith(LOOK_UP_PREFIX)}
    named: dict[str, object] = {}
    for agent, declared in settings.specialists.items():
        for function in declared.tools:
            name = specialist.tool_of(function).name
            if name in own or not _TOOL_NAME.fullmatch(name) or named.setdefault(name, function) != function:
                raise InvalidInput(f"specialists.{agent} cannot have a tool called {name}. Rename it.")
    for tool in settings.approved_tools.values():
        if tool.function:
            arguments.model_of(tool.function)
