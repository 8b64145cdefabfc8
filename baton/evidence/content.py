"""Extract a page's main text, without boilerplate such as menus, banners and footers."""

import re
from itertools import islice

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from baton.evidence.dom import find_all, names_of, rename
from baton.evidence.inline import GAP, as_read
from baton.evidence.passages import MAX_CHARS, Block, weight

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_ROWS = "ul, ol, p, td, div"
_BOILERPLATE_TAGS = (
    "nav, aside, footer:not(blockquote *, figure *), select, textarea, menu, "
    "[role=navigation], [role=contentinfo], [role=complementary], [role=search], [role=menu], "
    "[role=dialog], [role=alertdialog], pre:has(code)"
)
_BOILERPLATE_NAME = re.compile(
    r"\b(?:navbar|(?:sub|mega|main)menu|breadcrumbs?|(?<!card )footer|colophon|copyright|sidebar"
    r"|consent|gdpr|modal|popup|newsletter|related|comments?|respond|advert(?:isement)?s?)\b"
)
# These are boilerplate unless they hold prose: "social" also names a section on social care.
_DOUBTFUL_TAGS = "form, header:not(main *, article *, section *)"
_DOUBTFUL_NAME = re.compile(
    r"\b(?:nav|navigation|menu|pagination|pager|toolbar|topbar|skip|cookie\w*|subscribe|signup|login|share"
    r"|sharing|social|recommended|tags|advertising|ads|btn|button|footer)\b"
)
# A layout is often named after the boilerplate that it makes room for.
_LAYOUT_NAME = re.compile(
    r"\b(?:(?:content|layout|page|template|main) (?:\w+ )?sidebar|sidebar layout"
    r"|(?:above|below|before|after|under|with|has|no) (?:the )?(?:footer|navbar|sidebar|modal|popup)"
    r"|(?:modal|popup) (?:open|enabled|trigger)|comments (?:open|closed))\b"
)
_QUESTIONS = (
    "button:is([aria-expanded], [role=tab], [class*=accordion], [class*=faq], h2 *, h3 *, h4 *, dt *)"
)
# Resiliparse skips the first three, and runs the others into the text beside them.
_UNKNOWN_BLOCKS = (
    f"figure:has(blockquote, table, p), figure:has(blockquote, table) figcaption, {_QUESTIONS}, "
    "summary, legend, hgroup, search, dialog, marquee, noscript"
)
_PROSE_WEIGHT = 50
_COPYRIGHT = re.compile(
    r"^(?:copyright )?©|© ?\d{4}|rights reserved|rechte vorbehalten|droits réservés|版权所有"
)
# Bakeries sell cookies, so the word alone proves nothing.
_CONSENT = re.compile(
    r"\b(?:uses?|accept|consent|policy|settings|browser|website|site|verwende|nutz|utili[sz]|acept)|使用|同意"
)
_CONSENT_NAME = re.compile(r"consent|notice|banner|bar|law|cookiebot")
_FIELDS = "input:is([type=email], [type=password], [name*=mail i])"
_LEADING = "h1, main, [role=main]"
_HEADLINE_WEIGHT = 35


def main_text(tree: HTMLTree) -> list[Block]:
    """Remove the boilerplate from the tree, and return the text that is left."""
    if (document := tree.document) is None or (body := tree.body) is None:
        return []
    _drop_boilerplate(body)
    _keep_main_region(body)
    for node in find_all(body, _UNKNOWN_BLOCKS):
        rename(document, node, "div")
    _join_broken_lines(body)
    headings, links = _texts(body, _HEADINGS), _texts(body, "a:not([name])") - _texts(body, "h1")
    _drop_rows_of_links(body)
    lines = _without_links([line for line in lines_of(tree) if not _is_small_print(line)], links)
    return [Block(line, "heading" if line in headings else "text") for line in lines]


def lines_of(tree: HTMLTree, limit: int | None = None) -> list[str]:
    lines = extract_plain_text(tree, list_bullets=False, alt_texts=False).splitlines()
    return list(filter(None, map(as_read, islice(filter(str.strip, lines), limit))))


def _drop_boilerplate(body: ElementNode) -> None:
    # In this order, since menus hold most of a page's classes and would inflate its size.
    for node in find_all(body, "nav, footer:not(blockquote *, figure *), select"):
        if not node.query_selector("main, h1"):
            node.remove()
    half = _size(body) / 2
    certain, doubtful = find_all(body, _BOILERPLATE_TAGS), find_all(body, _DOUBTFUL_TAGS)
    for node in find_all(body, "[class], [id]"):
        names = names_of(node)
        if _is_consent(node, names) or _BOILERPLATE_NAME.search(_LAYOUT_NAME.sub("", names)):
            certain.append(node)
        elif _DOUBTFUL_NAME.search(names) and not node.matches(_QUESTIONS):
            doubtful.append(node)
    for node in certain:
        _drop_unless_page(node, half)
    for node in doubtful:
        if not _holds_prose(node):
            _drop_unless_page(node, half)


def _drop_unless_page(node: ElementNode, half: float) -> None:
    wraps_page = _size(node) > half and not _is_consent(node, names_of(node))
    if not (wraps_page or node.tag in ("main", "h1") or node.query_selector("main, h1")):
        node.remove()


def _is_consent(node: ElementNode, names: str) -> bool:
    if node.tag != "div" or ("cookie" not in names and "consent" not in names):
        return False
    return bool(_CONSENT_NAME.search(names) or _CONSENT.search((node.text or "").lower()))


def _holds_prose(node: ElementNode) -> bool:
    """Whether it has a paragraph of its own that is no link, and is not there to explain a form."""
    paragraphs = [node] if node.tag == "p" else find_all(node, "p:not(a *, label *), dd, blockquote")
    sizes = (_weight(one) - sum(map(_weight, find_all(one, "a, label"))) for one in paragraphs)
    prose = sum(size for size in sizes if size >= _PROSE_WEIGHT)
    return prose > (2 * MAX_CHARS if node.query_selector(_FIELDS) else 0)


def _keep_main_region(body: ElementNode) -> None:
    """Remove all but headlines and prose from around a large main region."""
    region = body.query_selector("main, [role=main]")
    if region is None or _size(region) <= _size(body) / 2:
        return
    while region != body and (parent := region.parent_element):
        for node in parent.children.values():
            leads = node.matches(_LEADING) or node.query_selector(_LEADING)
            if node != region and not leads and not _holds_prose(node):
                node.remove()
        region = parent


def _join_broken_lines(body: ElementNode) -> None:
    """Remove line breaks inside a sentence, which would cut its quote in two."""
    for line_break in find_all(body, "br"):
        after = line_break.next_sibling
        if after and after.node_name == "#text" and (text := after.text or "").lstrip()[:1].islower():
            after.text = f" {text}"
            line_break.remove()


def _drop_rows_of_links(body: ElementNode) -> None:
    for node in find_all(body, f":is({_ROWS}):not(:has({_ROWS}))"):
        sizes = [_size(link) for link in find_all(node, "a[href]")]
        if len(sizes) > 1 and 0.8 * _size(node) < sum(sizes) < _HEADLINE_WEIGHT * len(sizes):
            node.remove()


def _is_small_print(line: str) -> bool:
    lower = line.lower()
    if "cookie" in lower and _CONSENT.search(lower):
        return True
    return len(line) < MAX_CHARS and bool(_COPYRIGHT.search(lower))


def _without_links(lines: list[str], links: set[str]) -> list[str]:
    """Drop lines that are only links or teasers, unless they are most of the page, as on a list of news."""
    away = {line for line in lines if line in links or line.endswith(("...", "…", "[…]", "[...]"))}
    headlines = {line for line in away if weight(line) >= _HEADLINE_WEIGHT}
    if sum(map(len, headlines)) > sum(len(line) for line in lines if line not in away):
        away -= headlines
    return [line for line in lines if line not in away]


def _texts(body: ElementNode, selector: str) -> set[str]:
    return {as_read((node.text or "")[: 4 * MAX_CHARS]) for node in find_all(body, selector)}


def _weight(node: ElementNode) -> int:
    return weight(" ".join((node.text or "").split()))


def _size(node: ElementNode) -> int:
    text = node.text or ""
    return len(text) - sum(map(text.count, f" \n\t{GAP}"))
