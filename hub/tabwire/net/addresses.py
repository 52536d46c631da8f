"""Resolving host names, and deciding whether an address is on the public internet."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""From a host name to its addresses. Raises OSError if it has none."""

Policy = Callable[[str], bool]
"""Whether an address counts as public."""

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Ranges that `is_global` lets through, in all or in some releases of Python.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's channel from a machine to its host
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # Teredo and other protocol assignments
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


def is_public(address: str) -> bool:
    """An IPv4 address embedded in an IPv6 one is judged as IPv4. An invalid address is not public."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


async def resolve(host: str) -> Sequence[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
