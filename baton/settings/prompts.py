"""Prompts in the home folder, each of which replaces an agent's own."""

from pathlib import Path

from baton.errors import InvalidInput
from baton.text import plain, read_utf8

MAX_PROMPT_CHARS = 20_000
_MAX_FILE_BYTES = 1_000_000


def read_prompts(folder: Path, agents: list[str]) -> dict[str, str]:
    """A text file that is no agent's is refused: its author would believe it to be in use."""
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
