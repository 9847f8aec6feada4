"""Where the kernel cannot confine a process: refuses Python's own connections, signals and child processes.

A fork is allowed, since it keeps these refusals and the private copies.
"""

from __future__ import annotations

import _posixsubprocess
import errno
import os
import posix
import socket
import subprocess
from typing import Any, NoReturn

from ...core.refusal import Refusal
from ..process import audit_events
from .permissions import Address, Permissions, ips_of, is_this_machine
from .refusals import RefusalLog
from .supervisor import foreign_signal

STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
"""The audit events, whose first argument names the program."""


def refuse_programs(log: RefusalLog) -> None:
    def refuse(program: Any) -> NoReturn:
        name = os.path.basename(os.fsdecode(program).split()[0])
        log.add(Refusal("unconfined", f"the child process {name}"))
        raise PermissionError(errno.EPERM, "storage-invariants cannot confine a child process here", name)

    audit_events.listen(STARTS_A_PROGRAM, lambda _event, arguments: refuse(arguments[0]))
    # multiprocessing calls this directly, with no audit event.
    vars(_posixsubprocess)["fork_exec"] = vars(subprocess)["_fork_exec"] = lambda words, *_: refuse(words[0])


def refuse_signals(log: RefusalLog) -> None:
    ancestor = os.getppid()  # The keeper, which adopts the daemons that a test starts.

    def judge(event: str, arguments: tuple[Any, ...]) -> None:
        target = -arguments[0] if event == "os.killpg" else arguments[0]
        if refusal := foreign_signal(target, arguments[1], ancestor):
            log.add(refusal)
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    audit_events.listen(("os.kill", "os.killpg"), judge)


def refuse_connections(scratch: str, permissions: Permissions, log: RefusalLog) -> None:
    """Each address that the run binds leaves a mark in the scratch folder, so that its forks know of it."""

    def mark(kind: int, address: Address) -> str:
        return f"{scratch}/bound-{kind}-{hash(tuple(map(str, address)))}"

    def note(server: socket.socket) -> None:
        if address := _address(server, server.getsockname()):
            posix.close(posix.open(mark(server.type, address), os.O_CREAT | os.O_WRONLY, 0o600))

    def is_own(kind: int, address: Address) -> bool:
        hosts = [address.host] if address.is_unix else _hosts_that_serve(address.host)
        return any(posix.access(mark(kind, Address(host, address.port)), os.F_OK) for host in hosts)

    def judge(_event: str, arguments: tuple[Any, ...]) -> None:
        client, name = arguments
        address = _address(client, name)
        if address and not (is_own(client.type, address) or permissions.allow(address)):
            log.add(Refusal("server", str(address)))
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))

    def noting(name: str) -> Any:
        plain = getattr(socket.socket, name)

        def method(server: socket.socket, *arguments: Any) -> Any:
            result = plain(server, *arguments)
            note(server)
            return result

        return method

    # A UDP client is given its port when it first sends, and its server then answers to that port.
    for name in ("bind", "listen", "sendto", "connect"):
        setattr(socket.socket, name, noting(name))
    audit_events.listen(("socket.connect", "socket.sendto", "socket.sendmsg"), judge)


def _address(owner: socket.socket, name: Any) -> Address | None:
    if owner.family in (socket.AF_INET, socket.AF_INET6) and name:
        return Address(os.fsdecode(name[0]), name[1])
    if owner.family == socket.AF_UNIX and name:
        path = os.fsdecode(name)
        return Address(path.replace("\0", "@") if path.startswith("\0") else os.path.realpath(path))
    return None


def _hosts_that_serve(host: str) -> list[str]:
    """Return the addresses to which a server on this machine may be bound, if it answers at this host."""
    local = [ip for ip in ips_of(host) if is_this_machine(ip)]
    return [*map(str, local), *("0.0.0.0" if ip.version == 4 else "::" for ip in local)]
