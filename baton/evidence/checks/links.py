"""Flag links and email addresses that nobody gave, and blanks left for someone to fill."""

import re
from collections.abc import Iterator

from baton.evidence.checks.statement import Statement
from baton.evidence.checks.support import links_in
from baton.records import Flag

PLACEHOLDER = re.compile(
    r"\[(?!sic\]|\.\.\.|…)[^\[\]\n]{1,80}\](?!\()|\{{1,2}[^{}\n]{1,80}\}{1,2}"
    r"|<(?!https?:)[^\W\d][^<>@\n]{0,60}>"
    r"|【[^【】\n]{0,20}(?:名|姓)[^【】\n]{0,20}】|[〇○]{2,}|(?<!_)_{3,20}(?= \w|[,.])|\bX{1,3} ?%|\$X+\b"
    r"|\bX{3,}\b|\b(?:TODO|TBD)\b"
    r"|(?i:\blorem ipsum\b|\(?\binsert \w{1,20} (?:\w{1,20} )?here\b\)?"
    r"|\((?:your|insert) (?:name|company|title)[^()\n]{0,20}\))"
    r"|\b(?:Your|Recipient'?s?|Company|First) (?:Name|Title|Position)\b"
)


def check_placeholders(statement: Statement) -> Iterator[Flag]:
    for found in PLACEHOLDER.findall(statement.text):
        if not any(found in support.text for support in statement.evidence):
            yield statement.flag("placeholder", found, "is a placeholder: fill it in or remove it")


def check_links(statement: Statement) -> Iterator[Flag]:
    addresses, sites = links_in(statement.text)
    if not (addresses or sites):
        return
    known_addresses = {address for support in statement.evidence for address in support.links.addresses}
    known_sites = {_bare(site) for support in statement.evidence for site in support.links.sites}
    hosts = {site.partition("/")[0] for site in known_sites} | {
        at.partition("@")[2] for at in known_addresses
    }
    yield from (statement.unbacked("address", at) for at in addresses if at not in known_addresses)
    yield from (statement.unbacked("link", site) for site in sites if _bare(site) not in known_sites | hosts)


def _bare(site: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", site.lower()).rstrip("/")
