"""What a page says about itself: its title, its description and whose it is."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from resiliparse.parse.html import DocumentNode

from baton.evidence.dom import find_all
from baton.evidence.passages import MAX_CHARS, Block, weight
from baton.evidence.sources import host_of
from baton.text import one_line

_MAX_NAME_CHARS = 60
_ORGANIZATION = re.compile(
    r"Organi[sz]ation|Corporation|Business|Store|Company|Agency|(?:Legal|Professional)Service"
)
# Other properties lead to other companies: a product's brand, a review's author, a customer.
_OWN_PROPERTIES = ("@graph", "publisher", "provider", "mainEntity", "isPartOf")
_TITLE_SEPARATOR = re.compile(r" [-–—·•»/~]+ |:+ |[|｜_]")
_GENERIC_NAME = re.compile(
    r"home ?(?:page)?|start(?:seite)?|accueil|inicio|welcome|index|about(?: us)?", re.IGNORECASE
)
_NOT_READ = re.compile(r"<(del|s|strike|rt)\b[^<>]*>.*?</\1>|<sup>\W?\d+\W?</sup>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][^<>]*>")

Entity = dict[str, Any]


@dataclass(frozen=True)
class Metadata:
    title: str
    site_name: str
    blocks: list[Block]


def metadata_of(document: DocumentNode, url: str) -> Metadata:
    tags = _meta_tags(document)
    entities = list(_entities(document))
    organization = next((entity for entity in entities if _ORGANIZATION.search(str(entity.get("@type")))), {})
    website = next((entity for entity in entities if entity.get("@type") == "WebSite"), {})
    element = document.query_selector("title:not(svg *)")
    title = (_text(element and element.text) or tags.get("og:title", ""))[:MAX_CHARS]
    stated = [_text(organization.get("name")), tags.get("og:site_name", ""), _text(website.get("name"))]
    name = _site_name(document, stated, title, [url, _canonical_url(document) or tags.get("og:url", "")])
    texts = [tags.get("description") or tags.get("og:description", ""), *_statements(organization)]
    return Metadata(title, name, [Block(text[: 2 * MAX_CHARS], "metadata") for text in texts if text])


def _text(value: object) -> str:
    """A field as plain text. Publishing tools escape these twice, and leave tags in them."""
    if not isinstance(value, str | int):
        return ""
    return one_line(_TAG.sub(" ", _NOT_READ.sub(" ", html.unescape(str(value)[:2000]))))


def _meta_tags(document: DocumentNode) -> dict[str, str]:
    return {
        (tag.getattr("property") or tag.getattr("name") or "").lower(): _text(tag["content"])
        for tag in find_all(
            document, 'meta[content]:is([name="description" i], [property^="og:"], [name^="og:"])'
        )
    }


def _canonical_url(document: DocumentNode) -> str:
    link = document.query_selector('link[rel="canonical"][href]')
    return link["href"] if link else ""


def _entities(document: DocumentNode) -> Iterator[Entity]:
    for script in find_all(document, 'script[type="application/ld+json"]'):
        try:
            yield from _within(json.loads(script.text or "", strict=False), depth=5)
        except (ValueError, RecursionError):
            continue


def _within(value: object, depth: int) -> Iterator[Entity]:
    if depth and isinstance(value, list):
        for item in value:
            yield from _within(item, depth - 1)
    elif depth and isinstance(value, dict):
        yield value
        yield from _within([value.get(name) for name in _OWN_PROPERTIES], depth - 1)


def _statements(organization: Entity) -> Iterator[str]:
    yield _text(organization.get("description"))
    labelled = {
        "Founded": _text(organization.get("foundingDate")),
        "Employees": _part(organization.get("numberOfEmployees"), "value"),
        "Based in": _part(organization.get("address"), "addressLocality"),
    }
    yield from (f"{label}: {value}" for label, value in labelled.items() if value)


def _part(value: object, name: str) -> str:
    return _text(value.get(name) if isinstance(value, dict) else value)


def _site_name(document: DocumentNode, stated: list[str], title: str, urls: list[str]) -> str:
    """A name like the domain, else one that the page states, else the domain, else the title's end."""
    hosts = [host for host in map(host_of, urls) if "." in host and not host[-1].isdigit()]
    labels = [_letters(label) for host in hosts for label in host.split(".")[:-1] if len(label) > 2]
    names = [part for name in stated for part in _parts(name)]
    for name in filter(_is_short, names + _parts(title)):
        if any(_resembles(_letters(name), label) for label in labels):
            return name
    if names:
        return names[0]
    if hosts:
        prose = " ".join((node.text or "")[:MAX_CHARS] for node in find_all(document, "h1, h2, p")[:200])
        return _spelling(labels, f"{title} {prose}") or hosts[0]
    return next(filter(_is_short, _parts(title)[-1:] + _parts(title.replace(":", ""))[:1]), "")


def _is_short(name: str) -> bool:
    return len(name.split()) <= 4 and weight(name) <= 36


def _parts(text: str) -> list[str]:
    parts = (part.strip(" ®™") for part in _TITLE_SEPARATOR.split(text))
    return [part for part in parts if 1 < len(part) <= _MAX_NAME_CHARS and not _GENERIC_NAME.fullmatch(part)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _resembles(name: str, label: str) -> bool:
    return len(name) > 2 and (name.startswith(label) or name in label)


def _spelling(labels: list[str], text: str) -> str | None:
    """How the text writes a domain as a name: "Northwind Freight" for northwindfreight."""
    spellings = (
        found
        for label in labels[:4]
        for found in re.findall(rf"\b{'[ .-]?'.join(map(re.escape, label))}\b", text, re.IGNORECASE)
    )
    return next((spelling for spelling in spellings if spelling[0].isupper()), None)
