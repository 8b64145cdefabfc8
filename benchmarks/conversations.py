"""Play operators' conversations on the model in BATON_MODEL, and print transcripts for a reader to grade.

    python benchmarks/conversations.py FOLDER > transcripts.md

FOLDER holds `conversations.json`, a list of lists of messages, and the companies' pages in `sites/HOST/`,
which are read with no look-up and no connection. Four messages are actions: "@approve" (a reviewer approves
the newest waiting draft), "@press" (the first suggestion is sent), "@new" (a new chat) and "@reply TEXT" (the
recipient of the operator's newest sent mail replies).
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from baton import BlockingDesk, Settings, Turn, User
from baton.desk.example import SENDER, reply_to
from baton.errors import BatonError
from baton.evidence.network import Network
from baton.runtime.runs import Outside


def main(folder: Path) -> None:
    conversations, sites = json.loads((folder / "conversations.json").read_text("utf-8")), folder / "sites"
    hosts = [site.name for site in sites.iterdir()]

    async def resolve(host: str) -> list[str]:
        if host.removeprefix("www.") not in hosts:
            raise OSError("Name or service not known")
        return ["127.0.0.1"]

    allowed = [*hosts, *(f"www.{host}" for host in hosts)]
    with (
        TemporaryDirectory() as home,
        BlockingDesk(
            Settings(home=home, allow_hosts=allowed, senders={"default": SENDER}), live=False
        ) as desk,
        ThreadPoolExecutor(len(conversations)) as pool,
    ):
        desk._outside = Outside(Network(resolve, lambda: httpx.MockTransport(partial(page, sites))))
        for transcript in pool.map(partial(play, desk), range(1, len(conversations) + 1), conversations):
            print(transcript, flush=True)


def page(sites: Path, request: httpx.Request) -> httpx.Response:
    name = Path(request.url.path).stem or "index"
    file = sites / request.headers["host"].removeprefix("www.") / f"{name}.html"
    status, content = (200, file.read_bytes()) if file.is_file() else (404, b"")
    return httpx.Response(
        status, headers={"content-type": "text/html; charset=utf-8"}, stream=httpx.ByteStream(content)
    )


def play(desk: BlockingDesk, number: int, messages: list[str]) -> str:
    """Each conversation has its own operator, who sees only their own drafts."""
    admin = desk.identify()
    user = desk.authenticate(desk.add_user(admin, f"operator{number}", ["operator"]).token or "")
    lines, conversation, suggestions = [f"# Conversation {number}"], desk.start_conversation(user), []
    for message in messages:
        if message == "@new":
            conversation = desk.start_conversation(user)
            lines.append("(The operator opens a new chat.)")
        elif message == "@approve":
            lines += [
                f"(A reviewer approves {desk.approve(admin, draft.ref).ref}.)"
                for draft in desk.inbox(user)[:1]
            ]
        elif message.startswith("@reply "):
            lines.append(reply(desk, user, message.removeprefix("@reply ")))
        elif message != "@press" or suggestions:
            text = suggestions[0] if message == "@press" else message
            lines.append(f"OPERATOR: {text}")
            try:
                turn = desk.chat(user, text, conversation)
            except BatonError as refusal:
                lines.append(f"BATON refuses: {refusal}")
            else:
                suggestions = turn.suggestions
                lines += [*shown(turn), stored(desk, user)]
    return "\n\n".join(lines) + "\n"


def reply(desk: BlockingDesk, user: User, text: str) -> str:
    sent = (one for one in desk.inbox(user, "approved") if one.delivery and one.delivery.state == "sent")
    if (mail := next(sent, None)) is None:
        return "(Nothing has been sent, so nobody replies.)"
    (received,) = desk.receive(desk.identify(), reply_to(mail, text))
    return f"({mail.to} replies to {mail.ref}, and Baton takes it as: {received.kind}.)\nTHEY WRITE: {text}"


def shown(turn: Turn) -> list[str]:
    cards = [
        f"[Draft {draft.ref} ({draft.kind}), to {draft.to}]\nSubject: {draft.subject}\n{draft.text}\n"
        f"[Flags: {'; '.join(flag.text for flag in draft.flags) or 'none'}]"
        for draft in turn.drafts
    ]
    buttons = [f"[Button: {command}]" for command in turn.suggestions]
    return [f"BATON ({turn.usage.calls} model calls): {turn.reply}", *cards, *buttons]


def stored(desk: BlockingDesk, user: User) -> str:
    """What is true, so that the reader can tell a false statement."""
    drafts = (
        f"{draft.ref} to {draft.to} {draft.delivery.state if draft.delivery else draft.status}"
        for draft in desk.inbox(user, None)
    )
    suppressed = [one.entry for one in desk.suppressions(user)]
    return f"(Store: {'; '.join(drafts) or 'no drafts'}. Suppressed: {suppressed})"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
