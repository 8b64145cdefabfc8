"""An MCP server that searches the example sites. To offer it to the researcher, put this in baton.toml:

    [mcp.sites]
    command = ["/path/to/.venv/bin/python", "/path/to/examples/mcp_search.py"]
    tools = ["search"]

Or run it with `--http 8765`, and give `url = "http://127.0.0.1:8765/mcp"` in place of the command.
"""

import argparse
import re
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel
from resiliparse.extract.html2text import extract_plain_text

SITES = Path(__file__).with_name("site").resolve(strict=True)
MAX_HITS = 5

server = MCPServer("example-sites", log_level="WARNING")


class Hit(BaseModel):
    url: str
    text: str


@server.tool()
def search(query: str) -> list[Hit]:
    """Search the web sites of companies. Give a company's name and a few words."""
    if not (words := re.findall(r"\w+", query)[:50]):
        raise ToolError("The query has no words.")
    any_word = " OR ".join(f'"{word}"' for word in words)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE pages USING fts5(url, text, tokenize=porter)")
        index.executemany("INSERT INTO pages VALUES (?, ?)", paragraphs())
        best = index.execute("SELECT url, text FROM pages(?) ORDER BY rank LIMIT ?", (any_word, MAX_HITS))
        return [Hit(url=url, text=text) for url, text in best]


@cache
def paragraphs() -> list[tuple[str, str]]:
    """Each with the URL of its page. Headings are too short to be worth finding."""
    return [
        (f"https://{page.parent.name}.example/{page.name.removesuffix('index.html')}", text.strip())
        for page in sorted(SITES.glob("*/*.html"))
        for text in extract_plain_text(page.read_text("utf-8"), main_content=True).splitlines()
        if len(text.split()) >= 8
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Search the example sites over MCP, by default on stdio.")
    parser.add_argument("--http", type=int, metavar="PORT", help="serve Streamable HTTP on loopback")
    if port := parser.parse_args().http:
        server.run("streamable-http", host="127.0.0.1", port=port)
    else:
        server.run()
