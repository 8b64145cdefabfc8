"""Which conversation a request belongs to, and whether its message has been seen before."""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from itertools import takewhile

from baton.desk import Desk, keys
from baton.fronts import attachments, resending
from baton.fronts.openai_chat import repeats
from baton.fronts.openai_chat.repeats import Exchange
from baton.fronts.openai_chat.transcript import Message
from baton.fronts.resending import Submitted
from baton.records import Control, Record, Turn, User
from baton.text import plain

CHAT_HEADERS = ("X-Baton-Chat-Id", "X-OpenWebUI-Chat-Id")
# Not X-OpenWebUI-Message-Id, which names the reply and so changes with each "regenerate".
MESSAGE_HEADERS = ("X-Baton-Message-Id", "X-OpenWebUI-User-Message-Id", "Idempotency-Key")
MAX_COMPARED = 10

IsRetry = Callable[[Exchange], Awaitable[bool]]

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
    asked = [message.words for message in dialogue if message.role == "user"]
    message_id, chat_id, marked = (
        header(headers, *MESSAGE_HEADERS),
        header(headers, *CHAT_HEADERS),
        _marked(dialogue),
    )
    position = message_id or _digest(*(message.words for message in dialogue))
    if chat := chat_id or marked:
        key = _digest(chat, position, words)
    elif message_id:
        # The key leaves out the chat's number, so that a retry is known before its chat is.
        key = _digest(_digest(asked[0]), message_id, words)
        chat = await _holding(desk, user, asked[0], key) or await _unnamed(desk, user, asked, None)
    else:
        chat = await _unnamed(desk, user, asked, headers)
        key = _digest(chat, position, words)
    conversation = await desk.start_conversation(user, key=_key(chat))
    submitted = await resending.submit(desk, user, words, conversation, key, control)
    # Only an id or one of Baton's replies fixes a message's place. Without, it may be a later question.
    is_fixed = message_id or marked or (chat_id and len(asked) > 1)
    if submitted.is_repeat and not is_fixed:
        had = await repeats.exchanges(desk, user, conversation)
        if any(one.turn == submitted.turn.id and one.is_repeatable(submitted.turn) for one in had):
            if had[-1].says(words) and had[-1].is_recent(headers):
                submitted = Submitted(turn=await desk.turn(user, had[-1].turn), is_repeat=True)
            else:
                key = _digest(key, had[-1].turn)
                submitted = await resending.submit(desk, user, words, conversation, key, control)
    return Placed(turn=submitted.turn, mark="" if chat_id else f"{_MARK}{chat}")


def header(headers: Mapping[str, str], *names: str) -> str | None:
    """A front sends a placeholder that it cannot fill as it stands, or empty."""
    values = (headers.get(name, "").strip() for name in names)
    return next((value for value in values if value and not value.startswith("{{")), None)


async def _holding(desk: Desk, user: User, opening: str, key: str) -> str | None:
    """Of the chats that opened alike, the one that already has the message with this key."""
    if conversation := await asyncio.to_thread(keys.conversation_of_message, desk.blocking, user, key):
        for number in range(await _latest_number(desk, user, opening), -1, -1):
            if await _conversation(desk, user, chat := _numbered(opening, number)) == conversation:
                return chat
    return None


async def _unnamed(desk: Desk, user: User, asked: list[str], headers: Mapping[str, str] | None) -> str:
    """The chat of a request with no chat id or mark. `headers` is None if it is known to be no retry."""

    async def is_retry(last: Exchange) -> bool:
        return headers is not None and await repeats.is_retry(desk, user, last, headers)

    if len(asked) > 1:
        return await _continued(desk, user, asked, is_retry)
    return await _opened(desk, user, asked[0], is_retry)


async def _opened(desk: Desk, user: User, opening: str, is_retry: IsRetry) -> str:
    """A new chat, unless this retries the only message of the latest one that opened alike."""
    latest = await _latest_number(desk, user, opening)
    had = await _exchanges(desk, user, _numbered(opening, latest))
    is_same = not had or (len(had) == 1 and await is_retry(had[0]))
    return _numbered(opening, latest if is_same else latest + 1)


async def _continued(desk: Desk, user: User, asked: list[str], is_retry: IsRetry) -> str:
    """For a client that drops the mark: of the chats that opened alike, the latest that fits best."""
    latest = await _latest_number(desk, user, asked[0])
    said = [plain(words) for words in asked]

    async def fit(chat: str) -> tuple[bool, bool, int]:
        had = await _exchanges(desk, user, chat)
        shared = len(list(takewhile(bool, map(Exchange.says, had, said))))
        is_same = shared == len(had) == len(said) and await is_retry(had[-1])
        return is_same, shared == len(had) == len(said) - 1, shared

    chats = [_numbered(asked[0], number) for number in range(latest, -1, -1)[:MAX_COMPARED]]
    fits = {chat: await fit(chat) for chat in chats}
    return max(chats, key=fits.__getitem__)


async def _latest_number(desk: Desk, user: User, opening: str) -> int:
    """Found by doubling and then halving, as a script may open thousands of chats with one question."""

    async def exists(number: int) -> bool:
        return await _conversation(desk, user, _numbered(opening, number)) is not None

    low, high = 0, 1
    while await exists(high):
        low, high = high, high * 2
    while (middle := (low + high) // 2) > low:
        low, high = (middle, high) if await exists(middle) else (low, middle)
    return low


async def _exchanges(desk: Desk, user: User, chat: str) -> list[Exchange]:
    return await repeats.exchanges(desk, user, await _conversation(desk, user, chat))


async def _conversation(desk: Desk, user: User, chat: str) -> str | None:
    return await asyncio.to_thread(keys.conversation_named, desk.blocking, user, _key(chat))


def _numbered(opening: str, number: int) -> str:
    """Chats that open alike are numbered, so that two copies of a request at once name the same chat."""
    return _digest(opening, "chat", str(number)) if number else _digest(opening)


def _key(chat: str) -> str:
    return f"openai {chat}"


def _marked(dialogue: list[Message]) -> str | None:
    replies = (message.text for message in reversed(dialogue) if message.role == "assistant")
    return next((found[1] for found in map(_MARKED.search, replies) if found), None)


def _digest(*values: str) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
