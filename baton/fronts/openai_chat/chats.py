"""Which conversation a request belongs to, and whether its message has been seen before."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping

from baton.desk import Desk
from baton.fronts import attachments, resending
from baton.fronts.openai_chat.transcript import Message
from baton.fronts.resending import Submitted
from baton.records import Control, Record, Turn, User

CHAT_HEADERS = ("X-Baton-Chat-Id", "X-OpenWebUI-Chat-Id")
# Not X-OpenWebUI-Message-Id, which names the reply and so changes with each "regenerate".
MESSAGE_HEADERS = ("X-Baton-Message-Id", "X-OpenWebUI-User-Message-Id")
REPEATABLE = ("/inbox", "/show", "/facts", "/help", "/remember", "/preferences")

# A link definition that nothing refers to: Markdown shows none of it, and clients send it back.
_MARK = "[baton-chat]: #"
_MARKED = re.compile(rf"^{re.escape(_MARK)}([0-9a-f]{{16}})\s*\Z", re.MULTILINE)


class Placed(Record):
    """`mark` goes at the end of the reply, for a client that gives its chats no ids."""

    turn: Turn
    mark: str = ""


async def place(
    desk: Desk, user: User, dialogue: list[Message], headers: Mapping[str, str], control: Control | None
) -> Placed:
    words = attachments.required_words(dialogue[-1].text)
    message_id = header(headers, *MESSAGE_HEADERS)
    position = message_id or _digest(*(message.words for message in dialogue))

    async def submit(chat: str) -> Submitted:
        conversation = await desk.start_conversation(user, key=f"openai {chat}")
        return await resending.submit(
            desk, user, words, conversation, _digest(chat, position, words), control
        )

    if chat := header(headers, *CHAT_HEADERS):
        return Placed(turn=(await submit(chat)).turn)
    chat = _marked(dialogue) or _digest(next(message.words for message in dialogue if message.role == "user"))
    submitted = await submit(chat)
    if len(dialogue) == 1 and not message_id and await _opens_another_chat(desk, user, words, submitted):
        submitted = await submit(chat := secrets.token_hex(8))
    return Placed(turn=submitted.turn, mark=f"{_MARK}{chat}")


def header(headers: Mapping[str, str], *names: str) -> str | None:
    """A front sends a placeholder that it cannot fill as it stands, or empty."""
    values = (headers.get(name, "").strip() for name in names)
    return next((value for value in values if value and not value.startswith("{{")), None)


async def _opens_another_chat(desk: Desk, user: User, words: str, submitted: Submitted) -> bool:
    """With no ids, a new chat that opens like an earlier one looks the same as "regenerate".

    It is taken as new only where that cannot make a second draft or run a decision again.
    """
    turn = submitted.turn
    if not (submitted.is_repeat and turn.ended):
        return False
    if words.startswith("/"):
        return words.lower().startswith(REPEATABLE)
    return not turn.drafts and (await desk.timeline(user, turn.conversation))[-1].turn != turn.id


def _marked(dialogue: list[Message]) -> str | None:
    replies = (message.text for message in reversed(dialogue) if message.role == "assistant")
    return next((found[1] for found in map(_MARKED.search, replies) if found), None)


def _digest(*values: str) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
