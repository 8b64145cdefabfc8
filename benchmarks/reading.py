"""Time Baton's page reader beside a plain BeautifulSoup one: python benchmarks/reading.py [FOLDER]"""

import argparse
import asyncio
import statistics
import timeit
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bs4 import BeautifulSoup
from w3lib.encoding import html_to_unicode

from baton.errors import PageError
from baton.evidence import parser_pool
from baton.evidence.pages import page_of

EXAMPLE_SITE = Path(__file__).parents[1] / "examples" / "site"
REPEATS = 5
URL = "https://site.example/"
RUNNER = asyncio.Runner()


def with_baton(body: bytes) -> None:
    """All that follows a download: decoding, the trip to a parser's process, and passages."""
    with suppress(PageError):
        page_of(URL, RUNNER.run(parser_pool.parse(URL, html_to_unicode("text/html", body)[1], seconds=20)))


def with_beautifulsoup(body: bytes) -> None:
    soup = BeautifulSoup(body, "html.parser")
    for element in soup(["script", "style"]):
        element.decompose()
    "\n".join(soup.stripped_strings)


def milliseconds(reader: Callable[[bytes], None], body: bytes) -> float:
    return 1000 * min(timeit.repeat(lambda: reader(body), number=1, repeat=REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=EXAMPLE_SITE, help="holds .html files")
    folder = parser.parse_args().folder
    if not (bodies := [file.read_bytes() for file in sorted(folder.rglob("*.html"))]):
        parser.error(f"{folder} holds no .html files")
    pairs = [(milliseconds(with_baton, body), milliseconds(with_beautifulsoup, body)) for body in bodies]
    baton, soup = zip(*pairs, strict=True)
    print(f"{len(bodies)} pages, best of {REPEATS} runs each")
    print(f"Baton          median {statistics.median(baton):6.2f} ms")
    print(f"BeautifulSoup  median {statistics.median(soup):6.2f} ms")
    print(f"Ratio of total times {sum(baton) / sum(soup):.2f}, worst page {max(a / b for a, b in pairs):.2f}")


if __name__ == "__main__":
    main()
