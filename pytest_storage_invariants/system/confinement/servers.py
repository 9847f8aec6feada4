"""Tells the servers that a confined run started from all others, by the kernel's tables of sockets."""

from __future__ import annotations

import contextlib
import ipaddress
import os
from collections.abc import Iterator

from ...core.refusal import DNS_PORT
from .calls import Request
from .permissions import Address, is_this_machine

_LISTENING = "0A"


class NobodyListens(Exception):
    """The call must fail as it would anyway, since a firewall's rule may lead elsewhere, as Docker's do."""


class Servers:
    def __init__(self) -> None:
        self._descriptors: dict[str, str] = {}
        """By its inode, the link in /proc of each socket that the run has used."""
        self._paths: set[str] = set()
        self._known: dict[tuple[str, Address], set[str]] = {}
        """The run's own sockets at each address that it has reached. Reading the tables is slow."""

    def note(self, request: Request) -> None:
        """Count a socket as the run's own. A client's counts too, since a UDP server answers to it."""
        self._descriptors[_inode(request.descriptor)] = request.descriptor
        if request.call.kind == "listen":
            paths = (address.host for address in request.addresses() if address.host.startswith("/"))
            self._paths.update(path for path in paths if not os.path.exists(path))

    def is_foreign(self, request: Request, address: Address) -> bool:
        """Return whether a server that the run did not start might answer at an address."""
        if address.host.startswith("/"):
            return os.path.exists(address.host) and address.host not in self._paths
        if address.is_unix:
            rows = _table(request.thread, "unix")
            return any(row[7:] == [address.host] and row[6] not in self._descriptors for row in rows)
        is_stream = b"TCP" in os.getxattr(request.descriptor, "system.sockprotoname")
        protocol = "tcp" if is_stream else "udp"
        known = self._known.get((protocol, address))
        if known and all(_inode(self._descriptors[inode]) == inode for inode in known):
            return False
        if not is_this_machine(ipaddress.ip_address(address.host)):
            return True
        inodes = {
            row[9]
            for name in (protocol, f"{protocol}6")
            for row in _table(request.thread, name)
            if row[1].endswith(f":{address.port:04X}") and (row[3] == _LISTENING or not is_stream)
        }
        if inodes - self._descriptors.keys():
            return True
        if not inodes and (is_stream or address.port == DNS_PORT):
            raise NobodyListens
        self._known[protocol, address] = inodes
        return False


def _inode(descriptor: str) -> str:
    try:
        return os.readlink(descriptor).removeprefix("socket:[").removesuffix("]")
    except OSError:
        return ""


def _table(thread: int, name: str) -> Iterator[list[str]]:
    path = f"/proc/{thread}/net/{name}"
    with contextlib.suppress(FileNotFoundError), open(path, errors="surrogateescape") as rows:
        next(rows)
        yield from (row.rstrip("\n").split(None, 7 if name == "unix" else -1) for row in rows)
