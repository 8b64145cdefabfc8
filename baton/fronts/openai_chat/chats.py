"""Which conversation a request belongs to, and whether it is a retry or the same words said again.

With no chat id or mark, the person's messages are compared with the last ten chats that opened alike.
A first message with no ids starts a new chat, unless the last such chat has gone no further and its turn
is running, or drafted, decided, failed or was cancelled in the last two minutes. A retry that an OpenAI
client numbers gets any such turn of the last 15 minutes.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta
from itertools import takewhile

from baton.desk import Desk, conversations
from baton.fronts import attachments, retries
from baton.fronts.openai_chat.protocol import Message
from baton.fronts.retries import Submitted
from baton.records import Control, Record, Turn, User, now
from baton.text import plain

JUST_ANSWERED = timedelta(minutes=2)
# OpenAI's clients number their retries, and wait ten minutes for a reply that was lost.
RETRY_HEADER = "X-Stainless-Retry-Count"
NUMBERED_RETRY = timedelta(minutes=15)
REPEATABLE = ("/inbox", "/show", "/facts", "/help", "/paste", "/remember", "/preferences")

CHAT_HEADERS = ("X-Baton-Chat-Id", "X-OpenWebUI-Chat-Id")
# Not X-OpenWebUI-Message-Id, which names the reply and so changes with each "regenerate".
MESSAGE_HEADERS = ("X-Baton-Message-Id", "X-OpenWebUI-User-Message-Id", "Idempotency-Key")
MAX_COMPARED = 10

# A link definition that nothing refers to: Markdown shows none of it, and clients send it back.
_MARK = "[baton-chat]: #"
_MARKED = re.compile(rf"^{re.escape(_MARK)}([0-9a-f]{{16}})\s*\Z", re.MULTILINE)


class PastMessage(Record):
    """A message that a conversation has had, and the turn that it led to."""

    text: str
    turn: str
    asked_at: datetime
    answered_at: datetime | None

    def says(self, words: str) -> bool:
        """Whether these are its words. The turn of a /revise keeps only the end of its message."""
        return words == self.text or (words.lower().startswith("/revise") and words.endswith(self.text))

    def is_recent(self, headers: Mapping[str, str]) -> bool:
        """Whether it is unanswered, or was answered so lately that a client could still be retrying."""
        window = NUMBERED_RETRY if _is_numbered(headers) else JUST_ANSWERED
        return self.answered_at is None or now() - self.answered_at < window

    def is_repeatable(self, turn: Turn) -> bool:
        """Whether the turn has ended with no draft or decision, so that running it again doubles none."""
        if self.text.startswith("/"):
            return self.text.lower().startswith(REPEATABLE)
        return turn.status == "done" and all(draft.created_at < self.asked_at for draft in turn.drafts)


async def _history(desk: Desk, user: User, conversation: str | None) -> list[PastMessage]:
    """Oldest first. A message that was tried again after a failure counts once, as its last attempt."""
    events = await desk.timeline(user, conversation) if conversation else []
    ends = {event.turn: event.created_at for event in events if event.type == "turn_end"}
    found: list[PastMessage] = []
    for event in events:
        # Code, and not the person, writes the message with which an agent goes on from its call.
        if event.type == "message" and event.turn and "resumes" not in event.data:
            text = event.data["text"]
            if found and found[-1].text == text and await _failed(desk, user, found[-1]):
                found.pop()
            found.append(
                PastMessage(
                    text=text, turn=event.turn, asked_at=event.created_at, answered_at=ends.get(event.turn)
                )
            )
    return found


async def _is_retry(desk: Desk, user: User, last: PastMessage, headers: Mapping[str, str]) -> bool:
    """Whether a request retries `last`. In doubt, only a recent draft or decision is given again."""
    if not last.is_recent(headers):
        return False
    return _is_numbered(headers) or not last.is_repeatable(await desk.turn(user, last.turn))


async def _failed(desk: Desk, user: User, exchange: PastMessage) -> bool:
    return (await desk.turn(user, exchange.turn)).status == "failed"


def _is_numbered(headers: Mapping[str, str]) -> bool:
    return headers.get(RETRY_HEADER, "0") not in ("", "0")


IsRetry = Callable[[PastMessage], Awaitable[bool]]


class ChatTurn(Record):
    """A request's turn. `mark` goes at the end of the reply, for a client that gives its chats no ids."""

    turn: Turn
    mark: str = ""


async def submit(
    desk: Desk, user: User, dialogue: list[Message], headers: Mapping[str, str], control: Control | None
) -> ChatTurn:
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
        chat = await _chat_with_key(desk, user, asked[0], key) or await _infer_chat(desk, user, asked, None)
    else:
        chat = await _infer_chat(desk, user, asked, headers)
        key = _digest(chat, position, words)
    conversation = await desk.start_conversation(user, key=_key(chat))
    submitted = await retries.submit(desk, user, words, conversation, key, control)
    # Only an id or one of Baton's replies fixes a message's place. Without, it may be a later question.
    is_fixed = message_id or marked or (chat_id and len(asked) > 1)
    if submitted.is_repeat and not is_fixed:
        had = await _history(desk, user, conversation)
        if any(one.turn == submitted.turn.id and one.is_repeatable(submitted.turn) for one in had):
            if had[-1].says(words) and had[-1].is_recent(headers):
                submitted = Submitted(turn=await desk.turn(user, had[-1].turn), is_repeat=True)
            else:
                key = _digest(key, had[-1].turn)
                submitted = await retries.submit(desk, user, words, conversation, key, control)
    return ChatTurn(turn=submitted.turn, mark="" if chat_id else f"{_MARK}{chat}")


def header(headers: Mapping[str, str], *names: str) -> str | None:
    """The first of these headers with a real value. A front may send one empty, or as a placeholder."""
    values = (headers.get(name, "").strip() for name in names)
    return next((value for value in values if value and not value.startswith("{{")), None)


async def _chat_with_key(desk: Desk, user: User, opening: str, key: str) -> str | None:
    """Of the chats that opened alike, the one that already has the message with this key."""
    if conversation := await asyncio.to_thread(
        conversations.conversation_of_message, desk.blocking, user, key
    ):
        for number in range(await _latest_number(desk, user, opening), -1, -1):
            if await _conversation(desk, user, chat := _numbered(opening, number)) == conversation:
                return chat
    return None


async def _infer_chat(desk: Desk, user: User, asked: list[str], headers: Mapping[str, str] | None) -> str:
    """The chat of a request with no chat id or mark. `headers` is None if it is known to be no retry."""

    async def is_retry(last: PastMessage) -> bool:
        return headers is not None and await _is_retry(desk, user, last, headers)

    if len(asked) > 1:
        return await _best_matching_chat(desk, user, asked, is_retry)
    return await _chat_for_opening(desk, user, asked[0], is_retry)


async def _chat_for_opening(desk: Desk, user: User, opening: str, is_retry: IsRetry) -> str:
    """A new chat, unless this retries the only message of the latest one that opened alike."""
    latest = await _latest_number(desk, user, opening)
    had = await _chat_history(desk, user, _numbered(opening, latest))
    is_same = not had or (len(had) == 1 and await is_retry(had[0]))
    return _numbered(opening, latest if is_same else latest + 1)


async def _best_matching_chat(desk: Desk, user: User, asked: list[str], is_retry: IsRetry) -> str:
    """For a client that drops the mark: of the chats that opened alike, the latest that fits best."""
    latest = await _latest_number(desk, user, asked[0])
    said = [plain(words) for words in asked]

    async def fit(chat: str) -> tuple[bool, bool, int]:
        had = await _chat_history(desk, user, chat)
        shared = len(list(takewhile(bool, map(PastMessage.says, had, said))))
        is_same = shared == len(had) == len(said) and await is_retry(had[-1])
        return is_same, shared == len(had) == len(said) - 1, shared

    chats = [_numbered(asked[0], number) for number in range(latest, -1, -1)[:MAX_COMPARED]]
    fits = {chat: await fit(chat) for chat in chats}
    return max(chats, key=fits.__getitem__)


async def _latest_number(desk: Desk, user: User, opening: str) -> int:
    """The number of the latest chat that opened alike, by exponential search: there may be thousands."""

    async def exists(number: int) -> bool:
        return await _conversation(desk, user, _numbered(opening, number)) is not None

    low, high = 0, 1
    while await exists(high):
        low, high = high, high * 2
    while (middle := (low + high) // 2) > low:
        low, high = (middle, high) if await exists(middle) else (low, middle)
    return low


async def _chat_history(desk: Desk, user: User, chat: str) -> list[PastMessage]:
    return await _history(desk, user, await _conversation(desk, user, chat))


async def _conversation(desk: Desk, user: User, chat: str) -> str | None:
    return await asyncio.to_thread(conversations.conversation_named, desk.blocking, user, _key(chat))


def _numbered(opening: str, number: int) -> str:
    """The id of one of the chats that open alike. Two copies of a request at once get the same id."""
    return _digest(opening, "chat", str(number)) if number else _digest(opening)


def _key(chat: str) -> str:
    return f"openai {chat}"


def _marked(dialogue: list[Message]) -> str | None:
    replies = (message.text for message in reversed(dialogue) if message.role == "assistant")
    return next((found[1] for found in map(_MARKED.search, replies) if found), None)


def _digest(*values: str) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
