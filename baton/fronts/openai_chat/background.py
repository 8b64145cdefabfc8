"""The calls that a front makes for a chat's title, tags and suggestions. Code answers, and no turn starts."""

import json
from collections.abc import Mapping

from baton.evidence.sources import host_of
from baton.fronts.openai_chat.chats import header
from baton.fronts.openai_chat.protocol import CompletionRequest
from baton.text import sites_in

MODEL = "baton-tasks"
TASK_HEADERS = ("X-Baton-Task", "X-OpenWebUI-Task")
# How Open WebUI's default task prompts open and close, for versions that send no task header.
# An opening alone is not enough: "### Task:" also opens a person's message that has attachments.
TASK_PROMPTS = (
    ("### Task:", "</chat_history>"),
    ("### Task:", "</text>\n#### Output:"),
    ("### Task:", "</text>  \n#### Output:"),
    ("Your task is to reflect the speaker's likely facial expression", "```"),
    ("You have been provided with a set of responses from various models", ""),
)
MAX_READ_CHARS = 8_000


def is_task(request: CompletionRequest, headers: Mapping[str, str]) -> bool:
    prompt = request.messages[-1].text.strip()
    is_default = any(prompt.startswith(start) and prompt.endswith(end) for start, end in TASK_PROMPTS)
    return request.model == MODEL or is_default or header(headers, *TASK_HEADERS) is not None


def answer(request: CompletionRequest) -> str:
    """A title as plain text for LibreChat, or JSON with every key that Open WebUI may ask for."""
    prompt = request.messages[-1].text
    instructions, _, chat = prompt.rpartition("<chat_history>")
    host = next(filter(None, map(host_of, sites_in(chat[:MAX_READ_CHARS]))), None)
    title = f"Outreach to {host}" if host else "Baton"
    if "json" not in (instructions or chat).lower():
        return title
    return json.dumps({"title": title, "tags": ["Outreach"], "follow_ups": [], "queries": []})
