"""The Python API: a method for each command, each taking the user who acts.

`BlockingDesk`, in facade.py, has the methods. `Desk`, here, offers each of them to asyncio.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from functools import update_wrapper, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from baton.batches.progress import Batch
from baton.desk.facade import BlockingDesk
from baton.desk.poller import POLL_SECONDS, Updates, Writing
from baton.records import Event, Turn, User
from baton.settings import Settings

__all__ = ["BlockingDesk", "Desk"]

P = ParamSpec("P")
T = TypeVar("T")


def _threaded(
    method: Callable[Concatenate[BlockingDesk, P], T],
) -> Callable[Concatenate["Desk", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(desk: "Desk", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, desk.blocking, *args, **kwargs)

    return call


def _listed(
    method: Callable[Concatenate[BlockingDesk, P], Iterator[T]],
) -> Callable[Concatenate[BlockingDesk, P], list[T]]:
    return lambda desk, /, *args, **kwargs: list(method(desk, *args, **kwargs))


def _awaited(
    method: Callable[Concatenate[BlockingDesk, User, P], Turn],
) -> Callable[Concatenate["Desk", User, P], Coroutine[Any, Any, Turn]]:
    """Submit in a thread, and wait on the event loop, as a turn can take minutes."""

    async def call(desk: "Desk", user: User, /, *args: P.args, **kwargs: P.kwargs) -> Turn:
        wait, kwargs["wait"] = kwargs.get("wait", True), False
        turn = await asyncio.to_thread(method, desk.blocking, user, *args, **kwargs)
        return await desk.wait(user, turn.id) if wait and desk.blocking._worker else turn

    update_wrapper(call, method)
    return call


class Desk:
    """The desk for asyncio. `blocking` is the same desk, to call without `await`."""

    def __init__(self, settings: Settings | None = None, *, worker: bool = True, live: bool = True) -> None:
        self.blocking = BlockingDesk(settings, worker=worker, live=live)
        self.settings = self.blocking.settings

    draft = _awaited(BlockingDesk.draft)
    chat = _awaited(BlockingDesk.chat)
    revise = _awaited(BlockingDesk.revise)
    retry = _awaited(BlockingDesk.retry)
    try_again = _awaited(BlockingDesk.try_again)
    turn_choices = _threaded(BlockingDesk.turn_choices)
    fork = _awaited(BlockingDesk.fork)
    follow_up = _awaited(BlockingDesk.follow_up)
    answer = _awaited(BlockingDesk.answer)

    identify = _threaded(BlockingDesk.identify)
    start_conversation = _threaded(BlockingDesk.start_conversation)
    latest_conversation = _threaded(BlockingDesk.latest_conversation)
    conversations = _threaded(BlockingDesk.conversations)
    batch_names = _threaded(BlockingDesk.batch_names)
    tally = _threaded(BlockingDesk.tally)
    earlier_versions = _threaded(BlockingDesk.earlier_versions)
    choices = _threaded(BlockingDesk.choices)
    follow_up_due = _threaded(BlockingDesk.follow_up_due)
    turn = _threaded(BlockingDesk.turn)
    cancel = _threaded(BlockingDesk.cancel)
    timeline = _threaded(BlockingDesk.timeline)
    submit = _threaded(BlockingDesk.submit)
    inbox = _threaded(BlockingDesk.inbox)
    show = _threaded(BlockingDesk.show)
    approve = _threaded(BlockingDesk.approve)
    reject = _threaded(BlockingDesk.reject)
    edit = _threaded(BlockingDesk.edit)
    withdraw = _threaded(BlockingDesk.withdraw)
    read = _threaded(BlockingDesk.read)
    facts = _threaded(BlockingDesk.facts)
    reopen = _threaded(BlockingDesk.reopen)
    authenticate = _threaded(BlockingDesk.authenticate)
    sign_in_code = _threaded(BlockingDesk.sign_in_code)
    sign_in = _threaded(BlockingDesk.sign_in)
    signed_in = _threaded(BlockingDesk.signed_in)
    sign_out = _threaded(BlockingDesk.sign_out)
    add_user = _threaded(BlockingDesk.add_user)
    change_user = _threaded(BlockingDesk.change_user)
    rotate_token = _threaded(BlockingDesk.rotate_token)
    disable_user = _threaded(BlockingDesk.disable_user)
    users = _threaded(BlockingDesk.users)
    forget = _threaded(BlockingDesk.forget)
    work = _threaded(BlockingDesk.work)
    resume = _threaded(BlockingDesk.resume)
    audit = _threaded(_listed(BlockingDesk.audit))
    contacts = _threaded(BlockingDesk.contacts)
    thread = _threaded(BlockingDesk.thread)
    thread_of = _threaded(BlockingDesk.thread_of)
    needs_attention = _threaded(BlockingDesk.needs_attention)
    deliveries = _threaded(BlockingDesk.deliveries)
    resolve_delivery = _threaded(BlockingDesk.resolve_delivery)
    suppress = _threaded(BlockingDesk.suppress)
    import_suppressions = _threaded(BlockingDesk.import_suppressions)
    unsuppress = _threaded(BlockingDesk.unsuppress)
    suppressions = _threaded(BlockingDesk.suppressions)
    receive = _threaded(BlockingDesk.receive)
    received = _threaded(BlockingDesk.received)
    show_received = _threaded(BlockingDesk.show_received)
    resolve_received = _threaded(BlockingDesk.resolve_received)
    pause = _threaded(BlockingDesk.pause)
    lift_pause = _threaded(BlockingDesk.lift_pause)
    paused = _threaded(BlockingDesk.paused)
    check_unsubscribe = _threaded(BlockingDesk.check_unsubscribe)
    unsubscribe = _threaded(BlockingDesk.unsubscribe)
    preview_batch = _threaded(BlockingDesk.preview_batch)
    batch_layout = _threaded(BlockingDesk.batch_layout)
    preview_sweep = _threaded(BlockingDesk.preview_sweep)
    cancel_batch = _threaded(BlockingDesk.cancel_batch)
    batches = _threaded(BlockingDesk.batches)
    show_batch = _threaded(BlockingDesk.show_batch)
    batch_rows = _threaded(BlockingDesk.batch_rows)
    reject_batch = _threaded(BlockingDesk.reject_batch)
    withdraw_batch = _threaded(BlockingDesk.withdraw_batch)
    batch = _threaded(BlockingDesk.batch)
    mend_row = _threaded(BlockingDesk.mend_row)
    continue_batch = _threaded(BlockingDesk.continue_batch)
    revise_batch = _threaded(BlockingDesk.revise_batch)
    usage = _threaded(BlockingDesk.usage)
    original_of = _threaded(BlockingDesk.original_of)
    beside_original = _threaded(BlockingDesk.beside_original)
    prune = _threaded(BlockingDesk.prune)
    backup = _threaded(BlockingDesk.backup)
    restore = _threaded(BlockingDesk.restore)
    waiting = _threaded(BlockingDesk.waiting)
    batch_lines = _threaded(_listed(BlockingDesk.batch_lines))
    notifications = _threaded(BlockingDesk.notifications)
    retry_notifications = _threaded(BlockingDesk.retry_notifications)
    remember = _threaded(BlockingDesk.remember)
    preferences = _threaded(BlockingDesk.preferences)
    delete_preference = _threaded(BlockingDesk.delete_preference)
    set_first_sender = _threaded(BlockingDesk.set_first_sender)
    doctor = _threaded(BlockingDesk.doctor)
    warm_up = _threaded(BlockingDesk.warm_up)
    close = _threaded(BlockingDesk.close)

    async def wait(self, user: User, turn: str) -> Turn:
        """The turn, once it has ended."""
        while not await asyncio.to_thread(self.blocking._has_ended, turn):
            await asyncio.sleep(POLL_SECONDS)
        return await self.turn(user, turn)

    async def turn_after(self, user: User, ref: str, *, wait: bool = True) -> Turn | None:
        """The turn in which an agent goes on from its tool's call, once that has run or was rejected."""
        turn = await asyncio.to_thread(self.blocking.turn_after, user, ref, wait=False)
        return await self.wait(user, turn.id) if turn and wait and self.blocking._worker else turn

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

    async def follow_batch(self, user: User, batch: str) -> AsyncIterator[Batch]:
        """The batch every so often, until it has ended."""
        states = self.blocking.follow_batch(user, batch)
        while state := await asyncio.to_thread(next, states, None):
            yield state

    async def watch(self, user: User, conversation: str, after: int = 0) -> AsyncGenerator[Event | Writing]:
        """Every event after that `seq`, and text as this process writes it. It never ends by itself."""
        await asyncio.to_thread(self.blocking._require_readable, user, conversation)
        arrived: asyncio.Queue[Updates] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def deliver(updates: Updates) -> None:
            loop.call_soon_threadsafe(arrived.put_nowait, updates)

        with self.blocking._poller.subscribe(conversation, after, deliver):
            while True:
                for item in await arrived.get():
                    yield item

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
