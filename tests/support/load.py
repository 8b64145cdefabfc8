"""Many turns at once: in a batch, and in several processes.

Run as a module, it drafts from each source given, all together, once a line arrives on standard input.
"""

import json
import sys
import time

from baton import BlockingDesk
from baton.persistence import turns
from baton.persistence.tables import BatchRow
from baton.records import Request
from tests.support import commands
from tests.support.script import SENDER


def start_batch(desk, user, sources, batch="b1"):
    with desk._store.write() as session:
        session.add(BatchRow(id=batch, owner_id=user.id, key=batch, name="leads.csv", options={}))
        queued = []
        for place, source in enumerate(sources, 1):
            conversation, request = (
                turns.start_conversation(session, user),
                Request(text=source, source=source),
            )
            turn = turns.add(session, user, conversation, request, "graph", "", batch=batch, place=place)
            queued.append(turn.id)
    desk._help_out()
    return queued


def in_two_processes(sources, environment):
    """Returns the time at which both were told to begin, and how each turn ended."""
    environment = environment | {"BATON_SENDERS": json.dumps({"default": SENDER})}
    halves = sources[::2], sources[1::2]
    processes = [commands.start(*half, env=environment, module=__name__) for half in halves]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2
    began = time.time()
    for process in processes:
        print(file=process.stdin, flush=True)
    return began, [ending for process in processes for ending in commands.finish(process).stdout.split()]


if __name__ == "__main__":
    with BlockingDesk() as desk:
        user = desk.identify()
        desk._started_engine()
        input("ready\n")
        for started in [desk.draft(user, source, fresh=True, wait=False) for source in sys.argv[1:]]:
            turn = desk.wait(user, started.id)
            print(turn.error.code if turn.error else "drafted")
