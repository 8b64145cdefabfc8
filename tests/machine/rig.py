"""`baton`, with a tap on each transaction of a turn and on each step that DBOS records.

It adds a line to the file `RIG_LOG` when a turn is held or let go, and when the process starts to drain.
`RIG_FAULT` is one of:

    sweep SIDE      Hold the second turn before (or after) its first write, the third at its second...
    SIGNAL STEP     Signal this process just before it commits the transaction that follows that step.
    SIGNAL start    Signal it between storing a turn and telling DBOS.
"""

import json
import os
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS
from dbos._sys_db import SystemDatabase

from baton.fronts.cli import main
from baton.persistence.store import Store
from baton.runtime.engine import Engine

fault = os.environ.get("RIG_FAULT", "").split()
trails = {}
write, record, run, start = Store.write, SystemDatabase.record_operation_result, Engine.run, Engine.start
destroy = DBOS.destroy


def report(what, turn=None):
    with Path(os.environ["RIG_LOG"]).open("a") as log:
        log.write(json.dumps({"what": what, "turn": turn, "trail": trails.get(turn)}) + "\n")


def reach(turn, point):
    if turn in trails:
        trails[turn].append(point)
        side = point.split()[0]
        writes = sum(passed.startswith(side) for passed in trails[turn])
        if fault == ["sweep", side] and writes == list(trails).index(turn):
            report("held", turn)
            threading.Event().wait()


def strike(step):
    if fault[1:] == [step]:
        number = signal.Signals[fault[0]]
        fault.clear()
        signal.raise_signal(number)


@contextmanager
def tapped_write(store):
    turn = DBOS.workflow_id
    reach(turn, "before commit")
    with write(store) as session:
        yield session
        if len(trail := trails.get(turn, [])) > 1:
            session.flush()
            strike(trail[-2].removeprefix("after "))
    reach(turn, "after commit")


def tapped_record(database, result, **options):
    turn, step = result["workflow_uuid"], result["function_name"]
    reach(turn, f"before {step}")
    record(database, result, **options)
    reach(turn, f"after {step}")


async def tapped_run(engine, turn):
    trails.setdefault(turn, [])
    try:
        return await run(engine, turn)
    finally:
        report("let go", turn)


def tapped_start(engine, turn):
    strike("start")
    start(engine, turn)


def tapped_destroy(**options):
    report("draining")
    destroy(**options)


if __name__ == "__main__":
    Store.write, SystemDatabase.record_operation_result = tapped_write, tapped_record
    Engine.run, Engine.start, DBOS.destroy = tapped_run, tapped_start, tapped_destroy
    main()
