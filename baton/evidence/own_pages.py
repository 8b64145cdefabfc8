"""The pages, files and folders that a kind names as the team's own evidence."""

import asyncio
from datetime import datetime
from functools import partial
from pathlib import Path

from baton.errors import InvalidInput
from baton.evidence.fetching import Permit
from baton.evidence.network import Network
from baton.evidence.pages import read_page
from baton.evidence.sources import locate
from baton.persistence import research
from baton.persistence.store import Store
from baton.records import Page
from baton.settings.kinds import Kind

MAX_PAGES = 500
SUFFIXES = (".md", ".txt", ".html", ".htm")


async def read(
    store: Store,
    kind: Kind,
    since: datetime | None,
    network: Network | None = None,
    pace: Permit | None = None,
) -> list[Page]:
    """A file is read each time, and a web page unless it was stored after `since`."""
    pages = []
    for url in await asyncio.to_thread(_urls, store.settings.home, kind.evidence):
        is_file, page = url.startswith("file:"), None
        if since and not is_file:
            page = await store.aread(partial(research.recent_page, source=url, since=since))
        if page is None:
            page = await read_page(url, store.settings, network, pace=pace, any_length=True)
            if not is_file:
                await store.awrite(partial(research.save_page, source=url, page=page))
        pages.append(page)
    return pages


def _urls(home: Path, places: list[str]) -> list[str]:
    urls = []
    for place in places:
        if place.lower().startswith(("http://", "https://")):
            urls.append(locate(place, files=False))
            continue
        path = home / Path(place).expanduser()
        within = (one for one in path.rglob("[!.]*") if one.suffix.lower() in SUFFIXES and one.is_file())
        if not (files := [path] if path.is_file() else sorted(within)):
            raise InvalidInput(
                f"The evidence {path} is no file, nor a folder of {', '.join(SUFFIXES)} files."
            )
        urls += [file.resolve().as_uri() for file in files]
    if len(urls) > MAX_PAGES:
        raise InvalidInput(f"A kind's evidence has at most {MAX_PAGES} pages and files. Name fewer.")
    return list(dict.fromkeys(urls))
