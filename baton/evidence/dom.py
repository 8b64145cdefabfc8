"""Query a parsed page: its elements, their names and their styles. Linked stylesheets are never fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from resiliparse.parse.html import CSSParserException, DocumentNode, ElementNode

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
# "has-sidebar" and "tag-social" describe an element without saying what it is.
_DESCRIBING = ("has-", "no-", "with-", "without-", "is-", "tag-", "category-")

_BRACE = re.compile(r"([{}])")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CLASS = re.compile(r"\.([\w-]+)")


def find_all(root: DocumentNode | ElementNode, selector: str) -> list[ElementNode]:
    # Iterating over Resiliparse's own list rebuilds it at every step, which is quadratic.
    return root.query_selector_all(selector).values()


def rename(document: DocumentNode, node: ElementNode, tag: str) -> None:
    """Replaces the element with one of this tag, which has its children and no attributes."""
    renamed = document.create_element(tag)
    while child := node.first_child:
        renamed.append_child(child)
    node.replace_with(renamed)


def names_of(node: ElementNode) -> str:
    """The words of an element's classes and id, in lower case: "site footer" for siteFooter."""
    names = f"{node.class_name or ''} {node.id or ''}".split()
    kept = (name for name in names if not name.startswith(_DESCRIBING))
    return " ".join(_NAME_WORD.findall(" ".join(kept))).lower()


class Rule(NamedTuple):
    """`style` is compact, as in ";color:red;". A conditional rule is inside another, such as @media."""

    selectors: str
    style: str
    conditional: bool


class Styles:
    """The page's style attributes and the rules of its style elements."""

    def __init__(self, document: DocumentNode) -> None:
        self._document = document
        sheets = find_all(document, "style:not(noscript *, [media=print])")
        self.rules = [rule for sheet in sheets for rule in _rules(sheet.text or "")]
        self.inline = [(node, _compact(node["style"])) for node in find_all(document, "[style]")]
        self._classes = {name for node in find_all(document, "[class]") for name in node["class"].split()}

    def elements_with(self, declaration: re.Pattern[str]) -> list[ElementNode]:
        """The elements that their own style, or an unconditional rule, gives this declaration."""
        found = [node for node, style in self.inline if declaration.search(style)]
        selectors = (
            selector
            for rule in self.rules
            if not rule.conditional and declaration.search(rule.style)
            for selector in rule.selectors.split(",")
        )
        for selector in dict.fromkeys(selectors):
            # Most of a framework's rules name a class that the page never uses, and each search costs.
            if ":" not in selector and self._classes.issuperset(_CLASS.findall(selector)):
                with suppress(CSSParserException, ValueError):
                    found += find_all(self._document, selector)
        return found


def _compact(declarations: str) -> str:
    return f";{''.join(declarations.lower().split())};"


def _rules(css: str) -> Iterator[Rule]:
    parts = _BRACE.split(_COMMENT.sub("", css))
    opened: list[str] = []
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            opened.append(text.rpartition(";")[2])
        elif opened:
            yield Rule(opened.pop(), _compact(text), bool(opened))
