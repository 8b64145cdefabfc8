"""Pick the few links on a page that lead to more about the company, and its mail links."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from resiliparse.parse.html import DocumentNode

from baton.errors import InvalidInput
from baton.evidence.dom import find_all
from baton.evidence.sources import locate, same_site
from baton.text import one_line

MAX_LINKS = 8
MAX_MAIL_LINKS = 20

_MAX_ANCHORS = 2000
_MAX_LABEL_CHARS = 60


def _topic(words: str, unspaced: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b|{unspaced}")


# In the order of their worth to someone who writes to the company.
_TOPICS = {
    "about": _topic(
        "about(?: ?us)?|company|who we are|our story|(?:ü|ue?)ber uns|unternehmen|[aà] propos|qui sommes nous"
        "|entreprise|qui[eé]nes somos|(?:sobre )?nosotros|empresa|chi siamo|azienda|quem somos|sobre n[oó]s"
        "|over ons|om oss?|o nas|o firmie|meist[aä]|о нас|о компании",
        "关于|關於|公司简介|会社概要|会社案内|企業情報|회사 ?소개",
    ),
    "customers": _topic(
        "customers|clients|case studies|(?:customer|success) stories|references|kunden|referenzen|références"
        "|clientes|casos de [eé]xito|clienti|klanten|kunder|klienci|asiakkaat|клиенты",
        "客户案例|成功案例|導入事例|実績|고객 ?사례",
    ),
    "news": _topic(
        "news(?:room)?|press|aktuelles|neuigkeiten|presse|actualit[eé]s|not[ií]cias|prensa|notizie|nieuws"
        "|nyheter|aktualno[sś]ci|uutiset|новости",
        "新闻|新聞|ニュース|お知らせ|뉴스",
    ),
    "products": _topic(
        "products?|services|solutions|platform|what we do|produkte|leistungen|l(?:ö|oe)sungen|produits"
        "|productos|servicios|prodotti|servizi|produtos|servi[cç]os|diensten|producten|produkty|us[lł]ugi"
        "|oferta|palvelut|продукты|услуги",
        "产品|產品|解决方案|製品|サービス|事業内容|제품",
    ),
    "jobs": _topic(
        "jobs|careers?|vacancies|join us|hiring|work (?:with|for) us|karriere|stellen(?:angebote)?"
        "|carri[eè]res?|recrutement|emplois?|empleo|lavora con noi|carreiras|vacatures|werken bij|вакансии",
        "招聘|採用|채용",
    ),
    "contact": _topic(
        "contacts?(?: ?us)?|get in touch|kontakt|contacto|contatti|contato|yhteystiedot|контакты",
        "联系我们|聯絡我們|お問い?合わ?せ|문의",
    ),
}
_NOT_RESEARCH = re.compile(
    r"\b(?:log ?in|sign ?(?:in|up|out)|log ?out|account|cart|checkout|privacy|terms|cookies?|legal"
    r"|unsubscribe|datenschutz|agb|pdf|zip|jpe?g|png|svg|mp4|xml|rss|docx?)\b"
)
_SEPARATORS = re.compile(r"[\W_]+")


class Anchor(NamedTuple):
    url: str
    label: str
    topic: str = ""


class _Candidate(NamedTuple):
    distance: int
    link: Anchor


def links_of(document: DocumentNode, url: str) -> list[Anchor]:
    """The best link of each topic first, then the second best of each."""
    by_topic: dict[str, list[Anchor]] = {topic: [] for topic in _TOPICS}
    seen = {_identity(url)}
    for _, link in sorted(_candidates(document, url), key=lambda candidate: candidate.distance):
        if _identity(link.url) not in seen:
            seen.add(_identity(link.url))
            by_topic[link.topic].append(link)
    ranked = [links[place] for place in range(2) for links in by_topic.values() if place < len(links)]
    return ranked[:MAX_LINKS]


def mail_links_of(document: DocumentNode) -> list[Anchor]:
    """The `mailto:` links, each with its bare and unchecked address as the URL."""
    return [
        Anchor(unquote(anchor["href"][7:400].partition("?")[0]), one_line((anchor.text or "")[:400]))
        for anchor in find_all(document, 'a[href^="mailto:" i]')[:MAX_MAIL_LINKS]
    ]


def _candidates(document: DocumentNode, url: str) -> Iterator[_Candidate]:
    base = document.query_selector("base[href]")
    for anchor in find_all(document, "a[href]")[:_MAX_ANCHORS]:
        href, label = anchor["href"].strip(), " ".join((anchor.text or "")[:400].split())
        last_step = href[:400].partition("?")[0].removesuffix("index.html").rstrip("/").rpartition("/")[2]
        names = [_words(label), _words(unquote(last_step).partition(".")[0])]
        if not (match := _best_topic(names)) or _NOT_RESEARCH.search(_words(f"{label} {href[:400]}")):
            continue
        try:
            target = locate(urljoin(urljoin(url, base["href"] if base else ""), href), files=False)
        except (InvalidInput, ValueError):
            continue
        if same_site(target, url):
            spare_words, topic = match
            depth = urlsplit(target).path.strip("/").count("/") + ("?" in target)
            link = Anchor(target, one_line(label or names[1])[:_MAX_LABEL_CHARS], list(_TOPICS)[topic])
            yield _Candidate(spare_words + depth, link)


def _best_topic(names: list[str]) -> tuple[int, int] | None:
    """How many words stand beside the topic's own, and the topic. A headline that mentions one is not it."""
    matches = (
        (name.count(" ") - found[0].count(" "), topic)
        for name in names
        if name.count(" ") < 4 and len(name) < 40
        for topic, pattern in enumerate(_TOPICS.values())
        if (found := pattern.search(name))
    )
    return min(matches, default=None)


def _words(text: str) -> str:
    return _SEPARATORS.sub(" ", text.lower()).strip()


def _identity(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.path.removesuffix("index.html").rstrip("/"), parts.query
