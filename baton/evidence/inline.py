"""Keep inline markup from making words and numbers that a page does not show.

`mark_up` writes into the tree's text what is raised, lowered or set apart. Once the text is cut into
lines, `as_read` replaces those marks, since their meaning depends on the characters around them.
"""

import re

from resiliparse.parse.html import DocumentNode, ElementNode, Node, TextNode

from baton.evidence.dom import Styles, find_all, rename

# Noncharacters, which Unicode sets aside for a program's own use.
GAP, _UP, _DOWN, _END = "\ufdd0\ufdd1\ufdd2\ufdd3"

_STRUCK = (
    "del, s, strike, [role=deletion], .line-through, .text-decoration-line-through, .strike, .strikethrough, "
    ".strike-through, .strikeout, .old-price, .price-old, .was-price, .price-was, .compare-at-price"
)
_NOTE_LINKS = (
    "[role=doc-noteref], a:is([href^='#fn'], [href^='#_ftn'], [href^='#ref'], [href^='#'][href*=note])"
)
_RAISED = (
    "sup, msup > :last-child, .sup, .super, .superscript, .align-super, "
    ":is(span, small, a):is([class*=cents], [class*=footnote], .fn, .decimals)"
)
_LOWERED = "sub, msub > :last-child, .subscript, .align-sub"
_BOXES = (
    "img, svg, input, select, button, label, iframe, video, canvas, i:empty, ins, mfrac, "
    ":is(span, a, b, strong, em, small):is(.block, .d-block)"
)
_INLINE = "span, a, b, strong, i, em, u, font, small, big, mark, time, data, abbr, cite, code"
_STYLED = "[class], [style*=font-size], small, big, a, time, data"
_LINE_THROUGH = re.compile(r";text-decoration(?:-line)?:[^;]*line-through")
_SUPER = re.compile(r";vertical-align:(?:super|text-top)|;top:-0?\.\d+em")
_SUB = re.compile(r";vertical-align:sub")
_APART = re.compile(
    r";display:(?:block|flex|grid)|;float:right|;(?:margin|padding)-(?:left|right):0?\.?[1-9]"
)
_ROW = re.compile(r";display:(?:inline-)?(?:flex|grid)")
_MAX_MARK_CHARS = 20
_SENTENCE_CHARS = 20

_CURRENCY = r"(?:[$€£¥₹₩₽₺]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|kr|zł|Kč)\b)"
_AMOUNT = r"(?<![\d.,])(?:\d{1,3}(?:[,.]\d{3})+|\d+)"
_CENTS = rf"[{GAP}]*[.,]?[{GAP} ]*[{_UP}{_DOWN}][.,]?(?P<cents>\d\d){_END}(?! ?(?i:[mb]illion|thousand))"
_PRICES = (
    re.compile(rf"(?P<sign>{_CURRENCY}[{GAP}{_END} ]*)(?P<amount>{_AMOUNT}){_CENTS}"),
    re.compile(rf"(?P<sign>)(?P<amount>{_AMOUNT}){_CENTS}(?=[{GAP}{_UP} ]*{_CURRENCY})"),
    re.compile(rf"(?P<sign>)(?P<amount>{_AMOUNT})(?=[{_UP}{_DOWN}][.,]){_CENTS}"),
)
_SIGN_AS_POINT = re.compile(rf"(?P<amount>{_AMOUNT}) ?{GAP}*€{_CENTS}")
_FRACTION = re.compile(rf"{_UP}(\d+){_END}{GAP}*[/⁄]{GAP}*{_DOWN}?(\d+){_END}?")
_SHIFTED = re.compile(rf"{GAP}*([{_UP}{_DOWN}])([^{_UP}{_DOWN}{_END}]*){_END}")
_NOTE = re.compile(r"[\[(]?(?:(?:\d{1,3}|[a-z]|[ivx]{2,4}|[*†‡§]+|note \d+)(?:[,–-] ?|(?![^\])])))+[\])]?|,")
_NUMBER_ENDING = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|eme|nde|k|m|bn|x", re.IGNORECASE)
_UNIT = re.compile(r"(?<![^\W\d])(?:[kcdm]?m|ft|in|yd|mi|м|км)$")
_MONEY = re.compile(rf"{_CURRENCY} ?[\d.,]+ ?m$")
_POWER_BASE = re.compile(r"(?<![\w.,])(?:10|2|[a-z])$|[\dA-Za-z]x10$")
_WORD_END = re.compile(r"[a-z]{3}$")
_TITLE = re.compile(r"\b(?:[MDNn]|St)$")
_SIGNS = {"TM": "™", "SM": "℠", "R": "®"}
_GAPS = re.compile(rf"(?<=([^{GAP}]))[{GAP}]+(?=([^{GAP}]))")
# "3 140" would be read as one number, written with a space between its thousands.
_LIKE_THOUSANDS = re.compile(rf"(?<=\d)\s*{GAP}[\s{GAP}]*(?=\d{{3}}(?!\d))")
_SPLIT_DECIMAL = re.compile(rf"({_CURRENCY}{GAP}*\d+){GAP}*([.,]){GAP}+(?=\d\d\b)")
_MARKS = re.compile(f"[{GAP}{_UP}{_DOWN}{_END}]")


def drop_struck(document: DocumentNode, styles: Styles) -> None:
    """Removes what is crossed out, the readings printed above ruby text, and links to footnotes."""
    notes = [link for link in find_all(document, _NOTE_LINKS) if _NOTE.fullmatch(_text(link).strip()[:40])]
    for node in [*find_all(document, _STRUCK), *styles.elements_with(_LINE_THROUGH), *notes]:
        if node.parent and node.tag not in ("html", "body"):
            node.replace_with(document.create_text_node(GAP))
    for node in find_all(document, "rt, rp, rtc, annotation, annotation-xml"):
        node.remove()


def mark_up(document: DocumentNode, styles: Styles) -> None:
    for node in filter(_is_in_a_sentence, find_all(document, "p :is(button, label)")):
        rename(document, node, "span")
    rows = {*styles.elements_with(_ROW), *find_all(document, ".flex, .inline-flex, .d-flex, .grid")}
    apart = set(styles.elements_with(_APART))
    shifted = dict.fromkeys([*find_all(document, _LOWERED), *styles.elements_with(_SUB)], _DOWN)
    shifted |= dict.fromkeys([*find_all(document, _RAISED), *styles.elements_with(_SUPER)], _UP)
    for node in find_all(document, f":is({_INLINE}):not(nav *)"):
        laid_out = node in apart or node.parent in rows
        if (left := _neighbour(node, "previous_sibling")) and _is_apart(left, node, laid_out):
            node.before(document.create_text_node(GAP))
        if (right := _neighbour(node, "next_sibling")) and _is_apart(node, right, laid_out):
            node.after(document.create_text_node(GAP))
    for node in find_all(document, "mfrac > :first-child"):
        node.after(document.create_text_node("/"))
    for node in find_all(document, _BOXES):
        # An insertion may correct a few letters of a word.
        if node.tag != "ins" or not _text(node)[:1].islower():
            _set_apart(document, node)
    for node, mark in shifted.items():
        text = _MARKS.sub("", _text(node))
        if 0 < len(text.strip()) <= _MAX_MARK_CHARS:
            node.text = f"{' ' * text[0].isspace()}{mark}{text.strip()}{_END}{' ' * text[-1].isspace()}"
        elif text and node.parent:
            _set_apart(document, node)


def as_read(line: str) -> str:
    """A marked line as a person would read it out, with single spaces. Tabs part a table's cells."""
    line = " ".join(line.replace("\t\t", f" {GAP}").split())
    if _END in line:
        line = _SIGN_AS_POINT.sub(r"\g<amount>,\g<cents> €", line)
        for price in _PRICES:
            line = price.sub(_price, line)
        line = _SHIFTED.sub(_shifted, _FRACTION.sub(rf"{GAP}\1/\2", line))
    if GAP in line:
        line = _GAPS.sub(_gap, _LIKE_THOUSANDS.sub(" | ", _SPLIT_DECIMAL.sub(r"\1\2", line)))
    return " ".join(_MARKS.sub("", line).split())


def _is_in_a_sentence(node: ElementNode) -> bool:
    """Whether a button or label is a word of a sentence, as a tooltip is. The extractor would skip it."""
    beside = (one for one in (node.previous_sibling, node.next_sibling) if isinstance(one, TextNode))
    return sum(len(_text(one).strip()) for one in beside) >= _SENTENCE_CHARS


def _set_apart(document: DocumentNode, node: ElementNode) -> None:
    node.before(document.create_text_node(GAP))
    node.after(document.create_text_node(GAP))


def _text(node: Node) -> str:
    return node.text or ""


def _neighbour(node: Node, side: str) -> Node | None:
    sibling: Node | None = getattr(node, side)
    while sibling and sibling.node_name == "#comment":
        sibling = getattr(sibling, side)
    return sibling


def _is_apart(left: Node, right: Node, laid_out: bool) -> bool:
    """Whether two neighbours with no space between them are separate words or numbers.

    A stylesheet that Baton does not fetch often parts them, so their characters have to tell.
    """
    before, after = _text(left), _text(right)
    if not before or not after or before[-1].isspace() or after[0].isspace() or before == GAP:
        return False
    # Animated headlines and counters wrap each character.
    if len(before) == len(after) == 1:
        return False
    elements = [node for node in (left, right) if isinstance(node, ElementNode)]
    tags = [node.tag for node in elements]
    end, start = before[-1], after[0]
    if (laid_out and not (len(before) == 1 and end.isupper() and start.islower())) or tags == ["a", "a"]:
        return True
    styled = len(set(tags)) == 2 or any(node.matches(_STYLED) for node in elements)
    if not styled and (tags != ["span", "span"] or min(len(before), len(after)) == 1):
        return False
    if end.isdigit():
        return start.isdigit() or (len(after) > 2 and after[:3].isalpha())
    if start.isdigit():
        return end.islower() or (len(elements) == 2 and end in "%+")
    if len(elements) < 2 or not (end.islower() or end in ".!?:%+"):
        return False
    # Two colours in one name are common, so a lower-case start needs more to show that a word begins.
    return start.isupper() or (
        start.islower() and (end in "%+" or (styled and " " in after and len(before) > 2))
    )


def _price(found: re.Match[str]) -> str:
    point = "," if "." in found["amount"] or ("," in found[0] and "," not in found["amount"]) else "."
    return f"{found['sign']}{found['amount']}{point}{found['cents']}{GAP}"


def _shifted(found: re.Match[str]) -> str:
    before = _MARKS.sub("", found.string[max(found.start() - 12, 0) : found.start()])
    text, after_digit = found[2], before[-1:].isdigit()
    if found[1] == _DOWN:
        return f"{GAP}{text}{GAP}" if after_digit or len(text) > 3 or _WORD_END.search(before) else text
    if text in ("2", "3") and _UNIT.search(before) and not _MONEY.search(before):
        return "²" if text == "2" else "³"
    if re.fullmatch(r"[-−]\d+", text) or (text.isdigit() and text != "1" and _POWER_BASE.search(before)):
        return f"^{text}{GAP}"
    if text in ("o", "a") and re.search(r"(?<![\d.,])\d\d?\.?$", before):
        return "º" if text == "o" else "ª"
    if (after_digit and _NUMBER_ENDING.fullmatch(text)) or (text.islower() and _TITLE.search(before)):
        return text
    if _NOTE.fullmatch(text):
        return GAP
    return _SIGNS.get(text) or (f"{GAP}{text}{GAP}" if any(map(str.isalnum, text)) else text)


def _gap(found: re.Match[str]) -> str:
    before, after = found[1], found[2]
    ends_price = found.string[max(found.start() - 2, 0)].isdigit()
    opens = before in "([“‘/" or (before in "$€£¥₹" and not ends_price)
    return " " if (after.isalnum() or after in "$€£¥₹(“") and not opens else ""
