"""Turn a fetched document into a page, or say why it is no evidence."""

from resiliparse.parse.html import HTMLTree

from baton.errors import PageError
from baton.evidence.content import main_text
from baton.evidence.hidden import drop_hidden
from baton.evidence.links import links_of
from baton.evidence.metadata import metadata_of
from baton.evidence.passages import paragraphs_of, passages_of
from baton.evidence.walls import require_evidence
from baton.records import Page, now

MAX_DEPTH = 256

_TOO_DEEP = ">".join("*" * (MAX_DEPTH + 1))
_PASSWORD = "input[type=password]:not(header *, nav *, aside *, footer *)"


def parse_html(url: str, html: str) -> Page:
    tree = HTMLTree.parse(html)
    document = tree.document
    assert document is not None
    if document.query_selector(_TOO_DEEP):
        raise PageError(f"{url} nests its elements deeper than the limit of {MAX_DEPTH}.")
    metadata = metadata_of(document, url)
    links = [] if url.startswith("file:") else links_of(document, url)
    drop_hidden(document)
    asks_password = document.query_selector(_PASSWORD) is not None
    blocks = main_text(tree)
    require_evidence(url, blocks, metadata.title, asks_password=asks_password)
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
    require_evidence(url, blocks)
    return Page(url=url, fetched_at=now(), passages=passages_of(blocks))
