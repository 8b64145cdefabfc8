"""The part of a message or a note that may name a site, a recipient or a sender."""

import re

from baton.evidence import checks

_QUOTED_NAME = re.compile(
    r"(?<![^\s=(\[:])[\"“„«`'‘]((?:(?:[\w.'’-]{1,30} ){1,4}(?=<))?[^\s\"“„«`]{1,200}\.[^\s\"”“»`]{2,200}?)"
    r"[\"”“»`'’](?!\w)"
)
_CLOSING_ORDER = re.compile(
    r"(?:^|(?<=[.!?] ))(?:please )?(?:draft|answer|read|look at|write an?)\b[^\n\"”»’']{0,300}\Z",
    re.IGNORECASE | re.MULTILINE,
)


def own_words(message: str) -> str:
    """The message less what it quotes from someone else.

    Nothing marks the end of a pasted mail, so a closing order is taken to be the operator's.
    """
    bare = _QUOTED_NAME.sub(r" \1 ", message)
    own, order = checks.without_quotes(bare), _CLOSING_ORDER.search(bare)
    return own[: order.start()] + order[0] if order else own
