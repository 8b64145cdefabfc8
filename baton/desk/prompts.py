"""Each agent's prompt and where it comes from, found without loading the SDK."""

from pathlib import Path

from baton.agents.prompts import built_in, digest
from baton.errors import InvalidInput
from baton.files import atomic_write
from baton.records import Record
from baton.settings import Settings
from baton.settings.prompts import read_prompts


class Prompt(Record):
    """`origin` is `built-in`, `specialist`, `settings`, or a file such as `prompts/writer.md`."""

    agent: str
    origin: str
    text: str


def in_use(settings: Settings, agent: str) -> Prompt:
    if not (text := settings.prompts.get(agent)):
        return _own(settings, agent)
    from_file = read_prompts(settings.prompts_folder, settings.agents).get(agent) == text
    return Prompt(agent=agent, origin=f"prompts/{agent}.md" if from_file else "settings", text=text)


def writers_origins(settings: Settings) -> dict[str, str]:
    """By the hash that a version records."""
    known = (_own(settings, "writer"), in_use(settings, "writer"))
    return {digest(prompt.text): prompt.origin for prompt in known}


def copy(settings: Settings, agent: str) -> Path:
    """Put an agent's own prompt where it can be edited."""
    prompt, file = in_use(settings, agent), settings.prompts_folder / f"{agent}.md"
    if agent in settings.prompts:
        raise InvalidInput(
            f"The {agent}'s prompt is already replaced, in {prompt.origin}. Edit that, or remove it first."
        )
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.prompts_folder.mkdir(exist_ok=True)
    if file.exists():
        raise InvalidInput(f"{file} exists already. Edit that, or remove it first.")
    with atomic_write(file) as new:
        new.write(f"{prompt.text}\n".encode())
    return file


def _own(settings: Settings, agent: str) -> Prompt:
    if agent not in settings.agents:
        raise InvalidInput(f"There is no agent {agent[:40]!r}. The agents are: {', '.join(settings.agents)}.")
    if specialist := settings.specialists.get(agent):
        return Prompt(agent=agent, origin="specialist", text=specialist.prompt)
    return Prompt(agent=agent, origin="built-in", text=built_in(agent))
