"""Read one received message: what kind it is, whom it is about, and what is new in it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime

from baton.delivery.inbound import mime, opt_outs, quotes, reports
from baton.errors import InvalidInput
from baton.records import ReceivedKind, Record
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import plain

MAX_BYTES = mime.MAX_BYTES
MAX_TEXT_CHARS = 50_000
MAX_TEXT_LINES = 1_000
MAX_REFERENCES = 100

_DEFAULT_FOOTERS = [Sender.model_fields[name].default for name in ("opt_out", "opt_out_link")]
_MESSAGE_ID = re.compile(r"[^<>\s@,;\"\x00-\x1f]{1,200}@[^<>\s@,;\"\x00-\x1f]{1,200}")
_ENCLOSED_ID = re.compile(r"message-id\W{1,20}([^<>\s]{3,400})", re.IGNORECASE)
_ANSWER = re.compile(r"^\W*(?:re|aw|sv|vs|antw|odp|res|r|fwd?|wg|tr|回复|答复)\s?[:：]", re.IGNORECASE)
_AUTOMATIC_SUBJECT = re.compile(
    r"\W*(?:auto(?:matic|mated)?[ -]?(?:reply|response|svar)|out of (?:the )?office(?: auto ?reply| reply)?"
    r"|automati\w+ (?:antwort|antwoord|svar|vastaus)|abwesenheits\w+|r[ée]ponse automatique"
    r"|res(?:puesta|posta) autom[áa]tica|risposta automatica|odpowiedź automatyczna|автоматический ответ"
    r"|автоответ|自動応答|自動返信|自动回复|自动答复|自動回覆|자동 회신)\s?(?:[:：\])]|$)",
    re.IGNORECASE,
)
_AUTOMATIC_WORDS = re.compile(
    r"out of (?:the )?office|automat\w+ (?:reply|response|message)|on (?:vacation|holiday|\w* ?leave)"
    r"|(?:am|be) (?:currently )?away|(?:request|ticket|message) has been received"
    r"|abwesen|absent|ausente|assente",
    re.IGNORECASE,
)
_NO_REPLY = re.compile(r"(?:do[-_.]?not|no)[-_.]?reply", re.IGNORECASE)


class Mail(Record):
    """What a received message says of itself. Anyone can forge all of it."""

    kind: ReceivedKind
    # False for an opt-out that may be an ordinary reply, which a person must read.
    sure: bool = True
    # Whom it is about: the failed addresses of a bounce, the subject of a complaint, or else its author.
    addresses: list[str] = []
    from_address: str | None = None
    from_name: str = ""
    subject: str = ""
    date: datetime | None = None
    # Message-IDs keep their angle brackets.
    message_id: str | None = None
    # Every Message-ID that it refers to or encloses, the one that it answers first.
    references: list[str] = []
    # The new text, without quotes.
    text: str = ""
    # Whether it was too large or too deeply nested to be read whole.
    partial: bool = False


def footers(settings: Settings) -> list[str]:
    """The senders' own words on opting out, which `parse` must not take for the other side's."""
    return [line for sender in settings.senders.values() for line in (sender.opt_out, sender.opt_out_link)]


def parse(raw: bytes, footers: Iterable[str] = ()) -> Mail:
    """Read a raw message. Raises `InvalidInput` if it is no mail at all, or too broken to be read."""
    message, cut = mime.read(raw)
    try:
        body, body_cut = mime.body(message)
        text, text_cut = _start(body)
        report, references = reports.read(message, text), _references(message)
    except (ValueError, TypeError, LookupError) as error:
        raise InvalidInput("The message's MIME headers are too broken to be read.") from error
    name, author = mime.author(message)
    if report:
        said = Mail(kind=report.kind, addresses=report.addresses, text=report.text)
    else:
        said = _written(message, text, footers).model_copy(update={"addresses": [author] if author else []})
    own = next(iter(_ids(message, "Message-ID")), None)
    headers = {
        "from_address": author,
        "from_name": name,
        "subject": mime.header(message, "Subject"),
        "date": _date(message),
        "message_id": own,
        "references": [found for found in references if found != own][:MAX_REFERENCES],
    }
    return said.model_copy(update={**headers, "partial": cut or body_cut or text_cut})


def parse_pasted(text: str, footers: Iterable[str] = ()) -> Mail:
    """Read a reply that an operator pasted. It has no headers, so it is taken for a person's."""
    start, cut = _start(text)
    return _by_a_person(start, [*footers, *_DEFAULT_FOOTERS]).model_copy(update={"partial": cut})


def _start(text: str) -> tuple[str, bool]:
    lines = plain(text[:MAX_TEXT_CHARS]).replace("\xa0", " ").split("\n")
    return "\n".join(lines[:MAX_TEXT_LINES]), len(text) > MAX_TEXT_CHARS or len(lines) > MAX_TEXT_LINES


def _written(message: Message, text: str, footers: Iterable[str]) -> Mail:
    """Tell apart what no mail server wrote. Only a header or the subject makes it a machine's."""
    said = _by_a_person(text, [*footers, *_DEFAULT_FOOTERS])
    subject = mime.header(message, "Subject")
    # A mail program's unsubscribe button sends this subject, and may mark the message as automatic.
    if opt_outs.is_command(_ANSWER.sub("", subject, count=1)):
        sure = not _ANSWER.match(subject) or (said.kind == "opt_out" and (said.sure or not said.text))
        return Mail(kind="opt_out", sure=sure, text=said.text)
    if machine := _machine_kind(message, subject, said.text):
        asks = machine == "auto_reply" and opt_outs.has_request(said.text)
        return Mail(kind="opt_out" if asks else machine, sure=not asks, text=said.text)
    # The subject of an answer is mostly ours, so only a clear phrase in it counts.
    in_subject = opt_outs.has_request(subject) or (not _ANSWER.match(subject) and opt_outs.is_hinted(subject))
    if said.kind == "reply" and in_subject:
        return Mail(kind="opt_out", sure=False, text=said.text)
    return said


def _by_a_person(text: str, footers: list[str]) -> Mail:
    new = quotes.new_text(text, footers)
    certainty = opt_outs.judge(new)
    # Our footer asks for nothing more than a reply, so one without words may be meant that way.
    if not certainty and (opt_outs.is_blank(new) or quotes.answers_footer(text, footers)):
        certainty = "unsure"
    return Mail(kind="opt_out" if certainty else "reply", sure=certainty != "unsure", text=new)


def _machine_kind(message: Message, subject: str, text: str) -> ReceivedKind | None:
    submitted = mime.header(message, "Auto-Submitted").lower()
    precedence = (mime.header(message, "Precedence") or mime.header(message, "X-Precedence")).lower()
    marked = any(
        mime.header(message, name).lower() not in ("", "no") for name in ("X-Autoreply", "X-Autorespond")
    )
    if marked or submitted.startswith("auto-replied") or precedence == "auto_reply":
        return "auto_reply"
    if _AUTOMATIC_SUBJECT.match(subject):
        return "auto_reply"
    # Help desks and group addresses put these on what people write, too.
    generated = submitted.startswith(("auto-generated", "auto-notified"))
    if generated and _AUTOMATIC_WORDS.search(f"{subject}\n{text}"):
        return "auto_reply"
    answers = "In-Reply-To" in message or "References" in message or _ANSWER.match(subject)
    in_bulk = precedence in ("bulk", "junk", "list") or "List-Id" in message
    if (generated or in_bulk or _NO_REPLY.search(mime.header(message, "From"))) and not answers:
        return "other"
    return None


def _references(message: Message) -> list[str]:
    found = [*_ids(message, "In-Reply-To"), *reversed(_ids(message, "References"))]
    parts = list(message.walk())
    for part in parts[1:]:
        found += [*_ids(part, "Message-ID"), *_ids(part, "X-Original-Message-ID")]
    for part in parts:
        if part.get_content_maintype() in ("text", "multipart"):
            named = _ENCLOSED_ID.findall(mime.content(part).replace("&lt;", "<").replace("&gt;", ">"))
            found += [f"<{one}>" for one in named if _MESSAGE_ID.fullmatch(one)]
    return list(dict.fromkeys(found))


def _ids(message: Message, name: str) -> list[str]:
    words = re.split(r"[\s<>,]+", message.get(name, ""))
    return [f"<{word}>" for word in words if _MESSAGE_ID.fullmatch(word)]


def _date(message: Message) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(mime.header(message, "Date"))
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    return None
