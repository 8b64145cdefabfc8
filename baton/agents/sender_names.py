"""Which sender an operator's words name."""

import re

from baton.records import User
from baton.review import senders
from baton.settings import Settings
from baton.settings.sections import Sender

_BEFORE = (
    r"\b(?:from|as|by|using|use|behalf of|sender(?: is| to| should be|:)?|von|als|de la part de) (?:the )?"
)
_AFTER = (
    r"(?=$|[,;:!?)]|\.(?!\w)|['’]s|\n| (?:to|about|and|at|for|please|instead|write|draft|this|sender|an|à)\b)"
)
_ITS_OWN = r"(?:['’]s)? (?:account|mailbox|profile|is (?:the sender|sending|writing))\b"
# "A referral from Maria" and "as suggested by Maria" name no sender.
_HEARSAY = (
    r"\b(?:referral|intro\w*|tip|lead|quote|heard|name|\w+ed(?<!signed)"
    r"|(?:got|received|had|answer|(?:reply|respond) to) (?:an?|the|this) [\w-]+) (?:from|by) \w+"
)
_CHANGE = (
    r"\b(?:(?:send|write|sign|make) (?:it|this|that)|should (?:be|come|go out)) (?:from|as)\b|\bsender\b"
)


def named_in(settings: Settings, words: str, *, anywhere: bool = False) -> list[str]:
    """The keys of the senders that the words say to write as or, with `anywhere`, merely hold."""
    said = re.sub(_HEARSAY, "", words.casefold())

    def longest(key: str, sender: Sender) -> int:
        names = filter(
            None, (key, sender.address, sender.name, sender.name.partition(" ")[0], sender.company)
        )
        return max((len(name) for name in names if _holds(said, name.casefold(), anywhere)), default=0)

    lengths = {key: longest(key, sender) for key, sender in settings.senders.items()}
    return [key for key, length in lengths.items() if 0 < length == max(lengths.values())]


def changed_in(settings: Settings, words: str, user: User) -> str | None:
    """The sender that a change to a draft asks for, as "send it from Maria instead" does."""
    if len(named := named_in(settings, words)) != 1 or not re.search(_CHANGE, words.casefold()):
        return None
    senders.require_usable(settings, named[0], user)
    return named[0]


def _holds(said: str, name: str, anywhere: bool) -> bool:
    whole = rf"(?<![\w@./-]){re.escape(name)}(?![\w@-]|\.\w)"
    return re.search(whole if anywhere else f"{_BEFORE}{whole}{_AFTER}|{whole}{_ITS_OWN}", said) is not None
