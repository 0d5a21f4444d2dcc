"""Which addresses a shop's link may lead to."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

NOT_PUBLIC = "its address is not public, and image_allow does not name it"
_NAT64 = IPv6Network("64:ff9b::/96")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by that."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if carried := address.ipv4_mapped or address.sixtofour:
            return is_public(carried)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


@dataclass(frozen=True)
class Guard:
    """It makes every socket, so it sees the address in use, whatever a name, a redirect or a second lookup said."""

    allowed: Sequence[IPv4Network | IPv6Network] = ()

    def admits(self, host: str) -> bool:
        try:
            address = ip_address(host)
        except ValueError:  # such as 0x7f.1, which the system would still connect to
            return False
        return is_public(address) or any(address in network for network in self.allowed)

    def socket(self, target: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (host, *_) = target
        if not self.admits(host):
            raise OSError(NOT_PUBLIC)
        return socket.socket(family, kind, protocol)
