"""The invented sender and companies that the demo works with."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from email import message_from_bytes
from email.message import EmailMessage
from email.utils import make_msgid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from baton.desk import BlockingDesk
from baton.records import Draft, User

_PACKAGE = Path(__file__).parents[1]
# A wheel carries a copy of the checkout's examples/site.
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent / "examples" / "site"

RECIPIENT = "hello@northwind.example"
SENDER: dict[str, str | list[str]] = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds LS1 4AP, United Kingdom",
    "serves": "Companies that run their own vans or lorries.",
    "problems": ["Vehicles come back empty.", "Dispatchers plan each morning's routes by hand."],
    "objections": ["Do we need new hardware? Waymark runs on the phones that drivers already carry."],
}
# No page and no profile says this, so the edit that adds it is flagged.
UNSUPPORTED = "Most hauliers save 27% on fuel."
REPLY = "Thanks for the reminder. We do run back empty quite often. What does it cost?"
PRICE = "It costs £40 a month for each vehicle."


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def site() -> Iterator[str]:
    """Serve the example companies on loopback, and give their common URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(SITE))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def populate(desk: BlockingDesk, user: User, url: str) -> None:
    """Run real jobs on the example companies, and leave their drafts at different stages."""

    def ask(company: str) -> str:
        request = f"Look at {url}/{company}/ and draft a note to hello@{company}.example"
        return desk.chat(user, request).drafts[0].ref

    note = desk.approve(user, ask("tidewell"), "Accurate and brief.")
    follow_up = desk.approve(user, desk.follow_up(user, str(note.to)).drafts[0].ref)
    desk.receive(user, reply_to(follow_up))
    desk.answer(user, str(note.to), note=PRICE)
    desk.revise(user, ask("larkspur"), "Make it warmer and use another fact")
    longer = desk.revise(user, ask("northwind"), "Add another fact").drafts[0]
    opening, closing = longer.text.rsplit("\n\n", 1)
    desk.edit(user, longer.ref, body=f"{opening} {UNSUPPORTED}\n\n{closing}")


def reply_to(sent: Draft, text: str = REPLY) -> bytes:
    """The recipient's reply to mail that went to the outbox folder."""
    assert sent.delivery
    ours = message_from_bytes(Path(sent.delivery.receipt or "").read_bytes())
    reply = EmailMessage()
    reply["From"], reply["To"], reply["Subject"] = sent.to, sent.from_header, f"Re: {sent.subject}"
    reply["Message-ID"], reply["In-Reply-To"] = make_msgid(domain="mail.example"), ours["Message-ID"]
    reply.set_content(text)
    return reply.as_bytes()
