import os
import pty
import re
import select
import subprocess
import sys
import termios
import threading
import time

import pytest

from baton.errors import NotFound
from baton.fronts.cli import review_loop
from baton.persistence.tables import BatchRow, LeadRow, TurnRow
from tests.support import commands, refunds, script

QUESTION = "? help"


class Terminal:
    """`baton review` on a real pseudo-terminal."""

    def __init__(self, **env):
        self.keys, self.device = pty.openpty()
        self.unread = b""
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        environment = os.environ | {"TERM": "dumb", "COLUMNS": "200"} | env
        self.process = subprocess.Popen([*commands.BATON, "review"], env=environment, **ends)

    def type(self, keys):
        os.write(self.keys, keys.encode())

    def answer(self, keys, until=QUESTION):
        """All that is shown from these keys to the next question."""
        self.type(keys)
        while until.encode() not in self.unread:
            assert select.select([self.keys], [], [], 60)[0], self.unread.decode()
            self.unread += os.read(self.keys, 65536)
        shown, _, self.unread = self.unread.partition(until.encode())
        return shown.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)
        os.close(self.device)


@pytest.fixture
def walk(request):
    def walk(**env):
        terminal = Terminal(**env)
        request.addfinalizer(terminal.close)
        return terminal

    return walk


def statuses(desk, user, *drafts):
    return [desk.show(user, draft.ref).status for draft in drafts]


def test_a_key_decides_only_the_version_on_screen(walk, desk, user, tmp_path):
    taken, replaced, edited, first = (script.pending(desk, user) for _ in range(4))
    editor = tmp_path / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'w').write('Subject: By hand\\n\\nWould a call help?')")
    terminal = walk(VISUAL=f"{sys.executable} {editor}")

    assert f"1 of 4 · {first.ref} to {script.TO}" in terminal.answer("a")
    assert "Go to the draft before" in terminal.answer("?")
    assert statuses(desk, user, first) == ["pending"]
    terminal.answer("a", until="2 of 4")
    terminal.answer("a" * 3_000)
    assert statuses(desk, user, first, edited) == ["approved", "pending"]
    assert "a approve" not in terminal.answer("b")
    terminal.answer("s")
    assert "By hand" in (shown := terminal.answer("e"))
    assert f"2 of 4 · {edited.id}@2" in shown
    terminal.answer("r")

    newer = desk.edit(user, replaced.ref, subject="Changed meanwhile")
    assert f"{replaced.ref} was replaced by {newer.ref}" in (shown := terminal.answer("a"))
    assert "Changed meanwhile" in shown
    terminal.answer("s")
    desk.reject(user, taken.ref)
    assert "was already rejected" in terminal.answer("a")
    assert "1 approved, 1 edited, 1 rejected, 1 skipped. 1 still" in terminal.answer("q", until="waiting.")
    assert terminal.process.wait(30) == 0
    assert termios.tcgetattr(terminal.device)[3] & termios.ICANON
    assert len(script.outbox(desk)) == 1


def test_a_revision_is_written_while_the_walk_goes_on_and_four_eyes_hold(walk, open_desk, model):
    desk, release = open_desk(review={"four_eyes": True}), threading.Event()
    token = desk.add_user(desk.identify(), "ada", ["operator", "reviewer"]).token
    ada = desk.authenticate(token)
    other, own = script.pending(desk, desk.identify()), script.pending(desk, ada)
    model.fallback = lambda request: release.wait(60) and script.behave(request)
    terminal = walk(BATON_TOKEN=token, **model.environment())

    assert "someone else must approve" in (shown := terminal.answer(""))
    assert re.search(r"r reject +c revise", shown)
    assert "a approve" not in shown
    terminal.answer("c", until="What should change?")
    assert f"2 of 2 · {other.ref}" in terminal.answer("Shorter, please\n")
    terminal.answer("a", until="outbox")
    release.set()
    assert f"3 of 3 · {own.id}@2" in (shown := terminal.answer(""))
    assert "Shorter, please" in shown
    assert "1 approved, 1 sent back." in terminal.answer("\x04", until="waiting.")


def test_without_a_terminal_it_says_what_to_use():
    done = commands.run("review", stdin="a")
    assert done.returncode == 2
    assert "baton approve REF" in done.stderr


@pytest.mark.usefixtures("database")
def test_a_walk_pages_through_one_batch(desk, user, monkeypatch):
    monkeypatch.setattr(review_loop, "DRAFTS_A_PAGE", 2)
    *listed, _ = (script.pending(desk, user) for _ in range(4))
    with desk._store.write() as session:
        session.add(BatchRow(id="b1", owner_id=user.id, key="b1", name="leads.csv", options={}))
        for number, draft in enumerate(listed, 1):
            turn = session.query(TurnRow).filter_by(conversation_id=draft.conversation).one()
            session.add(LeadRow(batch_id="b1", number=number, content={}, turn=turn))
    route, met = review_loop.ReviewQueue(desk, user, "b1"), []
    while ref := route.current():
        met.append((route.position, ref))
        route.forward()
    assert met == [(f"{number} of 3", draft.ref) for number, draft in enumerate(listed[::-1], 1)]
    with pytest.raises(NotFound, match="no batch 'b2'"):
        review_loop.ReviewQueue(desk, user, "b2")


def test_a_typed_sentence_decides_nothing_and_a_double_tap_decides_one_draft(walk, desk, user):
    second, first = (script.pending(desk, user) for _ in range(2))
    terminal = walk()

    def type_slowly(keys, until):
        for key in keys:
            terminal.type(key)
            time.sleep(0.1)
        terminal.answer("", until)

    terminal.answer("")
    for sentence in ("a bit long", "really", "not a"):
        type_slowly(sentence, "Nothing was decided")
    assert statuses(desk, user, first, second) == ["pending", "pending"]
    type_slowly("aa", QUESTION)
    terminal.answer("q", until="waiting.")
    assert statuses(desk, user, first, second) == ["approved", "pending"]


def test_a_calls_argument_is_set_in_the_walk_and_its_agent_goes_on(walk, open_desk, model):
    desk = open_desk(**refunds.support())
    call = refunds.pending_call(desk, desk.identify())
    model.script(refunds.finish("It is paid."))
    terminal = walk(**refunds.environment(), **model.environment())

    assert f"{call.ref} runs issue_refund if approved" in terminal.answer("")
    terminal.answer("=", until="Nothing cancels.")
    assert f"{call.id}@2 runs" in terminal.answer("amount=5\n")
    assert "It is paid." in terminal.answer("a", until="Nothing is waiting")
    assert [made["amount"] for made in refunds.ledger()] == [5]
