"""The agents and routes of one desk: Baton's own, and those of the specialists in its settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from baton.agents import gate, remote, specialist, writer
from baton.agents.job import Job
from baton.agents.metering import HANDOFF_PREFIX
from baton.agents.roles import Role
from baton.agents.specialist import Passing
from baton.agents.writer import WritingBrief
from baton.errors import InvalidInput
from baton.handoffs.routes import ROLES, ROUTES, SHORTCUTS, Route, has_material
from baton.settings import Settings
from baton.settings.specialists import Specialist

GO_PREFIX = "go_to_"
_TOOL_NAME = re.compile(rf"(?!{HANDOFF_PREFIX}|{GO_PREFIX}|{remote.PREFIX})\w{{1,64}}", re.ASCII)


class ToWriter(Passing, WritingBrief):
    pass


class Team:
    """Making one refuses a tool that cannot work."""

    def __init__(self, settings: Settings) -> None:
        self._specialists = specialists = settings.specialists
        self.roles: dict[str, Role] = ROLES | {
            name: specialist.role(name, declared) for name, declared in specialists.items()
        }
        self.routes = [*ROUTES, *(route for name in specialists for route in self._routes_of(name))]
        self._check_tools()

    def routes_from(self, agent: str) -> list[Route]:
        return [route for route in self.routes if route.source == agent]

    def onward(self, agent: str) -> tuple[str, ...]:
        """Every agent that may come next, counting those that code passes over or puts in the way."""
        targets = [route.target for route in self.routes_from(agent)]
        targets += [SHORTCUTS[target][1] for target in targets if target in SHORTCUTS]
        targets += [name for name, one in self._specialists.items() if one.before in targets]
        return tuple(dict.fromkeys(targets))

    def _check_tools(self) -> None:
        """The single agent has every tool, so a name must mean one thing in the whole team."""
        own = {gate.TOOL, specialist.FINISH.name, *(route.tool for route in ROUTES)}
        own |= {action.name for role in ROLES.values() for action in role.actions}
        named: dict[str, object] = {}
        for agent, declared in self._specialists.items():
            for tool, action in zip(declared.tools, self.roles[agent].actions, strict=False):
                name = action.name
                if name in own or not _TOOL_NAME.fullmatch(name) or named.setdefault(name, tool) != tool:
                    raise InvalidInput(f"specialists.{agent} cannot have a tool called {name}. Rename it.")

    def _routes_of(self, name: str) -> Iterator[Route]:
        declared = self._specialists[name]
        if declared.before is None:
            tool, about = f"{GO_PREFIX}{name}", declared.description
            yield Route("triage", name, tool, about, Passing, _unheard, lambda job: job.in_chat)
        for target in dict.fromkeys(filter(None, (declared.before, *declared.routes, "triage"))):
            yield self._route(name, declared, target)

    def _route(self, name: str, declared: Specialist, target: str) -> Route:
        if target == "triage":
            back = replace(_built_in("writer", "triage"), source=name)
            return replace(back, when=lambda job: job.in_chat) if target in declared.routes else back
        if target == "researcher" != declared.before:
            return replace(_built_in("triage", "researcher"), source=name)
        if target == "writer" != declared.before:
            accept, about = partial(_to_writer, name), _built_in("triage", "writer").description
            return Route(name, target, f"{GO_PREFIX}draft", about, ToWriter, accept, _can_write)
        about = self._specialists[target].description if target in self._specialists else "Let the job go on."
        return Route(name, target, f"{GO_PREFIX}{target}", about, Passing, partial(specialist.pass_on, name))


def _built_in(source: str, target: str) -> Route:
    return next(route for route in ROUTES if (route.source, route.target) == (source, target))


async def _unheard(job: Job, _: Passing) -> None:
    """The specialist reads the operator's own words, and not triage's."""


def _can_write(job: Job) -> bool:
    return job.bound_for == "writer" or has_material(job)


async def _to_writer(name: str, job: Job, passing: ToWriter) -> None:
    if job.bound_for != "writer":
        await writer.accept(job, passing)
    await specialist.pass_on(name, job, passing)
