"""500 replies racing 500 approved follow-ups: PYTHONPATH=. python benchmarks/reply_race.py

Two workers send to an SMTP server on loopback, and one is killed at every tenth reply.
Needs TEST_POSTGRES_URL. Exits 1 if a follow-up reached the server twice, or after its reply was stored.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rig

from baton import BlockingDesk
from tests.machine import race
from tests.support import commands
from tests.support.script import SENDER

COUNT, KILL_EVERY_REPLIES = 500, 10


def main() -> int:
    with rig.postgresql() as database, TemporaryDirectory() as home, race.TimedServer(Path(home)) as server:
        environment = rig.Rig("http://127.0.0.1:1").environment(Path(home), database) | {
            "BATON_SENDERS": json.dumps({"default": SENDER | {"daily_cap": 2 * COUNT}}),
            "BATON_SMTP_URL": server.url,
            "BATON_MAIL__CLAIM_SECONDS": "2",
        }
        os.environ.clear()
        os.environ.update(environment)
        with BlockingDesk(worker=False) as desk:
            result = race.run(desk, server, COUNT, lambda: commands.start("worker"), KILL_EVERY_REPLIES)
    print(f"{COUNT} follow-ups, {result.kills} kills: {dict(result.states)}")
    print(f"{result.arrived} arrived, {result.late} after their reply was stored, {result.doubled} doubled")
    return int(bool(result.late or result.doubled))


if __name__ == "__main__":
    sys.exit(main())
