"""The Python API: a method for each command, each taking the user who acts."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import update_wrapper, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from baton.desk.chatting import Chatting
from baton.desk.working import POLL_SECONDS
from baton.records import Event, Turn, User
from baton.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class BlockingDesk(Chatting):
    """The desk for code without an event loop."""


def _threaded(
    method: Callable[Concatenate[BlockingDesk, P], T],
) -> Callable[Concatenate["Desk", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(desk: "Desk", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, desk.blocking, *args, **kwargs)

    return call


def _awaited(
    method: Callable[Concatenate[BlockingDesk, User, P], Turn],
) -> Callable[Concatenate["Desk", User, P], Coroutine[Any, Any, Turn]]:
    """A turn can take minutes, so it is waited for on the loop and not in a thread."""

    async def call(desk: "Desk", user: User, /, *args: P.args, **kwargs: P.kwargs) -> Turn:
        wait, kwargs["wait"] = kwargs.get("wait", True), False
        turn = await asyncio.to_thread(method, desk.blocking, user, *args, **kwargs)
        return await desk.wait(user, turn.id) if wait and desk.blocking._worker else turn

    update_wrapper(call, method)
    return call


class Desk:
    """The desk for asyncio. `blocking` is the same desk, to call without `await`."""

    def __init__(self, settings: Settings | None = None, *, worker: bool = True) -> None:
        self.blocking = BlockingDesk(settings, worker=worker)
        self.settings = self.blocking.settings

    draft = _awaited(BlockingDesk.draft)
    chat = _awaited(BlockingDesk.chat)
    revise = _awaited(BlockingDesk.revise)

    identify = _threaded(BlockingDesk.identify)
    start_conversation = _threaded(BlockingDesk.start_conversation)
    latest_conversation = _threaded(BlockingDesk.latest_conversation)
    turn = _threaded(BlockingDesk.turn)
    cancel = _threaded(BlockingDesk.cancel)
    timeline = _threaded(BlockingDesk.timeline)
    inbox = _threaded(BlockingDesk.inbox)
    show = _threaded(BlockingDesk.show)
    approve = _threaded(BlockingDesk.approve)
    reject = _threaded(BlockingDesk.reject)
    edit = _threaded(BlockingDesk.edit)
    withdraw = _threaded(BlockingDesk.withdraw)
    read = _threaded(BlockingDesk.read)
    facts = _threaded(BlockingDesk.facts)
    close = _threaded(BlockingDesk.close)

    async def wait(self, user: User, turn: str) -> Turn:
        """The turn, once it has ended."""
        while not await asyncio.to_thread(self.blocking._has_ended, turn):
            await asyncio.sleep(POLL_SECONDS)
        return await self.turn(user, turn)

    async def follow(self, user: User, turn: str) -> AsyncIterator[Event]:
        """The turn's events as they happen, from its message to its end."""
        seq = 0
        while True:
            for event in await asyncio.to_thread(self.blocking._events_of, user, turn, seq):
                yield event
                if event.type == "turn_end":
                    return
                seq = event.seq
            await asyncio.sleep(POLL_SECONDS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
