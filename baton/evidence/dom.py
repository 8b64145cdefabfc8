"""Search a parsed page."""

import re

from resiliparse.parse.html import DocumentNode, ElementNode

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
# "has-sidebar" and "tag-social" describe an element without saying what it is.
_DESCRIBING = ("has-", "no-", "with-", "without-", "is-", "tag-", "category-")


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
