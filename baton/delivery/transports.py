"""What every transport is given and returns, and how a team's own transport or tool is called.

A team's transport is a function that takes a `Message` and returns a receipt, which is cut to one line of
500 characters. Of an exception, the receipt gives the type and line but not the text, which may hold a key.
At the timeout an `async` function is cancelled. If a plain one ends later, its result is recorded then.
"""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from baton.errors import BatonError
from baton.records import Record
from baton.text import one_line
from baton.threads import detached

MAX_RECEIPT_CHARS = 500


class Message(Record):
    """An approved version, as a transport is given it.

    `id` is a UUID that is the same at every attempt and belongs to no other version anywhere.
    `sender` is the key in the settings, and `mime` is the whole message as RFC 5322 has it.
    A `kind` that is not mail has no `mime`, and may have no `to` or `subject`: each is then empty.
    """

    id: str
    ref: str
    hash: str
    sender: str
    from_name: str
    from_address: str
    to: str
    subject: str
    body: str
    mime: bytes
    kind: str = "email"


class Outcome(Record):
    """What came of one attempt. `passing` marks a failure that a later attempt may not meet.

    `advice` is set if the fault is the sending account's, and says what to do about it.
    """

    state: Literal["sent", "queued", "failed", "uncertain", "cancelled"]
    receipt: str
    passing: bool = False
    advice: str | None = None


@dataclass(frozen=True)
class Callee:
    """What is called: the words for it in a receipt, and what its returned value means."""

    name: str
    did_nothing: str
    doubt: str
    outcome_of: Callable[[object], Outcome]


class NotSent(BatonError):
    """Raised by a transport or tool that did nothing. It is tried again later, unless `retry` is false."""

    code = "not_sent"

    def __init__(self, reason: str, *, retry: bool = True) -> None:
        super().__init__(reason)
        self.retry = retry


def start(call: Callable[[], object], seconds: float, callee: Callee) -> Future[Outcome]:
    return detached(lambda: _outcome(call, seconds, callee))


def overdue(seconds: float, callee: Callee) -> Outcome:
    return Outcome(state="uncertain", receipt=f"The {callee.name} did not return within {seconds:g} seconds.")


def _outcome(call: Callable[[], object], seconds: float, callee: Callee) -> Outcome:
    try:
        if inspect.isawaitable(returned := call()):
            return asyncio.run(_awaited(returned, seconds, callee))
        return callee.outcome_of(returned)
    except NotSent as refusal:
        receipt = _receipt(str(refusal)) or f"The {callee.name} {callee.did_nothing}."
        return Outcome(state="failed", receipt=receipt, passing=bool(refusal.retry))
    except BaseException as error:  # Even `sys.exit()` ends only this attempt.
        # Its text is left out, as it may quote a key.
        receipt = f"The {callee.name} raised {type(error).__name__}{_place(error)}. {callee.doubt}"
        return Outcome(state="uncertain", receipt=_receipt(receipt))


async def _awaited(returned: Awaitable[object], seconds: float, callee: Callee) -> Outcome:
    done, _ = await asyncio.wait([asyncio.ensure_future(returned)], timeout=seconds)
    return callee.outcome_of(done.pop().result()) if done else overdue(seconds, callee)


def _sent(receipt: object) -> Outcome:
    if isinstance(receipt, str | None):
        return Outcome(state="sent", receipt=_receipt(receipt or "") or "The transport took it.")
    # `False`, a status code or a response may as well mean a failure.
    return Outcome(state="uncertain", receipt=f"The transport returned {type(receipt).__name__}, not text.")


TRANSPORT = Callee("transport", "did not send it", "The message may have left.", _sent)


def _receipt(text: str) -> str:
    return one_line(text[: 10 * MAX_RECEIPT_CHARS])[:MAX_RECEIPT_CHARS]


def _place(error: BaseException) -> str:
    """Where in the team's own function the error was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (at for at, frame in enumerate(frames) if Path(frame.filename).parent == Path(__file__).parent)
    called = frames[max(ours) + 1 :]
    return f" at {Path(called[0].filename).name}:{called[0].lineno}" if called else ""
