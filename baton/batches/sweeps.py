"""Doing one thing to each draft of a batch, and saying beforehand which drafts that would touch."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal, get_args

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.batches import progress
from baton.batches.progress import Batch, BatchLine, Refusal, Sweep
from baton.errors import InvalidInput, Refused
from baton.persistence import batches
from baton.persistence.store import Store
from baton.persistence.tables import GONE
from baton.records import Record, User
from baton.settings import Settings

Action = Literal["revise", "reject", "withdraw"]
# `own` leaves out the drafts that another list wrote. `unrevised` are those whose revision failed.
Scope = Literal["all", "own", "unrevised"]


class Overlap(Record):
    """Another list that has some of the same drafts. It `wrote` some of those, and the rest it took over."""

    batch: str
    name: str
    drafts: int
    wrote: int


class Reach(Record):
    """What an action on a whole batch would touch.

    Of its `drafts`, `approved` are mail that would be stopped, and `borrowed` were written by another list.
    `untouched` more are past the action's reach, such as mail that has left.
    """

    batch: Batch
    action: Action
    drafts: int
    approved: int
    borrowed: int
    untouched: int
    overlaps: list[Overlap]


def reach(store: Store, settings: Settings, user: User, batch: str, action: Action) -> Reach:
    if action not in get_args(Action):
        raise InvalidInput(f"The action must be one of: {', '.join(get_args(Action))}.")
    if action != "withdraw":
        for_reviewer(store, user, batch)
    found = progress.show(store, user, batch)
    tally: Counter[str] = Counter()
    touched: dict[int, str | None] = {}
    for line in _drafted(store, settings, user, found.id, "all"):
        if _is_within(action, line):
            touched[line.number] = line.written_by
            tally.update(approved=line.status == "approved", borrowed=line.written_by is not None)
        else:
            tally.update(untouched=1)
    with store.read() as session:
        overlaps = _overlaps(session, found.id, touched)
    counts = {name: tally[name] for name in ("approved", "borrowed", "untouched")}
    return Reach(batch=found, action=action, drafts=len(touched), overlaps=overlaps, **counts)


def _is_within(action: Action, line: BatchLine) -> bool:
    if action == "withdraw":
        return line.status not in ("rejected", "withdrawn") and line.delivery not in GONE
    return line.status == "pending"


def _overlaps(session: Session, batch: str, written_by: dict[int, str | None]) -> list[Overlap]:
    numbers: dict[tuple[str, str], list[int]] = {}
    for number, other, name in batches.also_listed(session, batch):
        if number in written_by:
            numbers.setdefault((other, name), []).append(number)
    return [
        Overlap(batch=other, name=name, drafts=len(some), wrote=sum(written_by[n] == other for n in some))
        for (other, name), some in numbers.items()
    ]


def for_each_draft(
    store: Store,
    settings: Settings,
    user: User,
    batch: str,
    scope: Scope,
    act: Callable[[Session, str, int], object],
) -> Sweep:
    """Call `act` with each ref and row number, in its own transaction, so a refusal undoes nothing else."""
    done, refused, borrowed = [], [], []
    for line in _drafted(store, settings, user, batch, scope):
        ref = line.ref or ""
        try:
            with store.write() as session:
                act(session, ref, line.number)
        except Refused as error:
            refused.append(Refusal(ref=ref, code=error.code, message=str(error)))
        else:
            done.append(ref)
            borrowed += [ref] if line.written_by else []
    return Sweep(batch=progress.show(store, user, batch), done=done, refused=refused, borrowed=borrowed)


def _drafted(store: Store, settings: Settings, user: User, batch: str, scope: Scope) -> Iterator[BatchLine]:
    if scope not in get_args(Scope):
        raise InvalidInput(f"The scope must be one of: {', '.join(get_args(Scope))}.")
    for line in progress.lines(store, settings, user, batch):
        is_wanted = {"all": True, "own": not line.written_by, "unrevised": bool(line.revision_error)}
        if line.ref and is_wanted[scope]:
            yield line


def for_reviewer(store: Store, user: User, batch: str) -> str:
    """The batch's id, if this user may decide on its drafts."""
    with store.read() as session:
        access.require(session, user, "reviewer")
        return progress.visible(session, user, batch).id
