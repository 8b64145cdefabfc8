"""Processes that share one database, and what they have left in it."""

import json
from datetime import timedelta

from sqlalchemy import func, select, update

from baton.persistence.tables import ExecutorRow, VersionRow
from baton.records import now
from tests.machine.world import PATIENCE
from tests.support import commands
from tests.support.script import path
from tests.support.server import eventually

STRAIGHT = ["triage", "researcher", "writer", "approver"]


class Fleet:
    """Its own desk runs no turns, so all the work is done by real processes."""

    def __init__(self, desk, world, log):
        self.desk, self.user, self.world, self._log = desk, desk.identify(), world, log
        log.touch()

    def submit(self, job, control="handoff"):
        return self.desk.chat(self.user, self.world.request(job), control=control)

    def start(self, *arguments, fault="", **workers):
        env = {f"BATON_WORKERS__{name.upper()}": str(value) for name, value in workers.items()}
        env |= {"RIG_LOG": str(self._log), "RIG_FAULT": fault}
        return commands.start(*arguments, env=env, module="tests.machine.rig")

    def serve(self, **workers):
        process = self.start("serve", "--port", 0, "--json", **workers)
        return process, json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]

    def kill(self, process):
        process.kill()
        self.bury(process)

    def bury(self, process):
        assert commands.finish(process).returncode == -9
        self.miss_heartbeats()

    def miss_heartbeats(self):
        """Saves the wait. It holds for every process so far, so all must be dead or stopped."""
        with self.desk._store.write() as session:
            session.execute(update(ExecutorRow).values(seen_at=now() - timedelta(days=1)))

    def reports(self, what, count=1):
        """Waits for this many from the rig."""

        def enough():
            lines = map(json.loads, self._log.read_text().split("\n")[:-1])
            found = [line for line in lines if line["what"] == what]
            return len(found) >= count and found

        return eventually(enough, PATIENCE, pause=0.1)

    def now(self, turn):
        return self.desk.turn(self.user, turn.id)

    def ended(self, turn):
        eventually(lambda: self.now(turn).ended, PATIENCE, pause=0.1)
        return self.now(turn)

    def only_turn(self):
        first, *_ = self.desk.timeline(self.user, self.desk.latest_conversation(self.user))
        return self.desk.turn(self.user, first.turn)

    def count(self, table, **where):
        with self.desk._store.read() as session:
            return session.scalar(select(func.count()).select_from(table).filter_by(**where))

    def story(self, turn):
        """Its events, less what differs between two runs of one job."""
        events = self.desk.timeline(self.user, turn.conversation)
        seq = {event.step_id: event.seq for event in events}
        return [(e.seq, e.type, e.agent, e.status, seq.get(e.parent_step_id), sorted(e.data)) for e in events]

    def assert_done_once(self, turn, endings=1):
        turn, story = self.ended(turn), self.story(turn)
        assert (turn.status, turn.error, turn.usage.calls) == ("done", None, 4)
        assert turn.path == path(turn.control, *STRAIGHT)
        assert [(draft.version, draft.status) for draft in turn.drafts] == [(1, "pending")]
        # Every job writes to the same address.
        assert {flag.kind for flag in turn.drafts[0].flags} <= {"other_draft"}
        assert self.count(VersionRow, turn_id=turn.id) == 1
        assert [seq for seq, *_ in story] == list(range(1, len(story) + 1))
        kinds = [kind for _, kind, *_ in story]
        assert (kinds.count("human_approval"), kinds.count("turn_end"), kinds[-1]) == (1, endings, "turn_end")
