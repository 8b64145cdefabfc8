"""Search a parsed page."""

from resiliparse.parse.html import DocumentNode, ElementNode


def find_all(root: DocumentNode | ElementNode, selector: str) -> list[ElementNode]:
    # Iterating over Resiliparse's own list rebuilds it at every step, which is quadratic.
    return root.query_selector_all(selector).values()
