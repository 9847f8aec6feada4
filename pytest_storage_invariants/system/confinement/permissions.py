"""What a team lets the extra runs of its tests do outside their scratch folder."""

from __future__ import annotations

import contextlib
import ipaddress
import socket
from _socket import getaddrinfo  # A test may replace `socket.getaddrinfo`.
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ...core.errors import BadInput
from ...core.refusal import DNS_PORT

IP = ipaddress.IPv4Address | ipaddress.IPv6Address


class Address(NamedTuple):
    """Where a server listens."""

    host: str
    """A name or an IP address. For a Unix socket, its absolute path, or `@` and its abstract name."""
    port: int | None = None

    @property
    def is_unix(self) -> bool:
        return self.host.startswith(("/", "@"))

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Permissions(NamedTuple):
    writable: tuple[str, ...] = ()
    """The real paths of files and folders that may really be changed."""
    reachable: tuple[Address, ...] = ()
    """Servers that may be reached though the run did not start them. With no port, any on that host."""
    unconfined: bool = False

    def allow(self, address: Address) -> bool:
        """Return whether a server was named. Naming a host by name also allows looking names up."""
        if address.is_unix:
            return address in self.reachable
        hosts = [server for server in self.reachable if not server.is_unix]
        if address.port == DNS_PORT and any(_needs_lookup(server.host) for server in hosts):
            return True
        return any(
            server.port in (None, address.port) and ips_of(server.host) & ips_of(address.host)
            for server in hosts
        )


def parse_address(text: str, root: Path) -> Address:
    """Read a value of `--reachable`. A socket's path is relative to `root`."""
    if text.startswith("@"):
        return Address(text)
    if "://" not in text and ("/" in text or (root / text).is_socket()):
        return Address(str((root / Path(text).expanduser()).resolve()))
    with contextlib.suppress(ValueError):
        return Address(str(ipaddress.ip_address(text)))
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.netloc == text and not parts.username and " " not in text:
            return Address(parts.hostname, parts.port)
    raise BadInput(
        f"{text!r} cannot be made reachable. Write HOST or HOST:PORT, such as localhost:6379, "
        "or the path of a socket."
    )


def ips_of(host: str) -> set[IP]:
    """Return the IP addresses of a host, or none if it cannot be looked up."""
    try:
        found = getaddrinfo(host or "0.0.0.0", None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return set()
    ips = (ipaddress.ip_address(str(address[0]).partition("%")[0]) for *_, address in found)
    return {getattr(ip, "ipv4_mapped", None) or ip for ip in ips}


def is_this_machine(ip: IP) -> bool:
    """Return whether an IP address belongs to this machine."""
    if ip.is_loopback or ip.is_unspecified:
        return True
    import psutil

    own = (entry.address for entries in psutil.net_if_addrs().values() for entry in entries)
    return str(ip) in (address.partition("%")[0] for address in own)


def _needs_lookup(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host != "localhost"
    return False
