"""Turn a fetched document into a page, or say why it is no evidence."""

from resiliparse.parse.html import HTMLTree

from baton.errors import PageError
from baton.evidence.content import main_text
from baton.evidence.links import links_of
from baton.evidence.metadata import metadata_of
from baton.evidence.passages import Block, paragraphs_of, passages_of, weight
from baton.records import Page, now

MAX_DEPTH = 256

_TOO_DEEP = ">".join("*" * (MAX_DEPTH + 1))
_LEAST_TEXT = 60


def parse_html(url: str, html: str) -> Page:
    tree = HTMLTree.parse(html)
    document = tree.document
    if document.query_selector(_TOO_DEEP):
        raise PageError(f"{url} nests its elements deeper than the limit of {MAX_DEPTH}.")
    metadata = metadata_of(document, url)
    links = [] if url.startswith("file:") else links_of(document, url)
    blocks = main_text(tree)
    _require_evidence(url, blocks)
    return Page(
        url=url,
        title=metadata.title,
        site_name=metadata.site_name,
        fetched_at=now(),
        passages=passages_of(metadata.blocks + blocks),
        links=links,
    )


def parse_text(url: str, text: str) -> Page:
    blocks = paragraphs_of(text)
    _require_evidence(url, blocks)
    return Page(url=url, fetched_at=now(), passages=passages_of(blocks))


def _require_evidence(url: str, blocks: list[Block]) -> None:
    if sum(weight(block.text) for block in blocks) < _LEAST_TEXT:
        raise PageError(
            f"Not enough evidence: {url} has almost no text. Paste its text instead.",
            code="not_enough_evidence",
        )
