"""Guard against server-side request forgery (SSRF): connect only to public or allowed addresses."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from baton import next_steps
from baton.errors import PageError
from baton.evidence.sources import host_of

_NAT64 = ip_network("64:ff9b::/96")

# Loading the certificate authorities takes longer than reading a page.
_tls_context = cache(httpx.create_ssl_context)


async def _system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _direct_transport() -> httpx.AsyncBaseTransport:
    return httpx.AsyncHTTPTransport(verify=_tls_context())


@dataclass(frozen=True)
class Network:
    """How names are resolved and requests carried. Each request gets a transport of its own."""

    resolve: Callable[[str], Awaitable[Sequence[str]]] = _system_resolver
    transport: Callable[[], httpx.AsyncBaseTransport] = _direct_transport

    async def checked_addresses(self, host: str, allow_hosts: Sequence[str]) -> Sequence[str]:
        """The host's addresses, provided that all are public or the host is allowed by name."""
        try:
            addresses = await self.resolve(host)
        except OSError:
            addresses = []
        if not addresses:
            raise PageError(f"The site {host} was not found. Check the spelling and the connection.")
        private = next((address for address in addresses if not _is_public(ip_address(address))), None)
        if private and host not in allow_hosts and host_of(host) not in set(map(host_of, allow_hosts)) - {""}:
            what = host if private == host else f"{host} ({private})"
            raise PageError(
                f"{what} is not a public address. {next_steps.ALLOW_HOST(host=host)}",
                code="private_address",
            )
        return addresses


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if carried := _carried_ipv4(address):
            return _is_public(carried)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _carried_ipv4(address: IPv6Address) -> IPv4Address | None:
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour
