"""Read a page's style attributes and style elements. Linked stylesheets are never fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from resiliparse.parse.html import CSSParserException, DocumentNode, ElementNode

from baton.evidence.dom import find_all

_BRACE = re.compile(r"([{}])")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CLASS = re.compile(r"\.([\w-]+)")


class Rule(NamedTuple):
    """`style` is compact, as in ";color:red;". A conditional rule is inside another, such as @media."""

    selectors: str
    style: str
    conditional: bool


class Styles:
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
