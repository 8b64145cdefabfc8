"""A team's own agents, and the checks that their routes lead somewhere."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from baton.records import Line
from baton.settings.hooks import loaded
from baton.settings.prompts import MAX_PROMPT_CHARS
from baton.settings.sections import Prose, Section

ROUTED = ("triage", "researcher", "writer")
BUILT_IN = (*ROUTED, "approver", "single")
# A route's tool, a diagram's other boxes, and Mermaid's own word.
_NOT_NAMES = ("draft", "request", "reply", "review", "end")


class Specialist(Section):
    """An agent of your own. It can look things up, hand on or answer, and nothing else.

    With `before`, code sends each new job through it on the way to that agent. Without, triage may pick
    it by its `description`. `routes` are the other agents that it may hand on to. Each of `tools` is a
    function, described to the model by its name, docstring and annotations.
    """

    description: Annotated[Line, Field(min_length=1, max_length=300)]
    prompt: Annotated[Prose, Field(min_length=1, max_length=MAX_PROMPT_CHARS)]
    tools: list[Callable[..., Any]] = []
    before: Literal["researcher", "writer"] | None = None
    routes: list[str] = []


def _loaded_with_tools(value: object, info: ValidationInfo) -> object:
    if isinstance(value, dict) and isinstance(tools := value.get("tools"), list):
        return value | {"tools": [loaded(tool, info) for tool in tools]}
    return loaded(value, info)


Declared = Annotated[Specialist, BeforeValidator(_loaded_with_tools)]


def check_routes(specialists: Mapping[str, Specialist]) -> None:
    for name, specialist in specialists.items():
        if name in (*BUILT_IN, *_NOT_NAMES):
            raise ValueError(f"specialists.{name}: that name is Baton's own, so choose another")
        # One that stands before an agent needs the job that was on its way there, so no route leads to it.
        others = [other for other, one in specialists.items() if other != name and not one.before]
        require_among([*ROUTED, *others], specialist.routes, f"specialists.{name}.routes")


def require_among(agents: list[str], named: Iterable[str], setting: str) -> None:
    if unknown := [name for name in named if name not in agents]:
        raise ValueError(f"{setting} names {unknown[0][:40]!r}, which is none of: {', '.join(agents)}")
