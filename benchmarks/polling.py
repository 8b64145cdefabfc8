"""Time a poll of a mailbox full of old mail beside an empty one: python benchmarks/polling.py

It needs Dovecot. Exits with 1 if a poll of the full one takes more than twice as long.
"""

import argparse
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from inbox import PAGE, SENDER, milliseconds
from sqlalchemy import delete

from baton import BlockingDesk, Settings
from baton.persistence.tables import StateRow

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.dovecot import Dovecot, Mailbox

TARGET, ROUNDS, YEAR = 2, 21, timedelta(days=365)
TO = "jo@northwind.example"


def fill(box: Mailbox, messages: int) -> None:
    """Add mail from between one and two years ago."""
    old = [
        {
            "msg": f"From: friend{number}@old.example\r\nSubject: Number {number}\r\n\r\nHello.\r\n",
            "date": datetime.now(UTC) - (2 - number / messages) * YEAR,
        }
        for number in range(messages)
    ]
    with box.client() as client:
        for start in range(0, messages, 1_000):
            client.multiappend("INBOX", old[start : start + 1_000])
        if client.select_folder("INBOX")[b"EXISTS"] != messages:
            sys.exit("The server does not see the old mail.")


class Reader:
    def __init__(self, box: Mailbox, desk: BlockingDesk) -> None:
        self._box, self._desk, self._user = box, desk, desk.identify()

    def first(self) -> float:
        with self._desk._store.write() as session:
            session.execute(delete(StateRow).where(StateRow.name.startswith("inbox ")))
        return self.idle()

    def idle(self) -> float:
        return milliseconds(lambda: self._poll(0))

    def reply(self) -> float:
        self._box.add(f"From: {TO}\nSubject: Re: {time.time_ns()}\n\nTell me more.\n".encode())
        return milliseconds(lambda: self._poll(1))

    def _poll(self, expected: int) -> None:
        if (found := len(self._desk.receive(self._user))) != expected:
            sys.exit(f"A poll found {found} messages, and not {expected}.")


def open_desk(box: Mailbox, home: Path) -> BlockingDesk:
    """A desk that has sent one note, to its outbox."""
    place = {"home": home / box.user, "database_url": None, "smtp_url": None, "imap_url": box.url("imaps")}
    mail = {"ca_file": box.server.ca_file}
    settings = Settings(**place, mail=mail, senders={"default": SENDER}, model="extractive", token=None)
    with BlockingDesk(settings) as desk:
        user = desk.identify()
        desk.approve(user, desk.draft(user, str(PAGE), to=TO).drafts[0].ref)
    return BlockingDesk(settings, worker=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000, help="in the full mailbox")
    parser.add_argument("--storage", choices=["mdbox", "maildir"], default="maildir", help="Dovecot's format")
    options = parser.parse_args()
    polls = {"nothing new": Reader.idle, "first poll": Reader.first, "one reply": Reader.reply}
    with Dovecot(options.storage) as server, TemporaryDirectory() as home:
        boxes = server.mailbox("empty"), server.mailbox("full")
        fill(boxes[1], options.messages)
        with open_desk(boxes[0], Path(home)) as one, open_desk(boxes[1], Path(home)) as other:
            empty, full, ratios = Reader(boxes[0], one), Reader(boxes[1], other), []
            print(f"{'':<14}{'empty':>10}{options.messages:>10,}  ratio")
            for name, poll in polls.items():
                rounds = [(poll(empty), poll(full)) for _ in range(ROUNDS)]
                before, after = map(statistics.median, zip(*rounds, strict=True))
                ratios.append(after / before)
                print(f"{name:<14}{before:7.1f} ms{after:7.1f} ms{after / before:7.2f}")
    print(f"Worst ratio {max(ratios):.2f}, target {TARGET}")
    sys.exit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()
