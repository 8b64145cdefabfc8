"""Replies racing approved follow-ups, while the workers that send those are killed in turn.

benchmarks/reply_race.py runs this at full size. Times are taken outside Baton, at the SMTP server and at the
return of `receive`.
"""

import asyncio
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle

from sqlalchemy import select

from baton.delivery import message
from baton.persistence import deliveries, drafts
from baton.persistence.tables import (
    ConversationRow,
    DecisionRow,
    DeliveryRow,
    DraftRow,
    ResearchRow,
    ReviewRow,
    VersionRow,
)
from baton.records import now
from tests.support import incoming
from tests.support.mail_server import MailServer
from tests.support.script import SENDER, SUBJECT
from tests.support.server import eventually

PATIENCE = 300
REPLYING_THREADS = 4
MAIL = {"number": 1, "action": "email", "sender": "default", "hash_scheme": message.HASH_SCHEME}
MAIL |= {"sender_name": SENDER["name"], "sender_address": SENDER["address"], "subject": SUBJECT}
MAIL |= {"body": "Worth a call?", "footer": "", "claims": [], "sender_claims": [], "flags": []}


@dataclass
class Result:
    states: Counter
    kills: int
    arrived: int
    late: int
    doubled: int


class TimedServer(MailServer):
    """It is slow while the replies lag, as workers that outran them would leave nothing to race."""

    def __init__(self, folder):
        super().__init__(folder)
        self.arrivals, self.stored = [], {}

    async def handle_DATA(self, dialogue, session, envelope):
        number, until = int(re.sub(r"\D", "", envelope.rcpt_tos[0])), time.monotonic() + 1
        while len(self.stored) < number - 1 and time.monotonic() < until:
            await asyncio.sleep(0.01)
        self.arrivals.append((envelope.rcpt_tos[0], time.monotonic()))
        return await super().handle_DATA(dialogue, session, envelope)


def run(desk, server, count, start_worker, kill_every):
    """A worker is killed each time that `kill_every` more replies have been stored."""
    user, chance = desk.identify(), random.Random(0)
    notes, follow_ups = _seed(desk, user, count)
    stored, done, kills = server.stored, threading.Event(), []

    def state(version):
        with desk._store.read() as session:
            return session.scalar(select(DeliveryRow.state).filter_by(version_id=version))

    def reply(number):
        """Each comes as the workers reach its follow-up, or up to seven before."""
        cue = follow_ups[max(number - chance.randrange(8), 0)]
        eventually(lambda: state(cue) != "queued", PATIENCE)
        desk.receive(user, incoming.reply(notes[number]))
        stored[notes[number].to] = time.monotonic()

    def kill_in_turn():
        for victim in cycle((0, 1)):
            while len(stored) < kill_every * (len(kills) + 1):
                if done.wait(0.05):
                    return
            workers[victim].kill()
            kills.append(workers[victim].wait())
            workers[victim] = start_worker()

    workers, killer = [start_worker(), start_worker()], threading.Thread(target=kill_in_turn)
    killer.start()
    try:
        with ThreadPoolExecutor(REPLYING_THREADS) as pool:
            list(pool.map(reply, range(count)))
        eventually(lambda: all(one.state == "uncertain" for one in desk.deliveries(user)), PATIENCE, 0.2)
    finally:
        done.set()
        killer.join()
        for worker in workers:
            worker.kill()
            worker.wait()
    arrivals = server.arrivals
    return Result(
        states=Counter(map(state, follow_ups)),
        kills=len(kills),
        arrived=len(arrivals),
        late=sum(at > stored[to] for to, at in arrivals),
        doubled=len(arrivals) - len(dict(arrivals)),
    )


def _seed(desk, user, count):
    """Sent notes, and the ids of their approved follow-ups. Written as rows, as turns would take minutes."""
    research = ResearchRow(source="https://northwind.example/", company="Northwind", facts=[])

    def approved(session, number, note=None):
        name = f"{'f' if note else 'n'}{number}"
        session.add(ConversationRow(id=name, owner_id=user.id))
        session.flush()
        draft = DraftRow(id=name, conversation_id=name, author_id=user.id, research=research, assignment={})
        draft.newest, draft.kind = 1, "follow_up" if note else "email"
        version = VersionRow(
            draft=draft, recipient=f"person@company{number}.example", user_id=user.id, **MAIL
        )
        if note:
            draft.thread_id, draft.follows, draft.open_after = note.draft_id, note.ref, note.ref
            version.in_reply_to = version.references = deliveries.message_id(note)
        version.hash, version.review = message.digest(version), ReviewRow(status="approved", closed_at=now())
        version.decisions = [
            DecisionRow(reviewer_id=user.id, auth="os", verdict="approve", hash=version.hash)
        ]
        gone = {} if note else {"state": "sent", "claimed_at": now() - timedelta(days=4)}
        version.delivery = DeliveryRow(draft_id=name, transport="smtp", **gone)
        session.add(version)
        session.flush()
        return version

    with desk._store.write() as session:
        notes = [approved(session, number) for number in range(count)]
        follow_ups = [approved(session, number, note).id for number, note in enumerate(notes)]
        return list(map(drafts.record, notes)), follow_ups
