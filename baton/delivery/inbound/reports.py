"""What mail servers send back: bounces, delay notices and complaints."""

import re
from contextlib import suppress
from email import message_from_string
from email.message import Message
from typing import NamedTuple

from baton.delivery.inbound import mime
from baton.records import ReceivedKind
from baton.text import addresses_in

MAX_ADDRESSES = 100
_MAX_NOTICE_CHARS = 10_000


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_DAEMON = _any(r"mail(?:er)?[-_. ]?daemon", r"mail delivery (?:sub)?system", r"^<?>?$")
_POSTMASTER = _any(r"post_?master", r"mail.?admin", r"^<?bounces?@")
_NOTICE_SUBJECT = _any(
    r"^\W*(?:undeliver|non.?deliver|returned mail|failure (?:notice|delivery)|mail system error)",
    r"^\W*(?:(?:e?-?mail|message) )?(?:delivery (?:status|fail|has failed|error|report|notif|problem))",
    r"^\W*(?:(?:e?-?mail|message) (?:fail|not delivered|could not be|rejected)|delayed mail)",
    r"^\W*warning: (?:message|could not send)",
    r"^\W*(?:unzustellbar|non remis|non recapitabile|no se puede entregar|onbestelbaar)",
    r"^メール(?:送信)?エラー",
)
_STATUS = _any(r"\b[45]\.\d\.\d{1,3}\b|(?:^|[:<] ?)[45][2-7]\d[ :-]")
_FAILURE = _any(
    _STATUS.pattern,
    r"undeliver|(?:not|n't|unable to|able to) (?:\w+ ){0,2}(?:deliver|reach)|deliver\w* (?:\w+ ){0,5}fail",
)
_COPY = _any(
    r"^\W*(?:this is a copy of|below (?:this line )?is a copy|enclosed is a copy|included is a copy)",
    r"^\W*(?:the )?(?:original|returned|unsent) (?:message|mail)(?: headers?| follows| info)?\W*$",
    r"^\W*(?:message (?:text|headers?) follows?|the header of the original)",
    r"^[ >]*(?:received|return-path|dkim-signature): ",
)
_STILL_TRYING = _any(
    r"warning (?:message )?only|only a (?:temporary|warning)|not yet been delivered|has been delayed",
    r"will (?:be retried|retry|keep trying|continue (?:to try|trying))|attempts will continue",
    r"not need to re-?send|^\W*(?:delayed mail|delivery delayed|warning: )|notification\W+delay",
)
_GAVE_UP = _any(r"permanent (?:error|failure|fatal)|failed permanently|given up|giving up")
_DEAD_STATUS = _any(r"(?<![\d.])5\.1\.(?:1|2|6|10)(?!\.?\d)")
_WHO = r"(?:user|recipient|mailbox|address|account|addressee|alias|local.part)s?"
_DEAD = _any(
    rf"(?:unknown|invalid|no such|non-?existent|no valid|not a valid|illegal) (?:\w+ ){{0,2}}{_WHO}",
    rf"{_WHO}\b[^\n]{{0,80}}?(?:unknown|not (?:be )?found|n.t (?:be )?found|(?:not|n.t) exist|not listed)",
    rf"{_WHO} (?:is )?(?:invalid|not known)|no mailbox here|n.t have an? \S+ account|unroute?able address",
    r"(?:host|domain)(?: name)? (?:\S+ )?(?:unknown|not found|does not exist|couldn.t be found)",
    r"(?:unknown|no such) (?:host|domain)|nxdomain|null mx|n.t find any host|recipientnotfound",
    r"5\.4\.1 recipient address rejected: access denied",
)
# These say nothing of the address, whatever status comes with them.
_OTHER_CAUSE = _any(
    r"quota|(?:box|folder|disk) (?:is )?full|too (?:large|big)|\bspam\b|blocked|(?:black|block) ?list",
    r"sender (?:address|domain|verif|reject|unknown)|(?:domain of|unknown|invalid) sender|from address",
    r"client host|helo command|reverse dns|\bptr\b|\b(?:spf|dkim|dmarc)\b|relay(?:ing)? (?:access )?denied",
    r"(?<![\d.])5\.(?:7\.\d+|2\.[23]|1\.[78])(?!\.?\d)|try again later",
)
_OUTLOOK_COMPLAINT = "complaint about message from"
_REPORT_PARTS = ("message/delivery-status", "message/global-delivery-status")


class Report(NamedTuple):
    kind: ReceivedKind
    addresses: list[str]
    text: str


def read(message: Message, text: str) -> Report | None:
    """The report that the message is, or None. One that a person quotes or attaches does not count."""
    parts = {part.get_content_type(): part for part in reversed(list(mime.own_parts(message)))}
    notice = _COPY.split(text[:_MAX_NOTICE_CHARS], maxsplit=1)[0].strip()
    if complaint := _complaint(message, parts, notice):
        return complaint
    if "message/disposition-notification" in parts:
        return Report("other", [], notice)
    status = next((parts[name] for name in _REPORT_PARTS if name in parts), None)
    if status is None and not _is_notice(message, notice):
        return None
    # Some servers put the fields of a report in plain text.
    fields = _fields(status) if status is not None else text[:_MAX_NOTICE_CHARS]
    found = _by_fields(fields, notice) or _by_words(message, notice)
    # One message has one kind, so an address whose mailbox is only full is not listed among dead ones.
    for kind in ("dead_address", "bounce", "delay"):
        if kind in found:
            return Report(kind, list(dict.fromkeys(found[kind]))[:MAX_ADDRESSES], notice)
    return Report("other", [], notice)


def may_be_one(headers: Message) -> bool:
    """Whether only the body can tell if it is a report, and about which message."""
    author, subject = mime.header(headers, "From"), mime.header(headers, "Subject")
    return bool(
        headers.get_content_type() == "multipart/report"
        or "X-Failed-Recipients" in headers
        or _DAEMON.search(author)
        or _POSTMASTER.search(author)
        or _NOTICE_SUBJECT.search(subject)
        or subject.lower().startswith(_OUTLOOK_COMPLAINT)
    )


def _complaint(message: Message, parts: dict[str, Message], notice: str) -> Report | None:
    enclosed = parts.get("message/rfc822", parts.get("text/rfc822-headers", Message()))
    original = next(iter(mime.inside(enclosed)), None) or message_from_string(mime.content(enclosed))
    # Outlook.com sends only the message that was reported, with this header added.
    named = str(original.get("X-HmXmrOriginalRecipient", ""))
    if "message/feedback-report" in parts:
        fields = _fields(parts["message/feedback-report"])
        if _field(fields, "Feedback-Type").lower() in ("auth-failure", "not-spam"):
            return Report("other", [], notice)
        named = _field(fields, "Original-Rcpt-To") or _field(fields, "Removal-Recipient")
    elif not mime.header(message, "Subject").lower().startswith(_OUTLOOK_COMPLAINT):
        return None
    return Report("complaint", addresses_in(named or str(original.get("To", "")))[:MAX_ADDRESSES], notice)


def _is_notice(message: Message, notice: str) -> bool:
    """Whether a server wrote it. It takes two signs, as a person may write from postmaster@ too."""
    author, subject = mime.header(message, "From"), mime.header(message, "Subject")
    titled = bool(_NOTICE_SUBJECT.search(subject))
    failed = bool(_FAILURE.search(notice) or _DEAD.search(notice))
    if "X-Failed-Recipients" in message or (_DAEMON.search(author) and (author or titled or failed)):
        return True
    if _POSTMASTER.search(author):
        return titled or (failed and not subject.lower().startswith("re:"))
    automatic = mime.header(message, "Return-Path") == "<>" or "Auto-Submitted" in message
    return titled and (automatic or bool(_STATUS.search(notice)) or (failed and "reply" in author.lower()))


def _fields(report: Message) -> str:
    blocks = mime.inside(report) or [report]
    written = (
        "".join(f"{name}: {value}\n" for name, value in block.items()) + mime.content(block)
        for block in blocks
    )
    return "\n\n".join(written).replace("\r\n", "\n")


def _field(block: str, name: str) -> str:
    found = re.search(rf"^{name} ?:(.*(?:\n[ \t].*)*)", block, re.IGNORECASE | re.MULTILINE)
    return " ".join(found[1][:2_000].split()) if found else ""


def _by_fields(fields: str, notice: str) -> dict[ReceivedKind, list[str]]:
    """Each recipient of a delivery status notification (RFC 3464), under what became of it."""
    found: dict[ReceivedKind, list[str]] = {}
    blocks = [block for block in fields.split("\n\n") if _field(block, "Action")][:MAX_ADDRESSES]
    for block in blocks:
        action, said = _field(block, "Action").lower(), _field(block, "Diagnostic-Code")
        status = _field(block, "Status")
        named = addresses_in(f"{_field(block, 'Original-Recipient')} {_field(block, 'Final-Recipient')}")
        if action.startswith(("fail", "expired")):
            # The notice may be about another recipient, and its general advice names every cause.
            vague = len(blocks) == 1 and len(said.split()) < 4 and not _DEAD_STATUS.search(status)
            cause = f"{status} {said} {notice if vague else ''}"
            kind: ReceivedKind = "dead_address" if _is_dead(cause) and status[:1] != "4" else "bounce"
        else:
            kind = "delay" if action.startswith("delay") else "other"
        found.setdefault(kind, []).extend(named or (addresses_in(notice)[:1] if len(blocks) == 1 else []))
    return found


def _by_words(message: Message, notice: str) -> dict[ReceivedKind, list[str]]:
    failed = addresses_in(mime.header(message, "X-Failed-Recipients")) or _failed_addresses(message, notice)
    whole = f"{mime.header(message, 'Subject')}\n{notice}"
    if _STILL_TRYING.search(whole) and not _GAVE_UP.search(whole):
        return {"delay": failed}
    if len(failed) < 2:
        return {"dead_address" if _is_dead(whole) else "bounce": failed}
    found: dict[ReceivedKind, list[str]] = {}
    starts = sorted((max(notice.lower().find(address), 0), address) for address in failed[:MAX_ADDRESSES])
    for (start, address), (end, _) in zip(starts, [*starts[1:], (len(notice), "")], strict=True):
        found.setdefault("dead_address" if _is_dead(notice[start:end]) else "bounce", []).append(address)
    return found


def _failed_addresses(message: Message, notice: str) -> list[str]:
    from flufl.bounce import all_failures

    # Given only the notice, so that it finds no address in the copy of our message.
    bare = Message()
    for name in ("From", "Subject", "X-Mailer"):
        bare[name] = mime.header(message, name).encode("ascii", "replace").decode()
    bare.set_payload("\n".join(line[:500] for line in notice.encode("ascii", "replace").decode().split("\n")))
    found: list[str] = []
    # Its detectors expect their own server's format, and may raise anything on another.
    with suppress(Exception):
        delayed, failed = all_failures(bare)
        found = addresses_in(b" ".join(sorted(failed or delayed)).decode(errors="replace"))
    ends = addresses_in(f"{mime.header(message, 'From')} {mime.header(message, 'To')}")
    others = [one for one in addresses_in(notice) if one not in ends and not _POSTMASTER.search(one)]
    return found or others[:1]


def _is_dead(cause: str) -> bool:
    # An address or a link may hold any word.
    words = " ".join("-" if "@" in word or "://" in word else word for word in cause.split())
    return bool(_DEAD_STATUS.search(words) or _DEAD.search(words)) and not _OTHER_CAUSE.search(words)
