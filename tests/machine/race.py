"""Replies racing approved follow-ups, while the workers that send those are killed in turn.

benchmarks/reply_race.py runs this at full size. Times are taken outside Baton, at the SMTP server and at the
return of `receive`.
"""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle

from baton.persistence import drafts
from baton.review import links, versions, wording
from tests.support import incoming
from tests.support.mail_server import MailServer
from tests.support.script import SHORTER
from tests.support.server import eventually
from tests.support.threads import sent

PATIENCE = 300
REPLYING_THREADS = 4


@dataclass
class Result:
    states: Counter
    kills: int
    arrived: int
    late: int
    doubled: int


class TimedServer(MailServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.arrivals = []

    async def handle_DATA(self, dialogue, session, envelope):
        self.arrivals.append((envelope.rcpt_tos[0], time.monotonic()))
        return await super().handle_DATA(dialogue, session, envelope)


def run(desk, server, count, start_worker, kill_every):
    """A worker is killed each time that `kill_every` more replies have been stored."""
    user, chance = desk.identify(), random.Random(0)
    notes = [sent(desk, user, f"person@company{number}.example") for number in range(count)]
    desk.pause(user)
    refs = [desk.approve(user, _follow_up(desk, user, note)).ref for note in notes]
    server.arrivals.clear()
    stored, done, kills = {}, threading.Event(), []

    def state(ref):
        return desk.show(user, ref).delivery.state

    def reply(number):
        """Each comes as the workers reach its follow-up, or one or two before."""
        cue = refs[max(number - chance.randrange(3), 0)]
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
    desk.lift_pause(user)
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
        states=Counter(map(state, refs)),
        kills=len(kills),
        arrived=len(arrivals),
        late=sum(at > stored[to] for to, at in arrivals),
        doubled=len(arrivals) - len(dict(arrivals)),
    )


def _follow_up(desk, user, note):
    """As a turn would leave it, without the time that a turn takes."""
    with desk._store.write() as session:
        link = links.after(session, drafts.find(session, note.ref), "follow_up")
        assignment = links.assignment(session, link, None)
        words = wording.Wording(subject=note.subject, text=SHORTER, claims=[], sender_claims=[], flags=[])
        draft = versions.start_draft(session, user, note.conversation, assignment)
        return versions.add(session, desk.settings, user, draft, assignment, words).ref
