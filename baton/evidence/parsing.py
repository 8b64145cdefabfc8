"""Parse HTML into a page's text, metadata and links.

Some markup stalls the parser, so `parser_pool` runs this module in subprocesses. Keep its imports light:
each subprocess loads them before its first page.
"""

import faulthandler
import pickle
import re
import sys
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

from resiliparse.parse.html import DocumentNode, HTMLParserException, HTMLTree

from baton.errors import PageError
from baton.evidence.content import lines_of, main_text
from baton.evidence.dom import Styles, find_all
from baton.evidence.hidden import drop_hidden
from baton.evidence.inline import drop_struck, mark_up
from baton.evidence.links import Anchor, links_of, mail_links_of
from baton.evidence.metadata import metadata_of
from baton.evidence.passages import Block
from baton.evidence.walls import require_evidence

MAX_DEPTH = 256

_TOO_DEEP = ">".join("*" * (MAX_DEPTH + 1))
_PASSWORD = "input[type=password]:not(header *, nav *, aside *, footer *)"
_OPTION = re.compile(r"<option(?=[\s>])", re.IGNORECASE)
_REFRESH = re.compile(r"\s*(\d{1,9}|(?=\.))[\d.]*\s*[;,]?\s*(?:url\s*=\s*)?(.*)", re.IGNORECASE | re.DOTALL)
_OPENING_LINES = 12

MAX_MEGABYTES = 1000

_DAY = 86_400


class Refresh(NamedTuple):
    seconds: int
    location: str
    in_noscript: bool = False

    def leaves(self, url: str) -> bool:
        """Whether it leads to another web page, rather than to this one again or to an app."""
        with suppress(ValueError):
            target = urldefrag(urljoin(url, self.location)).url
            return target != url and target.lower().startswith(("http:", "https:"))
        return False


class Parts(NamedTuple):
    """A parsed page. `opening` is the title and the first lines that a visitor sees, banners included."""

    blocks: list[Block]
    opening: list[str]
    title: str = ""
    site_name: str = ""
    metadata: tuple[Block, ...] = ()
    links: tuple[Anchor, ...] = ()
    asks_password: bool = False
    refresh: Refresh | None = None
    mail_links: tuple[Anchor, ...] = ()


def parse_page(url: str, html: str) -> Parts:
    """The page as a visitor sees it or, if that is next to nothing, as it waits for its scripts."""
    # No option's text is read, and the parser goes through all of a list's options for each new one.
    html = _OPTION.sub("<wbr", html)
    seen = _parts(url, html, awaiting_script=False)
    if seen.asks_password or _is_readable(url, seen):
        return seen
    waiting = _parts(url, html, awaiting_script=True)
    return waiting if _is_readable(url, waiting) else seen


def require_readable(url: str, parts: Parts, linked: bool = False) -> None:
    require_evidence(url, parts.blocks, parts.title, asks_password=parts.asks_password, linked=linked)


def refresh_in(content: str) -> Refresh | None:
    """Reads a Refresh header, or the content of its meta element."""
    if not (found := _REFRESH.match(content)):
        return None
    return Refresh(int(found[1] or 0), found[2].strip().strip("'\""))


def _is_readable(url: str, parts: Parts) -> bool:
    with suppress(PageError):
        require_readable(url, parts)
        return True
    return False


def _parts(url: str, html: str, *, awaiting_script: bool) -> Parts:
    tree = HTMLTree.parse(html)
    document = tree.document
    if document is None or document.query_selector(_TOO_DEEP):
        raise PageError(f"{url} nests its elements deeper than the limit of {MAX_DEPTH}.")
    about, refresh, styles = metadata_of(document, url), _meta_refresh(document, url), Styles(document)
    links = () if url.startswith("file:") else tuple(links_of(document, url))
    drop_hidden(document, styles, awaiting_script=awaiting_script)
    drop_struck(document, styles)
    mail = tuple(mail_links_of(document))
    mark_up(document, styles)
    asks_password = document.query_selector(_PASSWORD) is not None
    opening = [about.title, *lines_of(tree, _OPENING_LINES)]
    blocks = main_text(tree)
    return Parts(
        blocks,
        opening,
        about.title,
        about.site_name,
        tuple(about.blocks),
        links,
        asks_password,
        refresh,
        mail,
    )


def _meta_refresh(document: DocumentNode, url: str) -> Refresh | None:
    tags = find_all(document, 'meta[http-equiv="refresh" i][content]')
    for tag in sorted(tags, key=lambda tag: tag.matches("noscript *")):
        if refresh := refresh_in(tag["content"]):
            location = refresh.location
            if location and (base := document.query_selector("base[href]")):
                with suppress(ValueError):
                    location = urljoin(urljoin(url, base["href"]), location)
            return Refresh(refresh.seconds, location, tag.matches("noscript *"))
    return None


def serve() -> None:
    """The subprocess's main loop: parse one page after another from stdin, until it ends."""
    if sys.platform == "linux":
        import resource

        # A lower limit may be in force already.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEGABYTES << 20,) * 2)
    with suppress(EOFError):
        while True:
            url, html, seconds = pickle.load(sys.stdin.buffer)
            # This timer needs no GIL, and ends the process even if its parent has been killed.
            faulthandler.dump_traceback_later(min(seconds, _DAY), exit=True)
            answer = _answer(url, html)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _answer(url: str, html: str) -> Parts | str:
    """The page's parts, or why there are none."""
    try:
        return parse_page(url, html)
    except PageError as error:
        return str(error)
    except (MemoryError, HTMLParserException):
        # HTML has no syntax errors, so both mean that memory ran out. Ending gives it back.
        raise
    except Exception as error:
        return f"{url} could not be parsed ({type(error).__name__}). Paste its text instead."
