"""Turn a fetched document into a page, or say why it is no evidence."""

import re
from collections import Counter
from typing import NamedTuple

from resiliparse.parse.html import HTMLTree

from baton.errors import PageError
from baton.evidence.content import main_text
from baton.evidence.hidden import drop_hidden
from baton.evidence.links import links_of
from baton.evidence.metadata import Metadata, metadata_of
from baton.evidence.passages import Block, paragraphs_of, passages_of
from baton.evidence.walls import require_evidence
from baton.records import Link, Page, now

MAX_DEPTH = 256
MAX_ATTRIBUTES = 2_000
MAX_UNCLOSED = 1_000

_LONG_TAG = re.compile(rf"<[a-zA-Z][^<>]{{{2 * MAX_ATTRIBUTES},}}")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_FORMATTING = re.compile(r"<(/?)(?:b|big|code|em|font|i|s|small|strike|strong|tt|u)[\s>]", re.IGNORECASE)
_TOO_DEEP = ">".join("*" * (MAX_DEPTH + 1))
_PASSWORD = "input[type=password]:not(header *, nav *, aside *, footer *)"


class _Parts(NamedTuple):
    metadata: Metadata
    links: list[Link]
    asks_password: bool
    blocks: list[Block]


def parse_html(url: str, html: str) -> Page:
    _require_tame(url, html)
    if (parts := _take_apart(url, html)) is None:
        raise PageError(f"{url} nests its elements deeper than the limit of {MAX_DEPTH}.")
    require_evidence(url, parts.blocks, parts.metadata.title, asks_password=parts.asks_password)
    return Page(
        url=url,
        title=parts.metadata.title,
        site_name=parts.metadata.site_name,
        fetched_at=now(),
        passages=passages_of(parts.metadata.blocks + parts.blocks),
        links=parts.links,
    )


def parse_text(url: str, text: str) -> Page:
    blocks = paragraphs_of(text)
    require_evidence(url, blocks)
    return Page(url=url, fetched_at=now(), passages=passages_of(blocks))


def _require_tame(url: str, html: str) -> None:
    """The parser takes quadratic time over these two, and cannot be interrupted."""
    if any(len(_QUOTED.sub(" ", tag).split()) > MAX_ATTRIBUTES for tag in _LONG_TAG.findall(html)):
        raise PageError(f"{url} has a tag with more attributes than the limit of {MAX_ATTRIBUTES:,}.")
    slashes = Counter(_FORMATTING.findall(html))
    if slashes[""] - slashes["/"] > MAX_UNCLOSED:
        raise PageError(f"{url} leaves more formatting tags unclosed than the limit of {MAX_UNCLOSED:,}.")


def _take_apart(url: str, html: str) -> _Parts | None:
    """None if nested too deeply. It raises nothing: a traceback would carry the tree out of its thread."""
    tree = HTMLTree.parse(html)
    document = tree.document
    if document is None or document.query_selector(_TOO_DEEP):
        return None
    metadata = metadata_of(document, url)
    links = [] if url.startswith("file:") else links_of(document, url)
    drop_hidden(document)
    asks_password = document.query_selector(_PASSWORD) is not None
    return _Parts(metadata, links, asks_password, main_text(tree))
