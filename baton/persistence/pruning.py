"""Dropping what is no longer needed, in transactions short enough for workers to go on."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import URL, Text, cast, delete, func, select, tuple_
from sqlalchemy.orm import undefer

from baton.persistence import state
from baton.persistence.store import Store
from baton.persistence.tables import (
    DraftRow,
    EventRow,
    ExecutorRow,
    NotificationRow,
    PaceRow,
    PageRow,
    ReceivedRow,
    ReviewRow,
    VersionRow,
)
from baton.records import Record, now

CHUNK = 200
DEAD_FOR = timedelta(days=1)
# An event may be committed some time after its stamp, or stamped by a clock that is behind.
LATE_EVENTS = timedelta(hours=1)
REWRITE_FOR_SHARE = 0.02
BUSY_SECONDS = 1


class Dropped(Record):
    count: int = 0
    bytes: int = 0

    def __add__(self, other: "Dropped") -> "Dropped":
        return Dropped(count=self.count + other.count, bytes=self.bytes + other.bytes)


def pages(store: Store, before: datetime, dry_run: bool) -> Iterator[Dropped]:
    """Drop pages fetched before that time, a chunk at a time."""
    old = select(PageRow.id, func.length(cast(PageRow.content, Text))).where(PageRow.fetched_at <= before)
    last = 0
    while True:
        with store.read() as session:
            rows = session.execute(old.where(PageRow.id > last).order_by(PageRow.id).limit(CHUNK)).all()
        if not rows:
            return
        ids, sizes = zip(*rows, strict=True)
        if not dry_run:
            with store.write() as session:
                session.execute(delete(PageRow).where(PageRow.id.in_(ids)))
        last = ids[-1]
        yield Dropped(count=len(ids), bytes=sum(sizes))


def inputs(store: Store, before: datetime, dry_run: bool) -> Iterator[Dropped]:
    """Drop what each model was shown. A mark in the store saves reading what an earlier run cleared."""
    with store.read() as session:
        cleared = datetime.fromtimestamp(state.get(session, "pruned").get("inputs_before", 0), UTC)
    order = (EventRow.created_at, EventRow.conversation_id, EventRow.seq)
    calls = select(EventRow).filter_by(type="llm_call").where(EventRow.created_at <= before)
    calls = calls.options(undefer(EventRow.detail)).order_by(*order).limit(CHUNK)
    last = (cleared, "", 0)
    while True:
        with store.read() if dry_run else store.write() as session:
            query = calls.where(EventRow.created_at >= last[0], tuple_(*order) > last)
            # Only `forget` locks an event, and it blanks the input too.
            rows = session.scalars(query if dry_run else query.with_for_update(skip_locked=True)).all()
            if not rows:
                break
            last = (rows[-1].created_at, rows[-1].conversation_id, rows[-1].seq)
            holding = [row for row in rows if "input" in row.detail]
            size = sum(len(row.detail["input"].encode(errors="replace")) for row in holding)
            for row in [] if dry_run else holding:
                row.detail = {key: value for key, value in row.detail.items() if key != "input"}
        yield Dropped(count=len(holding), bytes=size)
    if not dry_run:
        with store.write() as session:
            state.lock(session, "pruned").value = {
                "inputs_before": max(cleared, before - LATE_EVENTS).timestamp()
            }


def received(store: Store, before: datetime, dry_run: bool) -> Iterator[Dropped]:
    """Drop the text of old mail, unless it is unread or a draft in its thread waits for review.

    The row stays, since contacts are worked out from it and it keeps the mail from being taken in again.
    """
    waiting = select(VersionRow.recipient).join(VersionRow.review).join(VersionRow.draft)
    waiting = waiting.where(ReviewRow.status == "pending", DraftRow.thread_id.is_not(None))
    old = select(ReceivedRow).where(
        ReceivedRow.received_at <= before, ReceivedRow.text != "", ~ReceivedRow.holds_mail
    )
    old = old.where(~waiting.where(VersionRow.recipient == ReceivedRow.contact).exists())
    last = 0
    while True:
        with store.read() if dry_run else store.write_alone() as session:
            rows = session.scalars(
                old.where(ReceivedRow.id > last).order_by(ReceivedRow.id).limit(CHUNK)
            ).all()
            if not rows:
                return
            last, size = rows[-1].id, sum(len(row.text.encode()) for row in rows)
            for row in [] if dry_run else rows:
                row.text, row.note = "", "Its text was pruned."
        yield Dropped(count=len(rows), bytes=size)


def executors(store: Store, dry_run: bool) -> int:
    """Drop long-dead processes, and the rate limits of sites that nobody has read since."""
    dead = ExecutorRow.seen_at < now() - DEAD_FOR
    with store.write() as session:
        count = session.scalars(select(func.count()).where(dead)).one()
        if not dry_run:
            session.execute(delete(ExecutorRow).where(dead))
            session.execute(delete(PaceRow).where(PaceRow.free_at < (now() - DEAD_FOR).timestamp()))
    return count


def notifications(store: Store, webhooks: Collection[str], before: datetime, dry_run: bool) -> int:
    """Drop notifications that are finished, or whose webhook is gone."""
    orphaned = NotificationRow.webhook.not_in(webhooks) & (NotificationRow.due_at < now() - DEAD_FOR)
    # While its review is open, a reminder's row is what prevents a second one.
    needed = (NotificationRow.type == "review.expiring") & (ReviewRow.status == "pending")
    old = (
        select(NotificationRow.id)
        .join(ReviewRow, ReviewRow.version_id == NotificationRow.version_id)
        .where(NotificationRow.created_at <= before, ~needed)
    )
    done = NotificationRow.due_at.is_(None) | orphaned
    with store.read() as session:
        ids = session.scalars(old.where(done)).all()
    for start in [] if dry_run else range(0, len(ids), CHUNK):
        with store.write() as session:
            session.execute(
                delete(NotificationRow).where(NotificationRow.id.in_(ids[start : start + CHUNK]), done)
            )
    return len(ids)


def size_on_disk(url: URL) -> int:
    """The bytes of a SQLite file and its write-ahead log."""
    files = (Path(f"{url.database}{suffix}") for suffix in ("", "-wal"))
    return sum(file.stat().st_size for file in files if file.exists())


def give_back(url: URL, dropped_bytes: int, *, always: bool) -> None:
    """Shrink a SQLite file. That rewrites all of it, so a small gain is left for new rows to use."""
    # If another process is in the way, the free pages are still there for the next run to find.
    with (
        closing(sqlite3.connect(str(url.database), BUSY_SECONDS)) as file,
        suppress(sqlite3.OperationalError),
    ):
        (free,) = file.execute("PRAGMA freelist_count").fetchone()
        (page_bytes,) = file.execute("PRAGMA page_size").fetchone()
        gain = max(dropped_bytes, free * page_bytes)
        if gain > (0 if always else REWRITE_FOR_SHARE * size_on_disk(url)):
            file.execute("VACUUM")
        file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
