"""Read the page that an operator named, the pages that it links to, or pasted text."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from baton.errors import InvalidInput, PageError
from baton.evidence import parser_pool
from baton.evidence.fetching import Document, Fetcher, Permit, Redirect, RobotsPolicy, read_file
from baton.evidence.network import Network
from baton.evidence.parsing import Parts, refresh_in, require_readable
from baton.evidence.passages import paragraphs_of, passages_of
from baton.evidence.walls import require_unparked
from baton.records import Link, Page, PublishedAddress, now
from baton.settings import Settings
from baton.text import address, addresses_in, one_line, without_addresses

PASTED = "operator:pasted"
MAX_ADDRESSES = 8
MAX_LABEL_CHARS = 60

# A later refresh reloads the news or ends a session, unless the page has nothing else to show.
_PROMPT_REFRESH_SECONDS = 10
_LONGEST_REFRESH_SECONDS = 60


async def read_page(
    url: str,
    settings: Settings,
    network: Network | None = None,
    *,
    pace: Permit | None = None,
    any_length: bool = False,
) -> Page:
    """The page at a URL that `locate` gave. A person asked for it, so robots.txt is not consulted.

    A file that says too little for research is refused, unless it may have `any_length`.
    """
    if url.startswith("file:"):
        document = await asyncio.to_thread(read_file, url, settings.pages)
        return await asyncio.to_thread(
            _page if any_length else page_of, url, await _parts(document, settings)
        )
    parser_pool.warm_up()
    return await Fetcher(settings, network or Network(), pace).fetch(url, partial(_read, settings=settings))


async def read_links(
    page: Page,
    links: Sequence[Link],
    settings: Settings,
    network: Network | None = None,
    *,
    pace: Permit | None = None,
) -> tuple[dict[str, Page], list[str]]:
    """The linked pages that could be read, by their link's URL, and a reason for each of the others."""
    fetcher = Fetcher(settings, network or Network(), pace)
    rules = RobotsPolicy(page.url, fetcher)

    async def read(url: str) -> Page | str:
        try:
            return await fetcher.fetch(url, partial(_read, settings=settings, linked=True), rules.permit)
        except PageError as error:
            return str(error)

    urls, limit = list(dict.fromkeys(link.url for link in links)), settings.pages.links
    results = await asyncio.gather(*map(read, urls[:limit]))
    results += [f"{url} was not read: the limit is {limit} links." for url in urls[limit:]]
    pages = {url: result for url, result in zip(urls, results, strict=True) if isinstance(result, Page)}
    return pages, [result for result in results if isinstance(result, str)]


def page_from_text(text: str) -> Page:
    if not (passages := passages_of(paragraphs_of(text))):
        raise InvalidInput("The pasted text is empty. Paste a few sentences about the company.")
    return Page(url=PASTED, origin="operator", fetched_at=now(), passages=passages)


def page_of(url: str, parts: Parts, linked: bool = False) -> Page:
    """The page that these parts make, or a `PageError` that says why they are no evidence."""
    require_unparked(url, parts.opening, parts.blocks)
    # A contact page may hold little but its addresses.
    if not (linked and parts.mail_links):
        require_readable(url, parts, linked)
    return _page(url, parts)


def _page(url: str, parts: Parts) -> Page:
    return Page(
        url=url,
        title=parts.title,
        site_name=parts.site_name,
        fetched_at=now(),
        passages=passages_of([*parts.metadata, *parts.blocks]),
        links=[Link(url=link.url, label=link.label, topic=link.topic) for link in parts.links],
        addresses=_addresses(parts),
    )


def _addresses(parts: Parts) -> list[PublishedAddress]:
    """The valid addresses in mail links and in the text."""
    written = [(one, "") for block in parts.blocks if "@" in block.text for one in addresses_in(block.text)]
    labels: dict[str, str] = {}
    for text, label in [*((link.url, link.label) for link in parts.mail_links), *written[:MAX_ADDRESSES]]:
        with suppress(InvalidInput):
            labels.setdefault(address(text), one_line(without_addresses(label))[:MAX_LABEL_CHARS])
    return [PublishedAddress(address=one, label=label) for one, label in labels.items()][:MAX_ADDRESSES]


async def _read(document: Document, settings: Settings, linked: bool = False) -> Page | Redirect:
    parts = await _parts(document, settings)
    refresh = refresh_in(document.refresh) or parts.refresh
    leaves = refresh is not None and refresh.leaves(document.url)
    if refresh and leaves and refresh.seconds <= _PROMPT_REFRESH_SECONDS and not refresh.in_noscript:
        return Redirect(refresh.location)
    try:
        return await asyncio.to_thread(page_of, document.url, parts, linked)
    except PageError:
        if refresh and refresh.seconds <= _LONGEST_REFRESH_SECONDS and (leaves or document.sets_cookie):
            return Redirect(refresh.location)
        raise


async def _parts(document: Document, settings: Settings) -> Parts:
    if document.is_html:
        return await parser_pool.parse(document.url, document.text, settings.pages.seconds)
    blocks = await asyncio.to_thread(paragraphs_of, document.text)
    return Parts(blocks, opening=[block.text for block in blocks[:1]])
