"""The system calls that the kernel hands to the supervisor, and what their arguments name."""

from __future__ import annotations

import errno
import ipaddress
import os
import re
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..process import seccomp
from . import landlock
from .permissions import Address

_CURRENT_FOLDER = -100
_NO_FOLLOW = 0x100
_SET_FILE_FLAGS = (0x40086602, 0x401C5820)
"""The requests of `ioctl` with which `chattr` works."""
_IO_URING_SETUP = 425
_LONGEST_PATH = 4096
_MESSAGE_SIZE = 64


class Call(NamedTuple):
    kind: Literal["listen", "send", "change", "signal"]
    on_x86: int
    on_arm: int | None
    arguments: str = ""
    """A letter for each. `d`: a descriptor. `p`: a path, from the folder of a `d` before it. `l`: a path
    whose last link is not followed. `f`: flags that may say the same. `a`: an address, before its length.
    `m`: a message. `M`: messages, before their number. `.`: anything else."""


_CALLS = {
    "bind": Call("listen", 49, 200, "da"),
    "listen": Call("listen", 50, 201, "d"),
    "connect": Call("send", 42, 203, "da"),
    "sendto": Call("send", 44, 206, "d...a"),
    "sendmsg": Call("send", 46, 211, "dm"),
    "sendmmsg": Call("send", 307, 269, "dM"),
    "kill": Call("signal", 62, 129),
    "chmod": Call("change", 90, None, "p"),
    "fchmod": Call("change", 91, 52, "d"),
    "fchmodat": Call("change", 268, 53, "dp"),
    "fchmodat2": Call("change", 452, 452, "dp.f"),
    "chown": Call("change", 92, None, "p"),
    "fchown": Call("change", 93, 55, "d"),
    "lchown": Call("change", 94, None, "l"),
    "fchownat": Call("change", 260, 54, "dp..f"),
    "utime": Call("change", 132, None, "p"),
    "utimes": Call("change", 235, None, "p"),
    "futimesat": Call("change", 261, None, "dp"),
    "utimensat": Call("change", 280, 88, "dp.f"),
    "setxattr": Call("change", 188, 5, "p"),
    "lsetxattr": Call("change", 189, 6, "l"),
    "fsetxattr": Call("change", 190, 7, "d"),
    "setxattrat": Call("change", 463, 463, "dpf"),
    "removexattr": Call("change", 197, 14, "p"),
    "lremovexattr": Call("change", 198, 15, "l"),
    "fremovexattr": Call("change", 199, 16, "d"),
    "removexattrat": Call("change", 466, 466, "dpf"),
    "file_setattr": Call("change", 469, 469, "dp..f"),
    "ioctl": Call("change", 16, 29, "d"),
}


def by_number() -> dict[int, Call]:
    return {number: call for call in _CALLS.values() if (number := seccomp.number(call.on_x86, call.on_arm))}


def rules() -> dict[int, list[seccomp.Instruction]]:
    """Return the filter. io_uring is refused, since it connects with no system call."""
    only_some = {
        _CALLS["sendto"]: seccomp.if_argument_has(5, 0xFFFFFFFF, seccomp.NOTIFY),  # `send` has no address.
        _CALLS["ioctl"]: seccomp.if_argument_in(1, _SET_FILE_FLAGS, seccomp.NOTIFY),
    }
    if landlock.refuses_signals():  # That works even once the harness has died, so fixtures are torn down.
        only_some[_CALLS["kill"]] = [seccomp.ALLOW]
    handed_over = {number: only_some.get(call, [seccomp.NOTIFY]) for number, call in by_number().items()}
    return {**handed_over, _IO_URING_SETUP: [seccomp.result(errno.ENOSYS)]}


class Request(NamedTuple):
    """A call that a thread is waiting to make. Its methods raise OSError if the thread cannot be read."""

    thread: int
    call: Call
    values: Sequence[int]

    def integer(self, position: int) -> int:
        return int.from_bytes(self.values[position].to_bytes(8, "little")[:4], "little", signed=True)

    @property
    def descriptor(self) -> str:
        """The link in /proc that stands for the first argument."""
        is_folder = self.integer(0) == _CURRENT_FOLDER or "d" not in self.call.arguments
        return f"/proc/{self.thread}/{'cwd' if is_folder else f'fd/{self.integer(0)}'}"

    def file(self) -> str:
        """Return the real path of the file that the call would change."""
        values = dict(zip(self.call.arguments, self.values, strict=False))
        name = self._read(values.get("p") or values.get("l", 0), _LONGEST_PATH).partition(b"\0")[0]
        path = self._from(self.descriptor, name)
        folder, last = os.path.split(path)
        if name and last not in ("", ".", "..") and ("l" in values or values.get("f", 0) & _NO_FOLLOW):
            return os.path.join(os.path.realpath(folder), last)
        return os.path.realpath(path)

    def addresses(self) -> Iterator[Address]:
        """Yield each IP address or Unix socket that the call names."""
        for raw in filter(None, self._raw_addresses()):
            family, port = struct.unpack_from("H", raw)[0], int.from_bytes(raw[2:4], "big")
            if family == socket.AF_UNIX and raw[2:3] == b"\0":
                yield Address(os.fsdecode(raw[2:].replace(b"\0", b"@")))
            elif family == socket.AF_UNIX and raw[2:]:
                path = self._from(f"/proc/{self.thread}/cwd", raw[2:].partition(b"\0")[0])
                yield Address(os.path.realpath(path))
            elif family in (socket.AF_INET, socket.AF_INET6):
                ip = ipaddress.ip_address(raw[4:8] if family == socket.AF_INET else raw[8:24])
                yield Address(str(getattr(ip, "ipv4_mapped", None) or ip), port)

    def _raw_addresses(self) -> Iterator[bytes]:
        last, position = self.call.arguments[-1], len(self.call.arguments) - 1
        if last == "a":
            yield self._read(self.values[position], self.integer(position + 1))
        for index in range({"m": 1, "M": min(self.integer(2), 1024)}.get(last, 0)):
            header = self._read(self.values[position] + index * _MESSAGE_SIZE, 12)
            yield self._read(*struct.unpack("QI", header))

    def _from(self, folder: str, name: bytes) -> str:
        path = os.path.join(folder, os.fsdecode(name)) if name else folder
        return re.sub(r"^/proc/(?:thread-)?self/|^/dev/(?=fd/)", f"/proc/{self.thread}/", path)

    def _read(self, address: int, size: int) -> bytes:
        if not address or size <= 0:
            return b""
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), min(size, _LONGEST_PATH), address)
