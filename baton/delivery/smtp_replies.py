"""Telling a mail server's refusal of the sending account from its refusal of one message."""

import re
from typing import Literal

Stage = Literal["MAIL", "RCPT", "DATA"]

LIMIT = "The account has reached a limit of its provider."
SEND_AS = "Check that the log-in may send as the sender's address."
BLOCKED = "The account is blocked, disabled or not set up to send. Ask whoever administers it."
LOG_IN = "Check the user and the password (some providers need an app password)."
NO_PASSWORDS = (
    "Microsoft 365 is ending log-in by password, app passwords included. "
    "Set token_command to log in with an OAuth token, and check that the mailbox has SMTP AUTH on."
)

_MICROSOFT = re.compile(
    r"\b5\.7\.(?:139|57)\b|5\.7\.3 authentication unsuccessful|basic auth|smtpclientauthentication"
    r"|\.(?:outlook|office365)\.com\b",
    re.IGNORECASE,
)
# Enhanced status codes, and words, that can only be about the sender.
_ABOUT_THE_SENDER = {
    SEND_AS: r"\b5\.(?:2\.252|7\.60|1\.7)\b|send ?as ?denied|to send (?:as|from|on behalf)\b"
    r"|sender (?:address |domain )?(?:rejected|(?:is )?not (?:allowed|authori[sz]ed|verified))"
    r"|(?:address|domain) is not verified|verified sender|not owned by|to relay message as",
    LIMIT: r"\b5\.(?:4\.5|1\.90|2\.25[145]|7\.23[236])\b|submission\S*quota|sender throttled"
    r"|\b(?:daily|hourly|monthly|sending|submission|relay|outgoing|outbound|sender'?s?)\b[\w ]{0,25}"
    r"\b(?:limit|quota|rate)\b|too (?:many|much) (?:e?-?mails?|messages) (?:from|sent)|maximum credits"
    r"|\b(?:e?-?mails|messages) per (?:minute|hour|day)|exceeded your\b",
    BLOCKED: r"\b5\.(?:1\.8|2\.253|7\.(?:50[1-3]|70[058]|750))\b|outboundspam|unusual sending activity"
    r"|\b(?:your|sender'?s?|sending) (?:\w+ )?(?:account|mailbox)\b[\w ]{0,30}"
    r"\b(?:disabled|suspended|blocked|locked|restricted)"
    r"|sending (?:is |has been )?(?:paused|suspended|disabled)"
    r"|relay(?:ing)? (?:access )?(?:denied|not (?:permitted|allowed))|client host (?:rejected|\S+ blocked)",
    LOG_IN: r"^53[0458] |\b5\.7\.(?:57|139)\b|(?<!dmarc )authentication (?:is )?required|basic auth"
    r"|not authenticated to send",
}
# In answer to RCPT, these words would be about the recipient.
_ABOUT_AN_ACCOUNT = {
    LIMIT: r"\b(?:rate|user|account) (?:limit|quota)|storedrv\.submission\S*quota",
    BLOCKED: r"\b(?:account|user)\b[\w ]{0,30}\b(?:disabled|suspended|blocked|locked)",
}
_ABOUT_THE_MESSAGE = re.compile(
    r"(?:trying|tried) to (?:reach|contact)|recipient'?s? (?:mailbox|account|inbox)"
    r"|\b5\.(?:1\.1|2\.3|3\.4)\b|\bsize\b"
)


def account_advice(stage: Stage, reply: str, *, by_token: bool) -> str | None:
    """What to do about the account, or None if the reply is about this message or may be."""
    said = reply.lower()
    if stage != "MAIL" and _ABOUT_THE_MESSAGE.search(said):
        return None
    signs = [*_ABOUT_THE_SENDER.items(), *(_ABOUT_AN_ACCOUNT.items() if stage != "RCPT" else ())]
    advice = next((advice for advice, pattern in signs if re.search(pattern, said)), None)
    if advice == LOG_IN:
        return log_in_advice(reply, by_token=by_token)
    # At MAIL the server knows nothing but the sender.
    return advice or (SEND_AS if stage == "MAIL" and said.startswith("5") else None)


def log_in_advice(reply: str, *, by_token: bool) -> str:
    if by_token:
        return "Check the user and token_command."
    return NO_PASSWORDS if _MICROSOFT.search(reply) else LOG_IN
