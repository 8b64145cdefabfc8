"""Recognise a page with no evidence: a log-in wall, a bot challenge, an empty shell or a parked domain."""

import re
from typing import NamedTuple

from baton.errors import PageError
from baton.evidence.passages import MAX_CHARS, Block, weight

# How much text, in characters of English, makes a page worth reading.
_ENOUGH = 40
_ENOUGH_BESIDE_A_NOTICE = 200
_ENOUGH_UNDER_A_WALLS_TITLE = 1000
# Anything shorter is a label or a slogan.
_SHORTEST_PROSE = {"text": 25, "heading": 40}


class _Wall(NamedTuple):
    name: str
    title: re.Pattern[str]
    notice: re.Pattern[str]


def _wall(name: str, title: str, notice: str) -> _Wall:
    return _Wall(name, re.compile(rf"(?:^|[|:–—-] )(?:{title})\b"), re.compile(notice))


_LOG_IN = _wall(
    "a log-in wall",
    "log ?in|sign ?in|anmeld(?:en|ung)|connexion|iniciar sesión|登录|ログイン",
    r"(?:log|sign) ?in (?:to|with|or)\b|(?:please|must) (?:be )?(?:log|sign)(?:g?ed)? ?in|members only"
    r"|forgot(?:ten)? (?:your )?password|melden sie sich an|connectez-vous|inicia sesión|请登录|ログインして",
)
_WALLS = (
    _wall(
        "a bot challenge",
        "just a moment|attention required|access denied|pardon our interruption|are you a robot",
        r"(?:you are|you['’]re|are you) (?:a |not a )?(?:human|robot|bot)\b|checking your browser"
        r"|(?:complete|solve) the captcha|unusual traffic|security of your connection|you have been blocked"
        r"|\bray id\b|kein roboter|人机验证|安全验证",
    ),
    _LOG_IN,
    _wall(
        "a host's placeholder",
        r"welcome to nginx|apache2? .{0,20}(?:default|test) page|iis windows server|account suspended"
        r"|(?:web server's |domain )default page",
        r"account has been suspended|future home of something|default (?:web ?(?:site )?|welcome )page",
    ),
    _wall(
        "an empty JavaScript shell",
        r"loading(?=\W*$)|javascript (?:is )?required",
        r"(?:enable|turn on|requires?|without|activ\w{1,3}) javascript|启用 ?javascript|javascript ?を有効"
        r"|javascript (?:is |must be )?(?:required|disabled|enabled|aktivier)"
        r"|browser is not supported|^loading\b.{0,40}(?:wait|…|\.\.\.)",
    ),
)

_DOMAIN = r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}"
_THIS_DOMAIN = (
    rf"^(?:the )?(?:domain(?: name)?:? )?{_DOMAIN}|\bthe domain(?: name)? {_DOMAIN}"
    r"|^(?:the )?domain(?: name)?"
    rf"|\bthis (?:premium )?(?:domain(?: name)?|web ?(?:site|page))(?: \(?{_DOMAIN}\)?)?"
)
_PARKED = re.compile(
    rf"(?:{_THIS_DOMAIN}) (?:(?:is|has been) (?:currently )?parked|has expired"
    r"|(?:is (?:now |currently )?|(?:may|might|could) be )?"
    r"(?:listed |available |up )?for (?:sale|purchase))\b"
    r"|^parked domain\b|^domain parked|parked free, courtesy"
    r"|\bthis domain (?:name )?(?:was|has been|is) (?:recently |just )?registered (?:at|with|by|for)\b"
    rf"|(?:diese domain|{_DOMAIN}) (?:steht zum verkauf|kann .{{0,20}}(?:erworben|gekauft)"
    r"|ist (?:zu verkaufen|geparkt)|wird zum (?:ver)?kauf)"
    rf"|(?:ce (?:nom de )?domaine|{_DOMAIN}) est (?:à|en) ven(?:dre|te)"
    rf"|(?:este dom[ií]nio|{_DOMAIN}) (?:está|puede estar) (?:en venta|a la venta|à venda)"
    rf"|(?:questo dominio|{_DOMAIN}) è in vendita"
    rf"|(?:d(?:it|eze) domein(?:naam)?|{_DOMAIN}) (?:is|staat) te koop"
    r"|домен прода[её]тся|域名(?:正在)?(?:出售|转让)中?$|このドメイン.{0,6}(?:販売|売り出し)"
)
_BROKERS_OFFER = re.compile(
    r"(?:buy|get|purchase|acquire|(?:e|i)nquire about|interested in|offer (?:on|for)) this domain"
    r"|diese domain kaufen|acheter ce domaine|comprar este dominio|^related searches:?$"
)


def not_enough_evidence(reason: str) -> PageError:
    return PageError(f"Not enough evidence: {reason}. Paste its text instead.", code="not_enough_evidence")


def require_unparked(url: str, opening: list[str], blocks: list[Block]) -> None:
    """Refuse a parked domain. A broker's page may be long, so a notice in `opening` always counts."""
    lines, patterns = opening, [_PARKED]
    if sum(map(weight, _prose(blocks))) < _ENOUGH_UNDER_A_WALLS_TITLE:
        lines, patterns = opening + [block.text for block in blocks], [_PARKED, _BROKERS_OFFER]
    if any(pattern.search(line[:MAX_CHARS].lower()) for line in lines for pattern in patterns):
        raise PageError(
            f"Not enough evidence: {url} is a parked domain, or one for sale. Check the company's address.",
            code="not_enough_evidence",
        )


def _prose(blocks: list[Block]) -> list[str]:
    return [block.text.lower() for block in blocks if weight(block.text) >= _SHORTEST_PROSE[block.kind]]


def require_evidence(
    url: str, blocks: list[Block], title: str = "", *, asks_password: bool = False, linked: bool = False
) -> None:
    """Refuse a wall or an almost empty page. A `linked` page adds to another, so a few headlines will do.

    A wall's wording counts only where there is little else, since ordinary pages use those words too.
    """
    prose = _prose(blocks)
    size = sum(map(weight, prose))
    if size >= _ENOUGH_UNDER_A_WALLS_TITLE:
        return
    for wall in _WALLS:
        notices = sum(weight(line) for line in prose if wall.notice.search(line))
        noticed = notices or (asks_password and wall is _LOG_IN)
        if wall.title.search(title.lower()) or (noticed and size - notices < _ENOUGH_BESIDE_A_NOTICE):
            raise not_enough_evidence(f"{url} is {wall.name}")
    if size < _ENOUGH and not (linked and sum(weight(block.text) for block in blocks) >= _ENOUGH):
        raise not_enough_evidence(f"{url} has almost no text, and Baton does not run JavaScript")
