"""Tell a page's own text from the menus, banners and footers around it."""

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from baton.evidence.passages import Block
from baton.text import one_line


def main_text(tree: HTMLTree) -> list[Block]:
    headings = {one_line(node.text) for node in tree.document.query_selector_all("h1,h2,h3,h4,h5,h6")}
    text = extract_plain_text(tree, main_content=True, list_bullets=False, alt_texts=False, comments=False)
    return [
        Block(line, "heading" if line in headings else "text") for line in map(one_line, text.splitlines())
    ]
