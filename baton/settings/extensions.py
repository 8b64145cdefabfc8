"""What a team adds to Baton: its own functions, prompts and specialist agents.

`baton.toml` names code as `FILE.py:NAME` or `MODULE:NAME`. A prompt in the home folder replaces an agent's
own.
"""

import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from baton.errors import InvalidInput
from baton.records import Line
from baton.settings.sections import NeedsApproval, Prose, Section
from baton.text import explain, plain, read_utf8

MAX_PROMPT_CHARS = 20_000
_MAX_FILE_BYTES = 1_000_000

ROUTED = ("triage", "researcher", "writer")
BUILT_IN = (*ROUTED, "approver", "single")
# A route's tool, a diagram's other boxes, and Mermaid's own word.
_NOT_NAMES = ("draft", "request", "reply", "review", "end")


def load_hook(value: object, info: ValidationInfo) -> object:
    """Import what a string names, with a file found from the home folder. Other values pass unchanged."""
    if not isinstance(value, str):
        return value
    place, _, name = value.rpartition(":")
    if not (place and name.isidentifier()) or "://" in value:
        # It is not quoted, as it may be a URL with a secret in it.
        raise ValueError("it should look like FILE.py:NAME or MODULE:NAME")
    try:
        if place.endswith(".py"):
            return getattr(_module(info.data["home"] / Path(place).expanduser()), name)
        return pkgutil.resolve_name(value)
    except ValidationError as error:
        raise ValueError(f"{value} is wrong: {explain(error)}") from error
    except (Exception, SystemExit) as error:
        raise ValueError(f"{value} cannot be loaded ({type(error).__name__}: {error})") from error


@cache
def _module(file: Path) -> ModuleType:
    spec = spec_from_file_location(f"baton_home_{file.stem}", file)
    assert spec
    assert spec.loader
    # Dataclasses and postponed annotations look their module up by name.
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _name(name: str) -> str:
    """Check that a name suits a tool, a Mermaid node and an environment variable."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,29}", name):
        raise ValueError("a name is up to 30 lower-case letters, digits and _, and starts with a letter")
    return name


Name = Annotated[str, AfterValidator(_name)]
Hook = Annotated[Callable[..., Any], BeforeValidator(load_hook)]


def read_prompts(folder: Path, agents: list[str]) -> dict[str, str]:
    """Read each agent's prompt file. Any other text file is refused, as its author thinks it is used."""
    prompts = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() not in (".md", ".txt"):
            continue
        if (agent := file.name.lower().removesuffix(".md")) not in agents or agent in prompts:
            names = ", ".join(f"{agent}.md" for agent in agents)
            raise InvalidInput(f"{file} is no agent's prompt. Move it, or make it the only one of: {names}.")
        prompts[agent] = checked_prompt(read_utf8(file, _MAX_FILE_BYTES), str(file))
    return prompts


def checked_prompt(prompt: str, what: str) -> str:
    if len(prompt) > MAX_PROMPT_CHARS:
        raise InvalidInput(f"{what} is longer than {MAX_PROMPT_CHARS:,} characters. Cut it.")
    if not (prompt := plain(prompt)):
        raise InvalidInput(f"{what} is empty. Leave it out to keep the usual one.")
    return prompt


class Specialist(Section):
    """An agent of your own. It can call its tools, hand on or answer, and nothing else.

    With `before`, code sends each new job through it on the way to that agent. Without, triage may pick
    it by its `description`. `routes` are the other agents that it may hand on to. Each of `tools` is a
    function, described to the model by its name, docstring and annotations. Those that `needs_approval`
    names run only once a person has approved the call; the others run at once, and so should only read.
    """

    description: Annotated[Line, Field(min_length=1, max_length=300)]
    prompt: Annotated[Prose, Field(min_length=1, max_length=MAX_PROMPT_CHARS)]
    tools: list[Callable[..., Any]] = []
    before: Literal["researcher", "writer"] | None = None
    routes: list[str] = []
    needs_approval: NeedsApproval = {}

    @model_validator(mode="after")
    def _approves_its_own_tools(self) -> Self:
        require_among(list(self.functions), self.needs_approval, "needs_approval")
        return self

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return {getattr(tool, "__name__", ""): tool for tool in self.tools}


def _loaded_with_tools(value: object, info: ValidationInfo) -> object:
    if isinstance(value, dict) and isinstance(tools := value.get("tools"), list):
        return value | {"tools": [load_hook(tool, info) for tool in tools]}
    return load_hook(value, info)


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
