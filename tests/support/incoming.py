"""Messages as they come back about one that Baton sent."""

from email.message import EmailMessage
from email.utils import format_datetime, make_msgid

from baton.records import now
from tests.support.script import SENDER

OPT_OUT = "Please remove me from your list."
QUESTION = "Sounds useful. What would it cost for forty trucks?"


def message_id(draft):
    return f"<{draft.id}.{draft.version}.{draft.hash[:16]}@waymark.example>"


def reply(draft, text=QUESTION, *, author=None, threaded=True, **headers):
    """A header that is given as None is left out."""
    message = EmailMessage()
    usual = {
        "From": author or draft.to,
        "To": SENDER["address"],
        "Subject": f"Re: {draft.subject}",
        "Date": format_datetime(now()),
        "Message-ID": make_msgid(domain="mail.example"),
        "In-Reply-To": message_id(draft) if threaded else None,
    }
    for name, value in (usual | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            message[name] = value
    message.set_content(text)
    return message.as_bytes()


def bounce(draft, status="5.1.1", *, failed=None, enclosed=None):
    said = "User unknown" if status == "5.1.1" else "Mailbox full"
    fields = (
        f"Reporting-MTA: dns; mx.waymark.example\n\nFinal-Recipient: rfc822; {failed or draft.to}\n"
        f"Action: failed\nStatus: {status}\nDiagnostic-Code: smtp; 550 {status} {said}"
    )
    return _report(draft, "MAILER-DAEMON@waymark.example", "delivery-status", fields, enclosed)


def complaint(draft, *, enclosed=None):
    fields = f"Feedback-Type: abuse\nUser-Agent: Loop/1\nVersion: 1\nOriginal-Rcpt-To: {draft.to}"
    return _report(draft, "feedback@provider.example", "feedback-report", fields, enclosed)


def _report(draft, author, kind, fields, enclosed):
    return f"""\
From: {author}
To: {SENDER["address"]}
Subject: Report
Date: {format_datetime(now())}
Message-ID: {make_msgid(domain="mail.example")}
MIME-Version: 1.0
Content-Type: multipart/report; report-type={kind}; boundary=b

--b
Content-Type: text/plain

This is a report on your message.
--b
Content-Type: message/{kind}

{fields}

--b
Content-Type: message/rfc822

From: {SENDER["address"]}
To: {draft.to}
Subject: {draft.subject}
Message-ID: {enclosed or message_id(draft)}

Hello.
--b--
""".encode()
