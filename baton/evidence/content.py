"""Tell a page's own text from the menus, banners and footers around it."""

import re
from collections.abc import Iterator

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from baton.evidence.dom import find_all
from baton.evidence.passages import MAX_CHARS, Block, weight

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_ROWS = "ul, ol, p, td, div"
_FURNITURE_TAGS = (
    "nav, aside, footer, form, select, textarea, label, menu, header:not(main *, article *, section *), "
    "[role=navigation], [role=contentinfo], [role=complementary], [role=search], [role=menu], "
    "[role=dialog], [role=alertdialog], pre:has(code)"
)
_FURNITURE_NAME = re.compile(
    r"\b(?:nav|navbar|navigation|(?:sub|mega|main)?menu|breadcrumbs?|pagination|pager|toolbar|topbar|skip"
    r"|footer|colophon|copyright|sidebar|cookie\w*|consent|gdpr|modal|popup|newsletter|subscribe|signup"
    r"|login|share|sharing|social|related|recommended|comments?|respond|tags|advert\w*|ads|btn|button)\b"
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
# "has-sidebar" and "tag-social" describe an element without saying what it is.
_DESCRIBING = ("has-", "no-", "with-", "is-", "tag-", "category-")
_COPYRIGHT = re.compile(
    r"^(?:copyright )?©|© ?\d{4}|rights reserved|rechte vorbehalten|droits réservés|版权所有"
)
# Bakeries sell cookies, so the word alone proves nothing.
_CONSENT = re.compile(
    r"\b(?:uses?|accept|consent|policy|settings|browser|website|site|verwende|nutz|utili[sz]|acept)|使用|同意"
)
_HEADLINE_WEIGHT = 35


def main_text(tree: HTMLTree) -> list[Block]:
    """Takes the furniture out of the tree, and gives what is left."""
    if (body := tree.body) is None:
        return []
    _drop_furniture(body)
    _keep_main_region(body)
    _join_broken_lines(body)
    headings, links = _texts(body, _HEADINGS), _texts(body, "a:not([name])") - _texts(body, "h1")
    _drop_rows_of_links(body)
    lines = _without_links([line for line in _lines(tree) if not _is_small_print(line)], links)
    return [Block(line, "heading" if line in headings else "text") for line in lines]


def _lines(tree: HTMLTree) -> list[str]:
    text = extract_plain_text(tree, list_bullets=False, alt_texts=False)
    return [" ".join(words) for line in text.splitlines() if (words := line.split())]


def _drop_furniture(body: ElementNode) -> None:
    half = _size(body) / 2
    for node in _furniture(body):
        # Whole layouts are wrapped in a form, or named after the sidebar that they make room for.
        wraps_page = node.tag not in ("nav", "footer") and _size(node) > half and not _is_consent(node)
        if not (wraps_page or node.tag in ("main", "h1") or node.query_selector("main, h1")):
            node.remove()


def _furniture(body: ElementNode) -> Iterator[ElementNode]:
    yield from find_all(body, _FURNITURE_TAGS)
    # Searched only now that the menus, with most of a page's classes, have been removed.
    yield from filter(_named_as_furniture, find_all(body, "[class], [id]"))


def _is_consent(node: ElementNode) -> bool:
    names = f"{node.class_name} {node.id}".lower()
    return node.tag == "div" and ("cookie" in names or "consent" in names)


def _named_as_furniture(node: ElementNode) -> bool:
    names = (name for name in f"{node.class_name} {node.id}".split() if not name.startswith(_DESCRIBING))
    return bool(_FURNITURE_NAME.search(" ".join(_NAME_WORD.findall(" ".join(names))).lower()))


def _keep_main_region(body: ElementNode) -> None:
    main = body.query_selector("main, [role=main]")
    if main and _size(main) > _size(body) / 2:
        body.replace_children(main)


def _join_broken_lines(body: ElementNode) -> None:
    """A line break that only shapes a sentence must not cut its quote in two."""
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
    """Links and teasers lead away from an article. On a list of news they are all there is, and stay."""
    away = {line for line in lines if line in links or line.endswith(("...", "…", "[…]", "[...]"))}
    headlines = {line for line in away if weight(line) >= _HEADLINE_WEIGHT}
    if sum(map(len, headlines)) > sum(len(line) for line in lines if line not in away):
        away -= headlines
    return [line for line in lines if line not in away]


def _texts(body: ElementNode, selector: str) -> set[str]:
    return {" ".join((node.text or "")[: 4 * MAX_CHARS].split()) for node in find_all(body, selector)}


def _size(node: ElementNode) -> int:
    text = node.text or ""
    return len(text) - sum(map(text.count, " \n\t"))
