"""1,000 jobs on two workers, one of them killed every few seconds: python benchmarks/kills.py

The model takes 200 ms a call, and the workers have the default settings. Needs TEST_POSTGRES_URL.
Exits 1 unless every row has exactly one draft.
"""

import os
import subprocess
import sys
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import rig

from baton import BlockingDesk

JOBS, CALLS_EACH, KILL_EVERY_SECONDS = 1_000, 4, 5


def worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-m", "baton", "worker"], stderr=subprocess.DEVNULL)


def run(served: rig.Rig, desk: BlockingDesk) -> int:
    user, started, kills = desk.identify(), time.monotonic(), 0
    batch = desk.batch(user, served.leads(desk.settings.home / "leads.csv", range(JOBS)), wait=False).id
    workers = [worker(), worker()]
    try:
        for victim in cycle((0, 1)):
            time.sleep(KILL_EVERY_SECONDS)
            if desk.show_batch(user, batch).ended:
                break
            workers[victim].kill()
            workers[victim].wait()
            workers[victim], kills = worker(), kills + 1
    finally:
        for process in workers:
            process.terminate()
            process.wait()

    drafts = Counter(draft.to for draft in desk.inbox(user, None))
    lost, doubled = JOBS - len(drafts), drafts.total() - len(drafts)
    logged = desk.usage(user).total.calls
    print(f"{JOBS:,} jobs, {kills} kills, {time.monotonic() - started:.0f} s")
    print(f"{drafts.total():,} drafts, {lost} lost, {doubled} doubled; {logged:,} model calls in the log")
    print(f"{served.counts()['calls'] - logged} more were under way at a kill, and were made again")
    return int(bool(lost or doubled) or logged != JOBS * CALLS_EACH)


def main() -> int:
    with rig.running(0.2) as served, rig.postgresql() as database, TemporaryDirectory() as home:
        environment = served.environment(Path(home), database)
        os.environ.clear()
        os.environ.update(environment)
        with BlockingDesk(worker=False) as desk:
            return run(served, desk)


if __name__ == "__main__":
    sys.exit(main())
