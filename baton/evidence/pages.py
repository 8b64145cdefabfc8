"""Read the page that an operator named, the links that a researcher chose, or pasted text."""

import asyncio
from collections.abc import Sequence

from baton.errors import InvalidInput, PageError
from baton.evidence.fetching import Document, Fetcher, Permit, read_file
from baton.evidence.network import Network
from baton.evidence.parsing import parse_html, parse_text
from baton.evidence.passages import paragraphs_of, passages_of
from baton.evidence.robots import SiteRules
from baton.records import Link, Page, now
from baton.settings import Settings

PASTED = "operator:pasted"


async def read_page(
    url: str, settings: Settings, network: Network | None = None, *, pace: Permit | None = None
) -> Page:
    """The page at a URL that `locate` gave. A person asked for it, so robots.txt is not consulted."""
    if url.startswith("file:"):
        return await _parse(await asyncio.to_thread(read_file, url, settings.pages))
    return await _parse(await Fetcher(settings, network or Network(), pace).fetch(url))


async def read_links(
    page: Page,
    links: Sequence[Link],
    settings: Settings,
    network: Network | None = None,
    *,
    pace: Permit | None = None,
) -> tuple[list[Page], list[str]]:
    """The linked pages that could be read, and a reason for each of the others."""
    fetcher = Fetcher(settings, network or Network(), pace)
    rules = SiteRules(page.url, fetcher)

    async def read(url: str) -> Page | str:
        try:
            return await _parse(await fetcher.fetch(url, rules.permit))
        except PageError as error:
            return str(error)

    urls, limit = list(dict.fromkeys(link.url for link in links)), settings.pages.links
    results = await asyncio.gather(*map(read, urls[:limit]))
    results += [f"{url} was not read: the limit is {limit} links." for url in urls[limit:]]
    pages = {result.url: result for result in results if isinstance(result, Page)}
    return list(pages.values()), [result for result in results if isinstance(result, str)]


def page_from_text(text: str) -> Page:
    if not (passages := passages_of(paragraphs_of(text))):
        raise InvalidInput("The pasted text is empty. Paste a few sentences about the company.")
    return Page(url=PASTED, origin="operator", fetched_at=now(), passages=passages)


async def _parse(document: Document) -> Page:
    return await asyncio.to_thread(
        parse_html if document.is_html else parse_text, document.url, document.text
    )
